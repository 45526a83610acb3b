from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ._precision import widened


def _coordinates(size: Sequence[int], align_corners: bool, like: Tensor) -> list[Tensor]:
    """x, y and perhaps z of every pixel, each shaped to broadcast against (*size, d)."""
    axes = []
    for axis, length in enumerate(reversed(size)):
        steps = 2 * torch.arange(length, dtype=like.dtype, device=like.device) + (1 - length)
        count = like.new_zeros(()) + length  # a tensor, so that a traced model takes no branch
        span = (count - 1).clamp(min=1) if align_corners else count
        axes.append((steps / span).view(length, *[1] * (axis + 1)))
    return axes


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """`theta @ [x, y, 1]` or `theta @ [x, y, z, 1]` for every pixel."""
    rank = len(size) - 2
    *columns, total = widened(theta).reshape(theta.shape[0], *[1] * rank, rank, rank + 1).unbind(-1)
    coordinates = _coordinates(size[2:], bool(align_corners), total)
    for column, coordinate in zip(columns[::-1], coordinates[::-1], strict=True):
        total = total + column * coordinate
    return total.to(theta.dtype).contiguous()


def affine_grid_backward(upstream: Tensor, align_corners: bool) -> Tensor:
    """The gradient of `theta`."""
    wide = widened(upstream)
    terms = [wide * x for x in _coordinates(upstream.shape[1:-1], align_corners, wide)]
    sums = [term.flatten(1, -2).sum(1) for term in (*terms, wide)]
    return torch.stack(sums, -1).to(upstream.dtype)
