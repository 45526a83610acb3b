from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .. import reference
from .._declaration import Op, Sample, scripted_as
from .._native import ops
from .._registration import declare
from ._box_samples import lattice_scene

_points_in_boxes: Callable[..., Tensor] = ops.points_in_boxes.default


def _scripted(
    points: Tensor, boxes: Tensor, origin: str = "bottom", every_box: bool = False
) -> Tensor:
    return ops.points_in_boxes(points, boxes, origin, every_box)  # type: ignore[no-any-return]


@scripted_as(_scripted)
def points_in_boxes(
    points: Tensor, boxes: Tensor, *, origin: str = "bottom", every_box: bool = False
) -> Tensor:
    """Finds the box that each point is in, by the rule of `roiaware_pool3d`.

    Args:
        points: (P, 3), or (B, P, 3) for a batch of scenes.
        boxes: (N, 7), or (B, N, 7): x, y, z, dx, dy, dz and yaw, counter-clockwise about z.
        origin: whether a box's z is its floor ("bottom", as in mmcv) or its middle ("center", as in
            OpenPCDet).
        every_box: answer for each box, and not only for the first that holds a point.

    Returns:
        int32 (P,): the first box that holds the point, or -1. With `every_box`, bool (P, N). A
        batch gives a batch of these.

    Raises:
        ValueError: for an unknown `origin`.
        RuntimeError: for shapes, dtypes or devices that do not fit together.

    Example:
        >>> boxes = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0], [2, 0, 0, 4, 2, 2, 0]])
        >>> points = torch.tensor([[1.0, 0, 1], [3, 0, 1], [9, 0, 1]])
        >>> points_in_boxes(points, boxes).tolist()
        [0, 1, -1]
        >>> points_in_boxes(points, boxes, every_box=True).sum(0).tolist()
        [1, 2]
    """
    return _points_in_boxes(points, boxes, origin, every_box)


def _reference(points: Tensor, boxes: Tensor, origin: str, every_box: bool) -> Tensor:
    return reference.points_in_boxes(points, boxes, origin=origin, every_box=every_box)


def _scene(size: int, dtype: torch.dtype) -> Sequence[Tensor]:
    boxes, points = lattice_scene(size)
    return points.to(dtype), boxes.to(dtype)


declare(
    Op(
        "points_in_boxes",
        reference=_reference,
        onnx="ONNX has no operator that tests points against turned boxes",
        samples=[
            Sample(
                "points_in_boxes", points_in_boxes, _scene, [torch.float32], exact=True, timed=128
            )
        ],
    )
)
