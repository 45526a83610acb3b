"""A forward and backward step, against the same step through torch's own op."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

import torch_ascend_ops as ops
from benchmarks import inputs
from benchmarks.cpu_cases import Calls, Case, Settings

Function = Callable[..., Tensor]


def _steps(ours: Function, peer: Function, *tensors: Tensor) -> Calls:
    leaves = [tensor.requires_grad_() for tensor in tensors]
    upstream = torch.ones_like(ours(*leaves))

    def step(function: Function) -> Tensor:
        for leaf in leaves:
            leaf.grad = None
        output = function(*leaves)
        torch.autograd.backward(output, upstream)
        return output.detach()

    return Calls(partial(step, ours), partial(step, peer), tensors)


def _grid_sample(shape: tuple[int, ...], mode: str) -> Calls:
    ours, peer = (
        partial(function, mode=mode, align_corners=False)
        for function in (ops.grid_sample, F.grid_sample)
    )
    return _steps(ours, peer, torch.rand(shape), inputs.smooth_grid(shape[0], shape[2:]))


def _threshold(shape: tuple[int, ...], inplace: bool) -> Calls:
    def call(function: Function, x: Tensor) -> Tensor:
        return function(x.clone() if inplace else x, 0.5, 0.0, inplace)

    return _steps(partial(call, ops.threshold), partial(call, F.threshold), torch.rand(shape))


def _rotate(shape: tuple[int, ...]) -> Calls:
    ours, peer = (partial(function, dims=(2, 3)) for function in (ops.rot90, torch.rot90))
    return _steps(ours, peer, torch.rand(shape))


def _background_replace(shape: tuple[int, ...]) -> Calls:
    def formula(background: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        return source * mask + background * (1 - mask)

    mask = torch.rand(shape[0], 1, *shape[2:])
    return _steps(ops.background_replace, formula, torch.rand(shape), torch.rand(shape), mask)


def cases(settings: Settings) -> Iterator[Case]:
    frame = (settings.scale, 3, 1080, 1920)
    for shape, mode in [
        ((settings.scale, 1, 80, 96, 112), "bilinear"),
        ((8 * settings.scale, 64, 64, 64), "bilinear"),
        ((settings.scale, 3, 540, 960), "bicubic"),
    ]:
        name = f"grid_sample step, {str(shape).replace(' ', '')} {mode}"
        yield Case(name, "F.grid_sample", partial(_grid_sample, shape, mode))
    yield Case("threshold step, 1080p RGB", "F.threshold", partial(_threshold, frame, False))
    yield Case("threshold step, in place", "F.threshold", partial(_threshold, frame, True))
    yield Case("rotate step, 1080p RGB", "torch.rot90", partial(_rotate, frame))
    yield Case(
        "background_replace step, 1080p RGB", "torch formula", partial(_background_replace, frame)
    )
