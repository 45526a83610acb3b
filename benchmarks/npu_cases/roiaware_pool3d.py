"""A LiDAR sweep pooled into 14 x 14 x 14 voxels a box, as in Part-A2."""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch

import torch_ascend_ops
from benchmarks.inputs import Sweep, frames, load_sweep, synthetic_sweep
from benchmarks.npu_cases import Case

OUT_SIZE = 14


def _shuffled(sweep: Sweep) -> Sweep:
    """As training pipelines leave it: no run of points is close together."""
    order = torch.randperm(len(sweep.points), generator=torch.Generator().manual_seed(0))
    return Sweep(sweep.boxes, sweep.points[order])


def _case(
    name: str,
    make_sweep: Callable[[], Sweep],
    channels: int = 16,
    dtype: torch.dtype = torch.float32,
    mode: str = "max",
    target: float | None = None,
    backward: bool = False,
) -> Case:
    def make_inputs() -> tuple[torch.Tensor, ...]:
        boxes, points = make_sweep()
        return boxes, points, frames((len(points), channels), dtype)

    def pool(boxes: torch.Tensor, points: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        return torch_ascend_ops.roiaware_pool3d(boxes, points, features, OUT_SIZE, mode=mode)

    op = "roiaware_pool3d backward," if backward else "roiaware_pool3d"
    return Case(
        f"{op} {mode}, {name}, {channels} x {str(dtype).removeprefix('torch.')}",
        pool,
        make_inputs,
        target,
        gradients_of=(2,) if backward else (),
    )


def cases(sweep: Path | None) -> Iterator[Case]:
    name = "synthetic sweep" if sweep is None else sweep.stem
    yield _case(name, lambda: load_sweep(sweep), target=20)
    yield _case(name, lambda: load_sweep(sweep), mode="avg", target=20)
    yield _case(name, lambda: load_sweep(sweep), channels=128, dtype=torch.half)
    yield _case(f"{name} shuffled", lambda: _shuffled(load_sweep(sweep)))
    yield _case("1,000 points in 100 boxes", lambda: synthetic_sweep(1000, 100))
    yield _case(name, lambda: load_sweep(sweep), target=9, backward=True)
    yield _case(name, lambda: load_sweep(sweep), mode="avg", target=9, backward=True)
    yield _case(name, lambda: load_sweep(sweep), channels=128, dtype=torch.half, backward=True)
