from __future__ import annotations

import math

import torch
from torch import Tensor

from .threshold import BINARY_INV

MEAN, GAUSSIAN = range(2)
_SMALL_WINDOWS = {1: (2, 1), 2: (6, 4, 1), 3: (18, 14, 7, 2), 4: (60, 51, 30, 13, 4)}


def _box_sums(values: Tensor, radius: int, dim: int) -> Tensor:
    """The sums of 2 * radius + 1 neighbours along dim -1 or -2, whose ends repeat."""
    size = values.shape[dim]
    places = torch.arange(size, device=values.device)

    def times(counts: Tensor) -> Tensor:
        return counts.clamp(min=0) if dim == -1 else counts.clamp(min=0)[:, None]

    first, last = (places - radius).clamp(min=0), (places + radius).clamp(max=size - 1)
    prefix = values.cumsum(dim)
    inside = prefix.index_select(dim, last) - (prefix - values).index_select(dim, first)
    before = values.index_select(dim, places[:1]) * times(radius - places)
    after = values.index_select(dim, places[-1:]) * times(places + radius - (size - 1))
    return before + inside + after


def _gaussian_sums(values: Tensor, radius: int, dim: int) -> Tensor:
    """OpenCV's weights: its own tables up to a radius of 4, and then sigma = 0.3 radius + 0.5."""
    sigma = 0.3 * radius + 0.5
    curve = [math.exp(-0.5 * (distance / sigma) ** 2) for distance in range(radius + 1)]
    heights = _SMALL_WINDOWS.get(radius, curve)
    total = 2 * sum(heights) - heights[0]
    size = values.shape[dim]
    places = torch.arange(size, device=values.device)
    sums = values * (heights[0] / total)
    for distance in range(1, radius + 1):
        before = values.index_select(dim, (places - distance).clamp(min=0))
        after = values.index_select(dim, (places + distance).clamp(max=size - 1))
        sums = sums + (before + after) * (heights[distance] / total)
    return sums


def adaptive_threshold(
    src: Tensor, max_value: float, method: int, type: int, block_size: int, c: float
) -> Tensor:
    """The image that `cv.adaptiveThreshold` returns."""
    radius, area = block_size // 2, block_size**2
    offset = (math.floor if type == BINARY_INV else math.ceil)(min(max(c, -256), 256))
    pixels = src.long()
    if method == MEAN:
        sums = _box_sums(_box_sums(pixels, radius, -2), radius, -1)
        above = (pixels + offset) * area > sums + area // 2
    else:
        means = _gaussian_sums(_gaussian_sums(src.float(), radius, -2), radius, -1)
        above = pixels + offset > means.round().long()
    chosen = ~above if type == BINARY_INV else above
    return (chosen.int() * round(min(max(max_value, 0), 255))).to(src.dtype)
