"""Whole models of transformers, with random weights: fused, against the same model as it comes."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

import torch_ascend_ops as ops
from benchmarks.cpu_cases import NO_CLIFF, Calls, Case, Kind, Settings


def _deformable_detr(transformers: Any) -> Any:
    backbone = transformers.ResNetConfig(out_indices=[2, 3, 4])
    config = transformers.DeformableDetrConfig(backbone_config=backbone, num_labels=91)
    return transformers.DeformableDetrForObjectDetection(config)


def _rt_detr(transformers: Any) -> Any:
    return transformers.RTDetrForObjectDetection(transformers.RTDetrConfig(num_labels=80))


def _infer(model: nn.Module, images: Tensor) -> Tensor:
    with torch.inference_mode():
        logits: Tensor = model(images).logits
    return logits


def _train(model: nn.Module, images: Tensor) -> Tensor:
    outputs = model(images)
    loss: Tensor = outputs.logits.square().mean() + outputs.pred_boxes.mean()
    torch.autograd.backward(loss)
    model.zero_grad()
    return loss.detach()


def _calls(make: Callable[[Any], Any], shape: tuple[int, ...], training: bool) -> Calls:
    import transformers  # only now, since it takes seconds

    torch.manual_seed(0)
    plain = make(transformers).train(training)
    fused = copy.deepcopy(plain)
    ops.fuse_attention(fused)
    run, images = _train if training else _infer, torch.rand(shape)
    return Calls(partial(run, fused, images), partial(run, plain, images), (images,))


def cases(settings: Settings) -> Iterator[Case]:
    for name, make, size, training, target in (
        ("Deformable DETR at 800x1333, inference", _deformable_detr, (800, 1333), False, 1.7),
        ("Deformable DETR at 800x1333, training step", _deformable_detr, (800, 1333), True, 1),
        ("RT-DETR at 640x640, inference", _rt_detr, (640, 640), False, NO_CLIFF),
    ):
        prepare = partial(_calls, make, (settings.scale, 3, *size), training)
        yield Case(f"fuse_attention, {name}", "plain torch", prepare, target, kind=Kind.JOB)
