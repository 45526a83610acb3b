"""Where points lie in turned boxes, rounded step by step as the kernels do."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

_TESTS_AT_ONCE = 1 << 19  # of a point against a box; bounds the temporaries
_DEVICES_WITHOUT_FLOAT64 = ("npu", "mps")

_Function = TypeVar("_Function", bound=Callable[..., Any])


def needs_float64(function: _Function) -> _Function:
    """Runs the function on the host if the device of its tensors has no float64."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        device = next(iter((*args, *kwargs.values()))).device
        if device.type not in _DEVICES_WITHOUT_FLOAT64:
            return function(*args, **kwargs)
        args, kwargs = tree_map_only(Tensor, Tensor.cpu, (args, kwargs))
        return tree_map_only(Tensor, lambda result: result.to(device), function(*args, **kwargs))

    return cast("_Function", run)


def geometry(boxes: Tensor, points: Tensor, *others: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes and points in float64 if any of these tensors is, and else in float32."""
    is_double = any(tensor.dtype == torch.float64 for tensor in (boxes, points, *others))
    dtype = torch.float64 if is_double else torch.float32
    return boxes.detach().to(dtype), points.detach().to(dtype)


def runs_of_boxes(boxes: int, points: int) -> Iterator[slice]:
    """As many boxes at a time as can be tested against all the points. At least one run."""
    step = max(1, _TESTS_AT_ONCE // max(1, points))
    return (slice(first, first + step) for first in range(0, max(1, boxes), step))


def locate(boxes: Tensor, points: Tensor, origin: str) -> tuple[Tensor, list[Tensor]]:
    """Whether each box holds each point, and the three coordinates along its axes: all (N, P)."""
    x, y, z = (points[..., None, :, :] - boxes[..., None, :3]).unbind(-1)
    length, width, height, yaw = boxes[..., 3:, None].unbind(-2)
    # polar uses the C library's sine, as the CPU's kernel does. torch.sin differs in the last bit.
    turn = torch.polar(torch.ones_like(yaw, dtype=torch.float64), yaw.double())
    cos, sin = turn.real.to(yaw.dtype), turn.imag.to(yaw.dtype)
    along, across = x * cos + y * sin, y * cos - x * sin
    in_height = (z >= 0) & (z <= height) if origin == "bottom" else z.abs() <= height / 2
    inside = (along.abs() < length / 2) & (across.abs() < width / 2) & in_height
    proper = boxes.isfinite().all(-1) & (boxes[..., 3:6] > 0).all(-1)
    return inside & proper[..., None], [along, across, z]
