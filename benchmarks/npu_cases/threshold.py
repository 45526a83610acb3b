"""Eight frames of RGB."""

from collections.abc import Iterator
from pathlib import Path

import torch

import torch_ascend_ops
from benchmarks.inputs import frames
from benchmarks.npu_cases import FULL_HD, ODD_HD, Case, describe


def _case(
    size: tuple[int, int], dtype: torch.dtype, target: float | None, backward: bool = False
) -> Case:
    shape = (8, *size, 3)
    level = 0.5 if dtype.is_floating_point else 127
    return Case(
        f"threshold{' backward' * backward}, {describe(shape, dtype)}",
        lambda image: torch_ascend_ops.threshold(image, level, 0),
        lambda: (frames(shape, dtype),),
        target,
        gradients_of=(0,) if backward else (),
    )


def cases(_sweep: Path | None) -> Iterator[Case]:
    for dtype in (torch.uint8, torch.half, torch.float32):
        yield _case(FULL_HD, dtype, target=1.3)
    yield _case(ODD_HD, torch.uint8, target=None)
    yield _case(FULL_HD, torch.float32, target=1.5, backward=True)
