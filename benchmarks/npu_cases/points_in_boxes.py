"""The boxes of the points of a LiDAR sweep."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks.inputs import load_sweep
from benchmarks.npu_cases import Case
from torch_ascend_ops import points_in_boxes


def cases(sweep: Path | None) -> Iterator[Case]:
    def make_inputs() -> tuple[torch.Tensor, ...]:
        boxes, points = load_sweep(sweep)
        return points, boxes

    # Both targets come to about 160 us, which is less than pooling the same sweep takes.
    name = f"points_in_boxes, {'synthetic sweep' if sweep is None else sweep.stem}"
    yield Case(name, points_in_boxes, make_inputs, target=95)
    yield Case(
        f"{name}, every box", partial(points_in_boxes, every_box=True), make_inputs, target=12
    )
