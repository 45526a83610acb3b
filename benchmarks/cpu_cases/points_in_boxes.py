"""points_in_boxes against a threaded scalar loop, which stops at a point's first box."""

from collections.abc import Iterator
from functools import partial

import torch

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import TINY, Calls, Case, Settings
from benchmarks.cpu_cases.roiaware_pool3d import PEER, call_peer, side_by_side

TARGET = 10


def _calls(sweep: inputs.Sweep, every_box: bool = False) -> Calls:
    boxes, points = sweep

    def peer() -> torch.Tensor:
        every = torch.empty(len(points), len(boxes), dtype=torch.bool) if every_box else None
        first = torch.empty(len(points), dtype=torch.int32)
        tensors = boxes, points, None if every_box else first, every
        call_peer("points_in_boxes_peer", tensors, (len(boxes), len(points)))
        return first if every is None else every

    ours = partial(torch_ascend_ops.points_in_boxes, points, boxes, every_box=every_box)
    torch.testing.assert_close(ours(), peer())
    return Calls(ours, peer, tuple(sweep))


def cases(settings: Settings) -> Iterator[Case]:
    def sweep() -> inputs.Sweep:
        return side_by_side(inputs.load_sweep(settings.sweep), settings.scale)

    name = "points_in_boxes sweep"
    yield Case(name, PEER, lambda: _calls(sweep()), TARGET, headline=True)
    yield Case(f"{name}, every box", PEER, lambda: _calls(sweep(), every_box=True))
    yield Case("points_in_boxes, tiny", PEER, lambda: _calls(inputs.synthetic_sweep(16, 1)), TINY)
