"""rotate against cv2.rotate and torch.rot90."""

from collections.abc import Iterator
from functools import partial

import cv2
import torch

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import NO_CLIFF, TINY, Calls, Case, Kind, Settings
from benchmarks.cpu_cases.training import steps
from torch_ascend_ops import cv

CODES = {90: cv.ROTATE_90_CLOCKWISE, 180: cv.ROTATE_180, 270: cv.ROTATE_90_COUNTERCLOCKWISE}


def _against_opencv(shape: tuple[int, ...], dtype: torch.dtype, angle: int) -> Calls:
    image = inputs.frames(shape, dtype)
    array, code = image.numpy(), CODES[angle]
    return Calls(lambda: cv.rotate(array, code), lambda: cv2.rotate(array, code), (image,))


def _against_torch(
    shape: tuple[int, ...], dtype: torch.dtype, angle: int, layout: torch.memory_format
) -> Calls:
    x = inputs.frames(shape, dtype).contiguous(memory_format=layout)
    turns = -angle // 90
    # torch.rot90 alone flips one dim and swaps two strides: the pixels have not turned in memory.
    return Calls(
        lambda: torch_ascend_ops.rot90(x, turns, (2, 3)),
        lambda: torch.rot90(x, turns, (2, 3)).contiguous(),
        (x,),
    )


def _step(shape: tuple[int, ...]) -> Calls:
    ours, peer = (
        partial(function, dims=(2, 3)) for function in (torch_ascend_ops.rot90, torch.rot90)
    )
    return steps(ours, peer, inputs.frames(shape, torch.float32))


def cases(settings: Settings) -> Iterator[Case]:
    def opencv(
        name: str, angle: int, shape: tuple[int, ...], dtype: torch.dtype, target: float = NO_CLIFF
    ) -> Case:
        prepare = partial(_against_opencv, (shape[0] * settings.scale, *shape[1:]), dtype, angle)
        headline = target > NO_CLIFF and dtype == torch.uint8
        return Case(f"rotate {angle}, {name}", "cv2.rotate", prepare, target, headline)

    def pytorch(
        name: str,
        angle: int,
        shape: tuple[int, ...],
        dtype: torch.dtype,
        layout: torch.memory_format = torch.contiguous_format,
        target: float = NO_CLIFF,
    ) -> Case:
        scaled = (shape[0] * settings.scale, *shape[1:])
        prepare = partial(_against_torch, scaled, dtype, angle, layout)
        return Case(f"rotate {angle}, {name}", "torch.rot90", prepare, target)

    for angle in CODES:
        rgb_target, float_target = (2, 1.2) if angle == 90 else (NO_CLIFF, NO_CLIFF)
        yield opencv("1080p RGB uint8", angle, (1080, 1920, 3), torch.uint8, rgb_target)
        yield opencv("1080p float32", angle, (1080, 1920), torch.float32, float_target)
    for angle in (90, 180):
        yield opencv("1080p gray uint8", angle, (1080, 1920), torch.uint8)
        yield opencv("1080p RGBA uint8", angle, (1080, 1920, 4), torch.uint8)
        yield opencv("1080p RGB float32", angle, (1080, 1920, 3), torch.float32)
        yield pytorch(
            "1080p RGB channels_last", angle, (1, 3, 1080, 1920), torch.float32, torch.channels_last
        )
    yield opencv("1083x1917 RGB uint8", 90, (1083, 1917, 3), torch.uint8)
    yield opencv("2048x2048 gray uint8", 90, (2048, 2048), torch.uint8)
    yield opencv("2048x2048 float32", 90, (2048, 2048), torch.float32)
    yield pytorch("(1,3,1080,1920) half", 90, (1, 3, 1080, 1920), torch.half)
    yield pytorch("(1,3,1080,1920) bfloat16", 90, (1, 3, 1080, 1920), torch.bfloat16)
    yield pytorch("(32,512,7,7) float32", 90, (32, 512, 7, 7), torch.float32)
    yield pytorch("tiny", 90, (1, 1, 4, 4), torch.float32, target=TINY)
    frame = (settings.scale, 3, 1080, 1920)
    yield Case("rotate step, 1080p RGB", "torch.rot90", partial(_step, frame), kind=Kind.STEP)
