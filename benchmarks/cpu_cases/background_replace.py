"""background_replace against cv2.blendLinear and torch.lerp."""

from collections.abc import Iterator
from functools import partial

import cv2
import torch

from benchmarks import inputs
from benchmarks.cpu_cases import NO_CLIFF, TINY, Calls, Case, Kind, Settings
from benchmarks.cpu_cases.training import TINY_STEP, steps
from torch_ascend_ops import background_replace


def _against_opencv(
    shape: tuple[int, int, int], matte_dtype: torch.dtype | None = None, colour: bool = False
) -> Calls:
    """Without `matte_dtype` the mask is float32 noise, which has no solid part to skip."""
    source = inputs.frames(shape)
    background = inputs.frames(shape[2:] if colour else shape, seed=1)
    if matte_dtype is None:
        mask = inputs.frames(shape[:2], torch.float32, seed=2)
    else:
        mask = inputs.matte(1, shape[0], shape[1], matte_dtype)[0]
    # OpenCV gets the whole frames and the two float32 weights that it needs, made beforehand.
    weight = (mask / 255 if matte_dtype == torch.uint8 else mask.float()).numpy()
    arrays = (source.numpy(), background.expand(shape).contiguous().numpy(), weight, 1 - weight)
    return Calls(
        lambda: background_replace(background, source, mask),
        lambda: cv2.blendLinear(*arrays),
        (background, source, mask),
    )


def _arrays_against_tensors(in_place: bool) -> Calls:
    shape = 1080, 1920, 3
    frame, mask = inputs.frames(shape), inputs.frames(shape[:2], torch.float32, seed=2)
    green, array, matte = (0, 255, 0), frame.numpy().copy(), mask.numpy()
    return Calls(
        lambda: background_replace(green, array, matte, out=array if in_place else None),
        lambda: background_replace(green, frame, mask),
        (frame, mask),
    )


def _against_torch(
    shape: tuple[int, int, int, int],
    dtype: torch.dtype,
    layout: torch.memory_format = torch.contiguous_format,
) -> Calls:
    source, background = (
        inputs.frames(shape, dtype, seed).contiguous(memory_format=layout) for seed in (0, 1)
    )
    mask = inputs.matte(shape[0], shape[2], shape[3], dtype)[:, None]
    return Calls(
        lambda: background_replace(background, source, mask),
        lambda: torch.lerp(background, source, mask),
        (background, source, mask),
    )


def _step(
    background_shape: tuple[int, ...],
    shape: tuple[int, ...],
    channel_dim: int,
    dtype: torch.dtype = torch.float32,
) -> Calls:
    """All three gradients, with a mask of one channel."""

    def formula(background: torch.Tensor, source: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return source * mask + background * (1 - mask)

    shapes = background_shape, shape, (*shape[:channel_dim], 1, *shape[channel_dim + 1 :])
    tensors = (inputs.frames(each, dtype, seed) for seed, each in enumerate(shapes))
    return steps(background_replace, formula, *tensors)


def cases(settings: Settings) -> Iterator[Case]:
    def opencv(name: str, prepare: partial[Calls], target: float = NO_CLIFF) -> Case:
        headline = target > NO_CLIFF
        return Case(f"background_replace, {name}", "cv2.blendLinear", prepare, target, headline)

    def pytorch(name: str, prepare: partial[Calls], target: float = NO_CLIFF) -> Case:
        return Case(f"background_replace, {name}", "torch.lerp", prepare, target)

    height = 1080 * settings.scale
    rgb = partial(_against_opencv, (height, 1920, 3))
    yield opencv("1080p RGB uint8", rgb, target=6)
    yield opencv("1080p RGB uint8, float32 matte", partial(rgb, torch.float32))
    yield opencv("1080p RGB uint8, uint8 matte", partial(rgb, torch.uint8))
    yield opencv("1080p RGB uint8, bool matte", partial(rgb, torch.bool))
    yield opencv("1080p RGB uint8, on a colour", partial(rgb, colour=True))
    yield opencv("1080p gray uint8", partial(_against_opencv, (height, 1920, 1)))
    yield opencv("1080p RGBA uint8", partial(_against_opencv, (height, 1920, 4)))
    yield opencv("1083x1917 RGB uint8", partial(_against_opencv, (1083 * settings.scale, 1917, 3)))
    planar = partial(_against_torch, (settings.scale, 3, 1080, 1920))
    yield pytorch("(1,3,1080,1920) float32", partial(planar, torch.float32))
    yield pytorch("(1,3,1080,1920) half", partial(planar, torch.half))
    yield pytorch("(1,3,1080,1920) bfloat16", partial(planar, torch.bfloat16))
    yield pytorch("1080p RGB channels_last", partial(planar, torch.float32, torch.channels_last))
    features = partial(_against_torch, (8 * settings.scale, 32, 64, 64), torch.float32)
    yield pytorch("(8,32,64,64) channels_last", partial(features, torch.channels_last))
    yield pytorch("tiny", partial(_against_torch, (1, 3, 4, 4), torch.float32), TINY)
    step = partial(Case, peer="torch formula", kind=Kind.STEP)
    nchw, nhwc = (settings.scale, 3, 1080, 1920), (settings.scale, 1080, 1920, 3)
    tiny = (1, 3, 4, 4)
    name = "background_replace step,"
    yield step(f"{name} 1080p RGB", prepare=partial(_step, nchw, nchw, 1), headline=True)
    yield step(f"{name} bfloat16", prepare=partial(_step, nchw, nchw, 1, torch.bfloat16))
    yield step(f"{name} HWC on a colour", prepare=partial(_step, (3,), nhwc, 3))
    yield step(f"{name} tiny", prepare=partial(_step, tiny, tiny, 1), target=TINY_STEP)
    for name, in_place in [("arrays", False), ("arrays, out= the source", True)]:
        prepare = partial(_arrays_against_tensors, in_place)
        yield Case(f"background_replace, 1080p RGB {name}", "ours on tensors", prepare)
