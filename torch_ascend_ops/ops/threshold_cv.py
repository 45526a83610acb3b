from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import reference
from .._arrays import Image, ImageOp, NumberOp, as_tensor, checked_dst
from .._declaration import (
    Op,
    Sample,
    scripted_as,
)
from .._native import ops
from .._numbers import as_cv_integer, as_cv_number
from .._registration import declare
from .._registration.calls import check_arguments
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
_THRESHOLD = ImageOp("threshold_cv")
_LEVEL = NumberOp("threshold_level")


def _automatic_level(src: Any, method: str, mask: Tensor | None) -> float:
    if mask is None:
        return _LEVEL.run(src, method)
    image = as_tensor(src)
    check_arguments(ops.threshold_level.default, (image, method))  # OpenCV's limits on the image
    return float(ops.threshold_levels.default(image, method, list(range(image.dim())), mask).item())


def level_and_rule(
    name: str, src: Any, thresh: float | None, type: int, mask: Tensor | None = None
) -> tuple[float, int | None]:
    """The level that `type` asks for, as cv2 returns it, and the rule; None for a dry run."""
    flags = as_cv_integer(name, "type", type)
    rule, automatic = flags & THRESH_MASK, flags & ~(THRESH_MASK | THRESH_DRYRUN)
    if rule > THRESH_TOZERO_INV or (automatic and automatic not in _AUTOMATIC_METHODS):
        raise ValueError(
            f"{name}: type must be one of the five THRESH_ types, with at most one of "
            f"THRESH_OTSU and THRESH_TRIANGLE, but got {type}"
        )
    if automatic:
        level = _automatic_level(src, _AUTOMATIC_METHODS[automatic], mask)
    else:
        level = as_cv_number(name, "thresh", thresh)
    # A float beyond 2^53 is whole already, and as an int might not fit the dispatcher's 64 bits.
    if not isinstance(level, int) and not _holds_floats(src) and abs(level) < 2**53:
        level = math.floor(level)
    return level, None if flags & THRESH_DRYRUN else rule


def _holds_floats(image: Any) -> bool:
    return bool(
        image.dtype.kind == "f" if isinstance(image, np.ndarray) else image.is_floating_point()
    )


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
        The level used, and the result. THRESH_DRYRUN writes none, and returns `dst`.

    Raises:
        TypeError: if an image or a number is something else.
        ValueError: for an unknown `type`, or a read-only `dst`.
        RuntimeError: for a dtype or shape that does not fit.

    Example:
        >>> page = torch.tensor([[10, 20, 200, 220]], dtype=torch.uint8)
        >>> threshold(page, 0, 255, THRESH_BINARY | THRESH_OTSU)
        (20.0, tensor([[  0,   0, 255, 255]], dtype=torch.uint8))
    """
    name = "cv.threshold"
    dst = checked_dst(name, src, dst)
    level, rule = level_and_rule(name, src, thresh, type)
    if rule is not None:
        dst = _THRESHOLD.run(dst, None, src, level, as_cv_number(name, "maxval", maxval), rule)
    return float(level), dst


def _sample(name: str, type: int, with_dst: bool = False) -> Sample:
    def call(src: Tensor) -> Tensor:
        dst = torch.empty_like(src) if with_dst else None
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
