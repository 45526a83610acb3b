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


def background_replace_backward(
    grad: Tensor,
    background: Tensor | None,
    source: Tensor | None,
    mask: Tensor,
    background_shape: Sequence[int],
    dim_order: Sequence[int],
    wanted: Sequence[bool],
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of the background, the source and the mask; empty where not `wanted`.

    `mask` has its channel dim already. `dim_order` only lays out the op's results.
    """
    wide = widened(grad)
    weights = mask_weights(mask.expand(grad.shape), grad)
    background_grad, source_grad, mask_grad = (x.new_empty(0) for x in (grad, grad, mask))
    if wanted[0]:
        background_grad = (wide * (1 - weights)).sum_to_size(background_shape).to(grad.dtype)
    if wanted[1]:
        source_grad = (wide * weights).to(grad.dtype)
    if wanted[2] and background is not None and source is not None:
        terms = wide * (widened(source) - widened(background))
        mask_grad = terms.sum_to_size(mask.shape).to(mask.dtype)
    return background_grad, source_grad, mask_grad
