from __future__ import annotations

import math

import torch
from torch import Tensor

from ._precision import widened

BINARY, BINARY_INV, TRUNC, TOZERO, TOZERO_INV = range(5)


def _exact(tensor: Tensor) -> Tensor:
    return widened(tensor) if tensor.is_floating_point() else tensor.long()


def _saturated(number: float, dtype: torch.dtype) -> float:
    limits = torch.iinfo(dtype)
    return min(max(number, limits.min), limits.max)


def _scalar(number: float, like: Tensor) -> Tensor:
    """Unlike `new_full` it lets a float overflow, and unlike `new_tensor` it can be exported."""
    return like.new_ones(()) * (float(number) if like.is_floating_point() else number)


def above(input: Tensor, bound: float) -> Tensor:
    """`input > bound`: exact for integers, and in float32 for the floats up to that width."""
    if input.is_floating_point():
        return widened(input) > float(bound)
    if bound < torch.iinfo(input.dtype).min:
        return torch.ones_like(input, dtype=torch.bool)
    return input.long() > math.floor(_saturated(bound, input.dtype))


def at_most(input: Tensor, bound: float) -> Tensor:
    """`input <= bound`, which like `above` is false for NaN."""
    return widened(input) <= float(bound) if input.is_floating_point() else ~above(input, bound)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """`input <= threshold ? value : input`."""
    if not input.is_floating_point():
        threshold = math.trunc(threshold) if math.isfinite(threshold) else threshold
        value = math.trunc(value)
    output = _exact(input).masked_fill(at_most(input, threshold), value).to(input.dtype)
    return input.copy_(output) if inplace else output


def cv_threshold(src: Tensor, thresh: float, maxval: float, type: int) -> Tensor:
    """The image that `cv.threshold` returns, for one of OpenCV's five types without flags."""
    pixels = _exact(src)
    ceiling = thresh
    if not src.is_floating_point():
        ceiling = math.floor(_saturated(thresh, src.dtype))
        maxval = round(_saturated(maxval, src.dtype))
    if type == TRUNC:
        return _scalar(ceiling, pixels).where(above(src, thresh), pixels).to(src.dtype)
    chosen = _scalar(maxval, pixels) if type in (BINARY, BINARY_INV) else pixels
    compare = at_most if type in (BINARY_INV, TOZERO_INV) else above
    return chosen.where(compare(src, thresh), 0).to(src.dtype)


def threshold_with_mask(
    src: Tensor, kept: Tensor, mask: Tensor, thresh: float, maxval: float, type: int
) -> Tensor:
    """`cv_threshold` where the mask is not 0, and `kept` elsewhere."""
    inside = (mask if mask.dim() == src.dim() else mask.unsqueeze(-1)).bool()
    result = cv_threshold(src, thresh, maxval, type)
    if not src.is_floating_point():  # few devices can select every integer dtype
        result, kept = result.long(), kept.long()
    return result.where(inside, kept).to(src.dtype).contiguous()


def threshold_backward(
    grad: Tensor, input: Tensor, threshold: float, greater: bool, passes: bool
) -> Tensor:
    """`grad` where `input > threshold`, or else `input <= threshold`, is `passes`; 0 elsewhere."""
    holds = (above if greater else at_most)(input, threshold)
    return grad.where(holds, 0) if passes else grad.masked_fill(holds, 0)
