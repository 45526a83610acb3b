"""Frames with a half mask of one channel, before each kind of background."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

import torch_ascend_ops
from benchmarks.inputs import frames, matte
from benchmarks.npu_cases import FULL_HD, ODD_HD, Case, describe

CHANNELS = 3


def _case(
    planar: bool,
    size: tuple[int, int],
    background: str,
    target: float | None = None,
    floats: bool = False,
) -> Case:
    batch, dtype, channel_dim = (4, torch.half, 1) if planar else (8, torch.uint8, 3)
    mask_dtype = torch.half
    if floats:
        batch, dtype, mask_dtype = 4, torch.float32, torch.float32
    frame = (CHANNELS, *size) if planar else (*size, CHANNELS)
    shape = (batch, *frame)
    colour = (CHANNELS, 1, 1) if planar else (CHANNELS,)
    background_shape = {"a frame each": shape, "a still": frame, "a colour": colour}[background]
    return Case(
        f"background_replace, {describe(shape, dtype)}, {background}",
        torch_ascend_ops.background_replace,
        lambda: (
            frames(background_shape, dtype, seed=1),
            frames(shape, dtype),
            matte(batch, *size, mask_dtype).unsqueeze(channel_dim),
        ),
        target,
    )


def _backward_case(planar: bool, background: str, target: float | None = None) -> Case:
    forward = _case(planar, FULL_HD, background, target, floats=True)
    name = forward.name.replace(",", " backward,", 1)
    return replace(forward, name=name, gradients_of=(0, 1, 2))


def cases(_sweep: Path | None) -> Iterator[Case]:
    for planar, target in ((True, 1.3), (False, 3)):
        yield _case(planar, FULL_HD, "a frame each", target)
        yield _case(planar, FULL_HD, "a still", target)
        yield _case(planar, FULL_HD, "a colour", target)
        yield _case(planar, ODD_HD, "a frame each")
        yield _backward_case(planar, "a frame each", target=1.5)
    yield _backward_case(True, "a still")
    yield _backward_case(False, "a colour")
