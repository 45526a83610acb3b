from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ._precision import widened


def broadcastable_mask(mask: Tensor, source_shape: Sequence[int]) -> Tensor:
    """Gives a per-pixel mask its channel dim."""
    per_pixel = mask.dim() == len(source_shape) - 1 and mask.shape == source_shape[:-1]
    return mask.unsqueeze(-1) if per_pixel else mask


def mask_weights(mask: Tensor, source: Tensor) -> Tensor:
    """The share of `source` in the result, in the dtype that it is computed in."""
    weights = broadcastable_mask(mask, source.shape)
    weights = weights.double() if source.dtype == torch.float64 else weights.float()
    return weights / 255 if mask.dtype == torch.uint8 else weights


def background_replace(background: Tensor, source: Tensor, mask: Tensor) -> Tensor:
    """`source * mask + background * (1 - mask)`."""
    weights = mask_weights(mask, source)
    blend = widened(source) * weights + widened(background) * (1 - weights)
    if source.dtype == torch.uint8:
        blend = blend.nan_to_num(0).round().clamp(0, 255)
    return blend.to(source.dtype)
