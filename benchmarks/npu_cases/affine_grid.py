"""A volume's grid, odd sizes, many small images, and the gradient of theta."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

import torch_ascend_ops
from benchmarks.inputs import frames
from benchmarks.npu_cases import ODD_HD, Case, describe
from benchmarks.npu_cases.sampling import VOLUME


def _case(shape: tuple[int, ...], target: float | None = None, backward: bool = False) -> Case:
    rank = len(shape) - 2
    return Case(
        f"affine_grid{' backward' * backward}, {describe(shape, torch.float32)}",
        partial(torch_ascend_ops.affine_grid, size=list(shape), align_corners=False),
        lambda: (frames((shape[0], rank, rank + 1), torch.float32),),
        target,
        gradients_of=(0,) * backward,
    )


def cases(_sweep: Path | None) -> Iterator[Case]:
    yield _case(VOLUME, target=1.6)
    yield _case((4, 1, *ODD_HD))
    yield _case((4096, 1, 32, 32))
    yield _case(VOLUME, backward=True)
