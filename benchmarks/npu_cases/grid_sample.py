"""Smooth deformations, and the grids and channel counts that take the kernel's other paths."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F

import torch_ascend_ops
from benchmarks.inputs import frames, random_grid, smooth_grid
from benchmarks.npu_cases import FULL_HD, ODD_HD, Case, describe

VOLUME = (1, 1, 160, 192, 224)
SMALL_VOLUME = (1, 1, 64, 96, 112)
FEATURE_VOLUMES = (2, 32, 16, 64, 64)

MakeGrid = Callable[[int, Sequence[int]], torch.Tensor]


def _turned_grid(batch: int, size: Sequence[int]) -> torch.Tensor:
    """Turned by 30 degrees about z, so that the corners are outside the image."""
    cos, sin = math.cos(math.pi / 6), math.sin(math.pi / 6)
    matrix = torch.eye(len(size), len(size) + 1)
    matrix[:2, :2] = torch.tensor([[cos, -sin], [sin, cos]])
    return F.affine_grid(matrix.expand(batch, -1, -1), [batch, 1, *size], align_corners=False)


def _shrinking_grid(batch: int, size: Sequence[int]) -> torch.Tensor:
    return smooth_grid(batch, [extent // 4 for extent in size])


def _grid_with_holes(batch: int, size: Sequence[int]) -> torch.Tensor:
    """One point in fifty is NaN, as where a depth map has no value."""
    invalid = frames((batch, *size, 1), torch.float32) < 0.02
    return smooth_grid(batch, size).masked_fill(invalid, math.nan)


def _point_list(batch: int, _size: Sequence[int]) -> torch.Tensor:
    """Four points for each of 10,000 queries, as in deformable attention."""
    return random_grid(batch, (10_000, 4))


GRIDS: dict[str, MakeGrid] = {
    "smooth": smooth_grid,
    "random": random_grid,
    "turned": _turned_grid,
    "shrunk 4x": _shrinking_grid,
    "with holes": _grid_with_holes,
    "point list": _point_list,
}


def _case(
    grid: str,
    shape: tuple[int, ...],
    dtype: torch.dtype = torch.float32,
    mode: str = "bilinear",
    target: float | None = None,
) -> Case:
    return Case(
        f"grid_sample {mode}, {grid}, {describe(shape, dtype)}",
        partial(torch_ascend_ops.grid_sample, mode=mode, align_corners=False),
        lambda: (frames(shape, dtype), GRIDS[grid](shape[0], shape[2:])),
        target,
    )


def cases(_sweep: Path | None) -> Iterator[Case]:
    yield _case("smooth", VOLUME, target=12)
    yield _case("smooth", (1, 1, 161, 191, 223))
    yield _case("smooth", VOLUME, mode="nearest")
    yield _case("turned", VOLUME)
    yield _case("random", SMALL_VOLUME)
    yield _case("smooth", FEATURE_VOLUMES)
    yield _case("random", FEATURE_VOLUMES)
    yield _case("smooth", (1, 3, *FULL_HD))
    yield _case("smooth", (1, 3, *ODD_HD))
    yield _case("smooth", (1, 3, *FULL_HD), torch.half)
    yield _case("turned", (1, 3, *FULL_HD))
    yield _case("shrunk 4x", (1, 3, *FULL_HD))
    yield _case("with holes", (1, 3, *FULL_HD))
    yield _case("random", (1, 3, 540, 960))
    yield _case("smooth", (8, 64, 128, 128))
    yield _case("point list", (8, 32, 100, 150))
