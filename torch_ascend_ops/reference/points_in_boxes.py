from __future__ import annotations

import torch
from torch import Tensor

from ._boxes import geometry, locate, needs_float64, runs_of_boxes


@needs_float64
def points_in_boxes(
    points: Tensor, boxes: Tensor, *, origin: str = "bottom", every_box: bool = False
) -> Tensor:
    """The first box that holds each point, or -1; or whether each box does."""
    boxes, points = geometry(boxes, points)
    runs = runs_of_boxes(boxes.shape[-2], points.shape[:-1].numel())
    tests = ((run.start, locate(boxes[..., run, :], points, origin)[0]) for run in runs)
    if every_box:
        return torch.cat([inside.mT for _, inside in tests], -1).contiguous()

    first = points.new_full(points.shape[:-1], -1, dtype=torch.int32)
    for start, inside in tests:
        boxes_before = (inside.cumsum(-2) == 0).sum(-2, dtype=torch.int32)
        first = torch.where((first < 0) & inside.any(-2), start + boxes_before, first)
    return first
