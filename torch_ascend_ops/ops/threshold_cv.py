from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

from .. import reference
from .._arrays import Image, as_number, input_tensor, run, run_into_new_array
from .._declaration import (
    Op,
    Sample,
    scripted_as,
)
from .._native import ops
from .._registration import declare
from .threshold import DTYPES, middle_level, square_image
from .threshold_backward import CV_THRESHOLD_GRADIENT

THRESH_BINARY = 0
THRESH_BINARY_INV = 1
THRESH_TRUNC = 2
THRESH_TOZERO = 3
THRESH_TOZERO_INV = 4
THRESH_MASK = 7
THRESH_OTSU = 8
THRESH_TRIANGLE = 16
THRESH_DRYRUN = 128

_AUTOMATIC_METHODS = {THRESH_OTSU: "otsu", THRESH_TRIANGLE: "triangle"}
_THRESHOLD = ops.threshold_cv.default, ops.threshold_cv_into.default


def level_and_type(
    name: str, image: Tensor, thresh: float | None, type: int, mask: Tensor | None = None
) -> tuple[float, int]:
    """The level that the flags in `type` ask for, as cv2 returns it, and the type without them."""
    flags = int(type)
    rule, automatic = flags & THRESH_MASK, flags & ~(THRESH_MASK | THRESH_DRYRUN)
    if rule > THRESH_TOZERO_INV or (automatic and automatic not in _AUTOMATIC_METHODS):
        raise ValueError(
            f"{name}: type must be one of the five THRESH_ types, with at most one of "
            f"THRESH_OTSU and THRESH_TRIANGLE, but got {type}"
        )
    if not automatic:
        level = 0 if thresh is None else as_number(thresh)
    elif mask is None:
        level = ops.threshold_level.default(image, _AUTOMATIC_METHODS[automatic]).item()
    else:
        method = _AUTOMATIC_METHODS[automatic]
        ops.threshold_level.default(image.to("meta"), method)  # OpenCV's limits on the image
        level = ops.threshold_levels.default(image, method, list(range(image.dim())), mask).item()
    # A float beyond 2^53 is whole already, and as an int might not fit the dispatcher's 64 bits.
    floored = not image.is_floating_point() and abs(level) < 2**53
    return math.floor(level) if floored else level, rule


def _scripted(
    src: Tensor, thresh: float, maxval: float, type: int, dst: Tensor | None = None
) -> tuple[float, Tensor]:
    """For TorchScript, which reads no global constant, and has no None for THRESH_DRYRUN."""
    flag = type - type % 8
    if flag == 8 or flag == 16:
        method = "otsu" if flag == 8 else "triangle"
        thresh = float(torch.ops.torch_ascend_ops.threshold_level(src, method).item())
        type -= flag
    retval = thresh if src.is_floating_point() or math.isinf(thresh) else float(math.floor(thresh))
    if dst is None:
        return retval, torch.ops.torch_ascend_ops.threshold_cv(src, thresh, maxval, type)
    torch.ops.torch_ascend_ops.threshold_cv_into(src, thresh, maxval, type, dst)
    return retval, dst


@scripted_as(_scripted)
def threshold(
    src: Image, thresh: float | None, maxval: float | None, type: int, dst: Image | None = None
) -> tuple[float, Image]:
    """Thresholds an image as `cv2.threshold` does, for more dtypes and for any rank.

    Args:
        src: a tensor or a NumPy array.
        thresh: the level. It is floored for an integer image.
        maxval: what the binary types write. It is rounded and saturated for an integer image.
            As in cv2, None counts as 0 for either number.
        type: one of the five THRESH_ types. Add THRESH_OTSU or THRESH_TRIANGLE to choose the level
            from a one-channel image, and THRESH_DRYRUN to get only the level.
        dst: where to write, with the shape and dtype of `src`; it may be `src` itself.

    Returns:
        The level used, and the result (None with THRESH_DRYRUN).

    Example:
        >>> page = torch.tensor([[10, 20, 200, 220]], dtype=torch.uint8)
        >>> threshold(page, 0, 255, THRESH_BINARY | THRESH_OTSU)
        (20.0, tensor([[  0,   0, 255, 255]], dtype=torch.uint8))
    """
    image = input_tensor("cv.threshold", src, dst)
    level, rule = level_and_type("cv.threshold", image, thresh, type)
    retval = float(level)
    if int(type) & THRESH_DRYRUN:
        return retval, None  # type: ignore[return-value]  # as cv2, which types it the same way
    arguments = (image, level, 0 if maxval is None else as_number(maxval), rule)
    if dst is None and isinstance(src, np.ndarray) and src.flags.c_contiguous:
        return retval, run_into_new_array(_THRESHOLD[1], src, src.shape, *arguments)
    return retval, run(_THRESHOLD, src, dst, *arguments)


def _sample(name: str, type: int, with_dst: bool = False) -> Sample:
    def call(src: Tensor) -> Tensor:
        dst = torch.zeros_like(src) if with_dst else None
        return threshold(src, middle_level(src), 100, type, dst)[1]

    return Sample(f"cv.threshold {name}", call, square_image, DTYPES, large=349, exact=True)


declare(
    Op(
        "threshold_cv",
        reference=reference.cv_threshold,
        gradient=CV_THRESHOLD_GRADIENT,
        vmap=lambda count, dims, *args: (ops.threshold_cv(*args), dims[0]),
        onnx=reference.cv_threshold,
        writing_form="threshold_cv_into",
        samples=[
            _sample("binary", THRESH_BINARY_INV),
            _sample("trunc", THRESH_TRUNC).timed_at(
                2048, lambda src: src.clamp(max=middle_level(src))
            ),
            _sample("to dst", THRESH_TOZERO, with_dst=True),
        ],
    )
)
