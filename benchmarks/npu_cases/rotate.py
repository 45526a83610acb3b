"""Planes and RGB bytes, and the shapes that take the kernel's other paths."""

from collections.abc import Iterator
from pathlib import Path

import torch

import torch_ascend_ops
from benchmarks.inputs import frames
from benchmarks.npu_cases import FULL_HD, ODD_HD, Case, describe

NCHW = (2, 3)
NHWC = (1, 2)
HW = (0, 1)
STRIP = 4_000_000


def _case(
    angle: int,
    shape: tuple[int, ...],
    dtype: torch.dtype,
    dims: tuple[int, int],
    target: float | None = None,
) -> Case:
    return Case(
        f"rotate {angle}, {describe(shape, dtype)}",
        lambda image: torch_ascend_ops.rot90(image, -angle // 90, dims),
        lambda: (frames(shape, dtype),),
        target,
    )


def cases(_sweep: Path | None) -> Iterator[Case]:
    yield _case(90, (4, 3, *FULL_HD), torch.float32, NCHW, target=2)
    yield _case(90, (4, 3, *FULL_HD), torch.half, NCHW, target=2)
    yield _case(270, (4, 3, *FULL_HD), torch.half, NCHW)
    yield _case(90, (4, 3, *ODD_HD), torch.half, NCHW)
    yield _case(90, (8, *FULL_HD, 3), torch.uint8, NHWC, target=4)
    yield _case(180, (8, *FULL_HD, 3), torch.uint8, NHWC)
    yield _case(90, (8, *ODD_HD, 3), torch.uint8, NHWC)
    yield _case(90, (8, 224, 224, 64), torch.half, NHWC)
    yield _case(90, (4096, 3, 32, 32), torch.half, NCHW)
    yield _case(90, (1, STRIP), torch.uint8, HW, target=10)
    yield _case(90, (STRIP, 3), torch.uint8, HW, target=10)
    yield _case(270, (2, STRIP), torch.float32, HW, target=10)
    yield _case(90, (15, STRIP // 4), torch.half, HW)
