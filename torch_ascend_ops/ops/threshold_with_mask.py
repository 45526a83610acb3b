from __future__ import annotations

import math
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from .._arrays import Image, ImageOp, as_tensor, check_image, checked_dst
from .._declaration import Gradient, Gradients, MappedDims, Op, Sample, mapped_first, random_image
from .._native import ops
from .._numbers import as_cv_integer, as_cv_number
from .._registration import declare
from .._registration.calls import check_arguments
from ..reference.threshold import threshold_with_mask
from .threshold import DTYPES, middle_level
from .threshold_backward import cv_gate, gated
from .threshold_cv import (
    THRESH_BINARY,
    THRESH_OTSU,
    THRESH_TRIANGLE,
    THRESH_TRUNC,
    level_and_rule,
    threshold,
)

_NAME = "cv.thresholdWithMask"
_THRESHOLD_WITH_MASK = ImageOp("_threshold_with_mask")
_masked = ops._threshold_with_mask.default


def _mask_for_a_level(src: Tensor, dst: Tensor, mask: Tensor) -> Tensor:
    """The mask as `threshold_levels` takes it, once it has passed this op's checks."""
    check_arguments(_masked, (src, dst, mask, 0, 0, THRESH_BINARY))
    return (mask if mask.dim() == src.dim() else mask.unsqueeze(-1)).view(torch.uint8)


def thresholdWithMask(
    src: Image,
    dst: Image | None,
    mask: Tensor | NDArray[Any] | None,
    thresh: float | None,
    maxval: float | None,
    type: int,
) -> tuple[float, Image]:
    """`cv.threshold` where `mask` is not 0, as `cv2.thresholdWithMask` does.

    Args:
        src: a tensor or a NumPy array.
        dst: where to write, with the shape and dtype of `src`. It stays as it was outside the mask.
        mask: uint8, int8 or bool, with the shape of `src` or one value for each pixel. With None or
            an empty one, this is `cv.threshold`.
        thresh: as in `cv.threshold`.
        maxval: as in `cv.threshold`.
        type: as in `cv.threshold`. An automatic level is chosen from the pixels inside the mask.

    Returns:
        The level used, and `dst`.

    Raises:
        TypeError: if an image or a number is something else, or for another dtype of `mask`.
        ValueError: for an unknown `type`, or a `mask` or `dst` that does not fit `src`.
        RuntimeError: for a dtype that `cv.threshold` refuses.

    Example:
        >>> page = torch.tensor([[10, 20, 200, 220]], dtype=torch.uint8)
        >>> thresholdWithMask(page, page, page < 210, 100, 255, 0)
        (100.0, tensor([[  0,   0, 255, 220]], dtype=torch.uint8))
    """
    dst = checked_dst(_NAME, src, dst)
    if mask is None or 0 in getattr(mask, "shape", ()):
        return threshold(src, thresh, maxval, type, dst)
    check_image(_NAME, "mask", mask)
    if dst is None:
        raise ValueError(
            f"{_NAME}: beside a mask, dst must be {src.dtype} {list(src.shape)} like src, "
            "but got None"
        )
    inside = None
    if as_cv_integer(_NAME, "type", type) & (THRESH_OTSU | THRESH_TRIANGLE):
        inside = _mask_for_a_level(as_tensor(src), as_tensor(dst), as_tensor(mask))
    level, rule = level_and_rule(_NAME, src, thresh, type, inside)
    if rule is not None:
        value = as_cv_number(_NAME, "maxval", maxval)
        _THRESHOLD_WITH_MASK.run(dst, None, src, dst, mask, level, value, rule)
    return float(level), dst


def _save(
    ctx: Any, src: Tensor, kept: Tensor, mask: Tensor, thresh: float, maxval: float, type: int
) -> None:
    compared, ctx.gate = cv_gate(src, thresh, type)
    ctx.save_for_backward(compared, mask)


def _backward(ctx: Any, grad: Tensor) -> Gradients:
    # Nothing is above infinity, so there THRESH_TRUNC keeps every value and THRESH_BINARY none.
    compared, mask = ctx.saved_tensors
    of_src = of_kept = None
    if ctx.needs_input_grad[0]:
        zeros = ops.threshold_cv(grad, math.inf, 0, THRESH_BINARY)
        of_src = _masked(gated(grad, compared, ctx.gate), zeros, mask, math.inf, 0, THRESH_TRUNC)
    if ctx.needs_input_grad[1]:
        of_kept = _masked(grad, grad, mask, math.inf, 0, THRESH_BINARY)
    return of_src, of_kept


def _vmap(count: int, dims: MappedDims, *args: Any) -> Any:
    batches = [mapped_first(args[i], dims[i], count) for i in range(3)]
    return _masked(*batches, *args[3:]), 0


def _photo_and_mask(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return random_image(dtype, size, size + 1, 3), torch.rand(size, size + 1) < 0.6


def _over_a_copy(src: Tensor, mask: Tensor) -> Tensor:
    # Under vmap, `dst` must be mapped whenever an input is.
    dst = _masked(src, src, mask, 0, 9, THRESH_BINARY)
    return thresholdWithMask(src, dst, mask, middle_level(src), 0, THRESH_TRUNC)[1]


declare(
    Op(
        "_threshold_with_mask",
        reference=threshold_with_mask,
        gradient=Gradient(_save, _backward),
        vmap=_vmap,
        onnx=threshold_with_mask,
        writing_form="_threshold_with_mask_into",
        samples=[Sample(_NAME, _over_a_copy, _photo_and_mask, DTYPES, large=101, exact=True)],
    )
)
