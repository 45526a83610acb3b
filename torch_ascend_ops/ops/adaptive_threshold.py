from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arrays import Image, ImageOp, checked_dst
from .._declaration import MappedDims, Op, Sample, mapped_first, random_image
from .._native import ops
from .._numbers import as_cv_integer, as_cv_number
from .._registration import declare
from ..reference.adaptive_threshold import adaptive_threshold
from .threshold_cv import THRESH_BINARY, THRESH_BINARY_INV

ADAPTIVE_THRESH_MEAN_C = 0
ADAPTIVE_THRESH_GAUSSIAN_C = 1

_NAME = "cv.adaptiveThreshold"
_ADAPTIVE_THRESHOLD = ImageOp("adaptive_threshold")


def adaptiveThreshold(
    src: Image,
    maxValue: float | None,
    adaptiveMethod: int,
    thresholdType: int,
    blockSize: int,
    C: float | None,
    dst: Image | None = None,
) -> Image:
    """Thresholds each pixel by the mean around it, as `cv2.adaptiveThreshold` does.

    Args:
        src: a tensor or a NumPy array of uint8. Dims before the last two are a batch, except that
            an array of (W,) or (H, W, 1) is one image, as in cv2.
        maxValue: what the chosen pixels become, rounded and saturated. The others become 0.
        adaptiveMethod: ADAPTIVE_THRESH_MEAN_C, whose time does not grow with `blockSize`, or
            ADAPTIVE_THRESH_GAUSSIAN_C, which weights the mean.
        thresholdType: THRESH_BINARY chooses the pixels above their level, THRESH_BINARY_INV the
            others.
        blockSize: the side of the window: odd, and 3 or more. The image's edges repeat.
        C: a pixel's level is its rounded mean less this.
        dst: where to write, with the shape and dtype of `src`; it may be `src` itself.

    Returns:
        `dst`, or a contiguous image like `src`.

    Raises:
        TypeError: if an image or a number is something else.
        ValueError: for an unknown method or type, a bad `blockSize`, NaN, or a read-only `dst`.
        RuntimeError: for a dtype or shape that does not fit.

    Example:
        >>> shaded = torch.tensor([[60, 20, 80, 130, 180, 140, 200]], dtype=torch.uint8)
        >>> adaptiveThreshold(shaded, 255, ADAPTIVE_THRESH_MEAN_C, THRESH_BINARY, 3, 5)
        tensor([[255,   0, 255, 255, 255,   0, 255]], dtype=torch.uint8)
    """
    dst = checked_dst(_NAME, src, dst)
    options = (
        float(as_cv_number(_NAME, "maxValue", maxValue)),
        as_cv_integer(_NAME, "adaptiveMethod", adaptiveMethod),
        as_cv_integer(_NAME, "thresholdType", thresholdType),
        as_cv_integer(_NAME, "blockSize", blockSize),
        float(as_cv_number(_NAME, "C", C)),
    )
    planes = _as_planes(src)
    result = _ADAPTIVE_THRESHOLD.run(_as_planes(dst), tuple(planes.shape), planes, *options)
    if dst is not None:
        return dst  # type: ignore[no-any-return]
    return result if planes is src else result.reshape(src.shape)  # type: ignore[no-any-return]


def _as_planes(image: Any) -> Any:
    if not isinstance(image, np.ndarray):
        return image
    return image[None] if image.ndim == 1 else image[..., 0] if image.shape[2:] == (1,) else image


def _vmap(count: int, dims: MappedDims, src: Tensor, *options: Any) -> Any:
    return ops.adaptive_threshold(mapped_first(src, dims[0], count), *options), 0


def _pages(size: int, dtype: torch.dtype) -> tuple[Tensor]:
    return (random_image(dtype, 2, size, size + 2),)


def _mean(src: Tensor) -> Tensor:
    return adaptiveThreshold(src, 255, ADAPTIVE_THRESH_MEAN_C, THRESH_BINARY, 31, 2)


def _gaussian_to_dst(src: Tensor) -> Tensor:
    # Up to 9, a window's weights are exact in float32, so every device gives the same image.
    dst = torch.empty_like(src)
    return adaptiveThreshold(src, 99, ADAPTIVE_THRESH_GAUSSIAN_C, THRESH_BINARY_INV, 5, 2, dst)


declare(
    Op(
        "adaptive_threshold",
        reference=adaptive_threshold,
        vmap=_vmap,
        onnx=adaptive_threshold,
        writing_form="adaptive_threshold_into",
        samples=[
            Sample(f"{_NAME} mean", _mean, _pages, [torch.uint8], 211, exact=True, timed=1024),
            Sample(f"{_NAME} Gaussian to dst", _gaussian_to_dst, _pages, [torch.uint8], exact=True),
        ],
    )
)
