"""`threshold` and `rotate` with OpenCV's signatures and constants, for tensors and NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ._arrays import as_input_tensor, torch_can_view
from ._native import ops
from .ops.threshold import as_number

THRESH_BINARY = 0
THRESH_BINARY_INV = 1
THRESH_TRUNC = 2
THRESH_TOZERO = 3
THRESH_TOZERO_INV = 4
THRESH_MASK = 7
THRESH_OTSU = 8
THRESH_TRIANGLE = 16
THRESH_DRYRUN = 128

ROTATE_90_CLOCKWISE = 0
ROTATE_180 = 1
ROTATE_90_COUNTERCLOCKWISE = 2

Image = TypeVar("Image", Tensor, NDArray[Any])

_AUTOMATIC_METHODS = {THRESH_OTSU: "otsu", THRESH_TRIANGLE: "triangle"}
_ANGLES = {ROTATE_90_CLOCKWISE: 90, ROTATE_180: 180, ROTATE_90_COUNTERCLOCKWISE: 270}
_THRESHOLD = ops.threshold_cv.default, ops.threshold_cv_into.default
_ROTATE = ops.rotate.default, ops.rotate_into.default


def _source(name: str, src: Any, dst: Any) -> Tensor:
    kind = Tensor if isinstance(src, Tensor) else np.ndarray
    if not isinstance(src, kind):
        raise TypeError(f"{name}: src must be a tensor or a NumPy array, but got {type(src)}")
    if dst is not None:
        if not isinstance(dst, kind):
            raise TypeError(f"{name}: dst must be a {kind.__name__} like src, but got {type(dst)}")
        if isinstance(dst, np.ndarray) and not dst.flags.writeable:
            raise ValueError(f"{name}: dst must be writable, but is a read-only array")
    return src if isinstance(src, Tensor) else as_input_tensor(src)


def _run_into_new_array(
    into: Callable[..., Any], like: NDArray[Any], shape: tuple[int, ...], *arguments: Any
) -> Any:
    """A result from NumPy's allocator, which gives a loop over frames the same block each time.

    With torch's aligned blocks, glibc often maps fresh pages, at several times the op's cost.
    """
    result = np.empty(shape, like.dtype.newbyteorder("="))
    into(*arguments, torch.from_numpy(result))
    return result


def _run(
    op: tuple[Callable[..., Any], Callable[..., Any]], src: Any, dst: Any, *arguments: Any
) -> Any:
    """Calls the form of `op` that `dst` asks for, and returns an image of the kind of `src`."""
    allocating, into = op
    if dst is None:
        result = allocating(*arguments)
        return result if isinstance(src, Tensor) else result.numpy()
    if isinstance(dst, Tensor):
        into(*arguments, dst)
    elif torch_can_view(dst):
        into(*arguments, torch.from_numpy(dst))
    else:
        dst[...] = _run_into_new_array(into, dst, dst.shape, *arguments)
    return dst


def threshold(
    src: Image, thresh: float, maxval: float, type: int, dst: Image | None = None
) -> tuple[float, Image]:
    """Thresholds an image as `cv2.threshold` does, for more dtypes and for any rank.

    Args:
        src: a tensor or a NumPy array.
        thresh: the level. It is floored for an integer image.
        maxval: what the binary types write. It is rounded and saturated for an integer image.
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
    image = _source("cv.threshold", src, dst)
    flags = int(type)
    rule, automatic = flags & THRESH_MASK, flags & ~(THRESH_MASK | THRESH_DRYRUN)
    if rule > THRESH_TOZERO_INV or (automatic and automatic not in _AUTOMATIC_METHODS):
        raise ValueError(
            "cv.threshold: type must be one of the five THRESH_ types, with at most one of "
            f"THRESH_OTSU and THRESH_TRIANGLE, but got {type}"
        )
    if automatic:
        level = ops.threshold_level.default(image, _AUTOMATIC_METHODS[automatic]).item()
    else:
        level = as_number(thresh)
    floored = not image.is_floating_point() and abs(level) < math.inf
    retval = float(math.floor(level) if floored else level)
    if flags & THRESH_DRYRUN:
        return retval, None  # type: ignore[return-value]  # as cv2, which types it the same way
    arguments = (image, level, as_number(maxval), rule)
    if dst is None and isinstance(src, np.ndarray) and src.flags.c_contiguous:
        return retval, _run_into_new_array(_THRESHOLD[1], src, src.shape, *arguments)
    return retval, _run(_THRESHOLD, src, dst, *arguments)


def rotate(src: Image, rotateCode: int, dst: Image | None = None) -> Image:
    """Turns the first two dims of an image, as `cv2.rotate` does.

    Args:
        src: a tensor or a NumPy array.
        rotateCode: ROTATE_90_CLOCKWISE, ROTATE_180 or ROTATE_90_COUNTERCLOCKWISE.
        dst: where to write, with the result's shape and dtype.

    Example:
        >>> rotate(torch.tensor([[1, 2], [3, 4]]), ROTATE_90_CLOCKWISE)
        tensor([[3, 1],
                [4, 2]])
    """
    image = _source("cv.rotate", src, dst)
    if rotateCode not in _ANGLES:
        raise ValueError(
            "cv.rotate: rotateCode must be ROTATE_90_CLOCKWISE (0), ROTATE_180 (1) or "
            f"ROTATE_90_COUNTERCLOCKWISE (2), but got {rotateCode!r}"
        )
    arguments = (image, _ANGLES[rotateCode], (0, 1))
    if dst is None and isinstance(src, np.ndarray):
        plane = src.shape[:2] if rotateCode == ROTATE_180 else src.shape[1::-1]
        result = _run_into_new_array(_ROTATE[1], src, plane + src.shape[2:], *arguments)
    else:
        result = _run(_ROTATE, src, dst, *arguments)
    return cast("Image", result)
