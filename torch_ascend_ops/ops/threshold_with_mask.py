from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._arrays import Image, as_input_tensor, input_tensor
from .threshold_cv import level_and_rule, threshold

_NAME = "cv.thresholdWithMask"


def _inside(mask: Any, image: Tensor) -> Tensor:
    """The mask as bools that broadcast to the image."""
    tensor = as_input_tensor(mask) if isinstance(mask, np.ndarray) else mask
    if not isinstance(tensor, Tensor) or tensor.dtype not in (torch.uint8, torch.int8, torch.bool):
        raise TypeError(
            f"{_NAME}: mask must be a tensor or a NumPy array of uint8, int8 or bool, but got "
            f"{getattr(mask, 'dtype', type(mask))}"
        )
    pixels = image.shape[:-1]
    if tensor.shape not in (image.shape, pixels, (*pixels, 1)) or tensor.device != image.device:
        raise ValueError(
            f"{_NAME}: mask must have the shape of src {list(image.shape)}, or one value for each "
            f"pixel, on {image.device}, but has shape {list(tensor.shape)} on {tensor.device}"
        )
    return (tensor.unsqueeze(-1) if tensor.shape == pixels else tensor).bool()


def thresholdWithMask(
    src: Image,
    dst: Image | None,
    mask: Tensor | NDArray[Any] | None,
    thresh: float | None,
    maxval: float | None,
    type: int,
) -> tuple[float, Image]:
    """`cv.threshold` where `mask` is not 0, as `cv2.thresholdWithMask` does.

    `dst` stays as it was elsewhere, and an automatic level is chosen from the pixels inside.

    Example:
        >>> page = torch.tensor([[10, 20, 200, 220]], dtype=torch.uint8)
        >>> thresholdWithMask(page, page, page < 210, 100, 255, 0)
        (100.0, tensor([[  0,   0, 255, 220]], dtype=torch.uint8))
    """
    image = input_tensor(_NAME, src, dst)
    if mask is None or 0 in getattr(mask, "shape", ()):
        return threshold(src, thresh, maxval, type, dst)
    if dst is None or (dst.shape, dst.dtype) != (src.shape, src.dtype):
        found = None if dst is None else f"{dst.dtype} {list(dst.shape)}"
        raise ValueError(
            f"{_NAME}: beside a mask, dst must be {src.dtype} {list(src.shape)} like src, "
            f"but got {found}"
        )
    inside = _inside(mask, image)
    level, rule = level_and_rule(_NAME, image, thresh, type, inside)
    if rule is None:
        return float(level), dst
    result = threshold(image, level, maxval, rule)[1]
    if isinstance(dst, np.ndarray):
        np.copyto(dst, result.numpy(), where=inside.numpy())
    elif dst.dtype == torch.uint16:  # which CANN cannot select
        bits = dst.view(torch.int16)
        bits.copy_(result.view(torch.int16).where(inside, bits))
    else:
        dst.copy_(result.where(inside, dst))
    return float(level), dst
