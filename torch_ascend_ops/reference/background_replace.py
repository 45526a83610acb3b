from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ._precision import widened


def missing_channel_dim(mask_shape: Sequence[int], source_shape: Sequence[int]) -> int | None:
    """The dim that a per-pixel mask lacks: last, third from last, or right after the batch."""
    rank = len(source_shape)
    if len(mask_shape) == rank - 1:
        for dim in (rank - 1, rank - 3, int(rank > 4)):
            pixels = *source_shape[:dim], *source_shape[dim + 1 :]
            if dim > 0 and tuple(mask_shape) == pixels:
                return dim
    return None


def broadcastable_mask(mask: Tensor, source_shape: Sequence[int]) -> Tensor:
    """Gives a per-pixel mask its channel dim."""
    dim = missing_channel_dim(mask.shape, source_shape)
    return mask if dim is None else mask.unsqueeze(dim)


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
