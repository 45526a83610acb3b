"""The gradients of `threshold` and `cv.threshold`: one op, which gates the upstream gradient."""

from __future__ import annotations

import math
from typing import Any

from torch import Tensor

from .._declaration import Gradient, Gradients, MappedDims, Op, mapped_first
from .._native import ops
from .._registration import declare
from ..reference.threshold import TOZERO, TOZERO_INV, TRUNC, threshold_backward

_threshold_backward = ops._threshold_backward.default

# (level, greater, passes): a gradient passes where `x > level`, or else `x <= level`, is `passes`.
Gate = tuple[float, bool, bool]
_TORCH_GATE = False, False
_CV_GATES = {TRUNC: (True, False), TOZERO: (True, True), TOZERO_INV: (False, True)}


def cv_gate(src: Tensor, thresh: float, type: int) -> tuple[Tensor | None, Gate]:
    """The tensor that the gradient of one of OpenCV's types depends on, if any, and how."""
    if type in _CV_GATES:
        return src, (thresh, *_CV_GATES[type])
    # A binary image has no slope, and nothing at all is above infinity.
    return None, (math.inf, *_CV_GATES[TOZERO])


def gated(grad: Tensor, compared: Tensor | None, gate: Gate) -> Tensor:
    return _threshold_backward(grad, grad if compared is None else compared, *gate)  # type: ignore[no-any-return]


def _save(ctx: Any, input: Tensor, threshold: float, value: float) -> None:
    # The result cannot tell which elements were replaced when `value` exceeds `threshold`.
    ctx.save_for_backward(input)
    ctx.gate = threshold, *_TORCH_GATE


def _save_cv(ctx: Any, src: Tensor, thresh: float, maxval: float, type: int) -> None:
    compared, ctx.gate = cv_gate(src, thresh, type)
    ctx.save_for_backward(compared)


def _backward(ctx: Any, grad: Tensor) -> Gradients:
    return (gated(grad, ctx.saved_tensors[0], ctx.gate),)


THRESHOLD_GRADIENT = Gradient(_save, _backward)
CV_THRESHOLD_GRADIENT = Gradient(_save_cv, _backward)


def _vmap(count: int, dims: MappedDims, grad: Tensor, input: Tensor, *rule: Any) -> Any:
    batches = mapped_first(grad, dims[0], count), mapped_first(input, dims[1], count)
    return _threshold_backward(*batches, *rule), 0


declare(Op("_threshold_backward", reference=threshold_backward, vmap=_vmap))
