from __future__ import annotations

import itertools
import math

import torch
from torch import Tensor

from ._precision import widened

# Outside any image, and still finite once multiplied by its size.
_FAR = 1e9
_CUBIC_SHARPNESS = -0.75

Tap = tuple[Tensor, Tensor]  # a pixel's position along one axis, and its weight


def finite_grid(grid: Tensor, padding_mode: str) -> Tensor:
    """Replaces non-finite and huge coordinates with ordinary ones that sample alike."""
    if padding_mode == "reflection":
        finite = grid.nan_to_num(nan=-1, posinf=-1, neginf=-1)
    else:
        finite = grid.nan_to_num(nan=-1 if padding_mode == "border" else -_FAR)
    return finite.clamp(-_FAR, _FAR)


def is_tame(grid: Tensor) -> bool:
    """Whether one cheap look shows that `finite_grid` would change nothing.

    The look would stall an accelerator, and cannot be taken while tracing.
    """
    if not grid.is_cpu or type(grid) is not Tensor or torch.compiler.is_compiling():
        return False
    return grid.numel() == 0 or all(abs(end.item()) <= _FAR for end in grid.detach().aminmax())


def zero_lost_points(samples: Tensor, grid: Tensor) -> Tensor:
    """Zeroes the samples, (N, C, ...), that have a non-finite coordinate.

    Moving such a point far away is not enough: with `align_corners`, an axis of one pixel maps
    every coordinate to that pixel.
    """
    return samples.masked_fill(~grid.isfinite().all(-1).unsqueeze(1), 0)


def _pad(position: Tensor, size: int, padding_mode: str, align_corners: bool) -> Tensor:
    if padding_mode == "zeros":
        return position
    if padding_mode == "reflection" and size > 1:
        low, span = (0.0, size - 1) if align_corners else (-0.5, size)
        folded = (position - low).abs().fmod(2 * span)
        position = torch.minimum(folded, 2 * span - folded) + low
    return position.clamp(0, size - 1)


def _cubic_weight(distance: Tensor, inner: bool) -> Tensor:
    a = _CUBIC_SHARPNESS
    if inner:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return a * (distance - 1) * (distance - 2) ** 2


def _taps(
    coordinate: Tensor, size: int, mode: str, padding_mode: str, align_corners: bool
) -> list[Tap]:
    if align_corners:
        position = (coordinate + 1) / 2 * (size - 1)
    else:
        position = ((coordinate + 1) * size - 1) / 2
    if mode == "bicubic":  # pads each tap, not the position
        left = position.floor()
        return [
            (
                _pad(left + step, size, padding_mode, align_corners).round(),
                _cubic_weight(
                    step - (position - left) if step > 0 else position - left - step,
                    inner=step in (0, 1),
                ),
            )
            for step in (-1, 0, 1, 2)
        ]
    position = _pad(position, size, padding_mode, align_corners)
    if mode == "nearest":
        return [(position.round(), torch.ones_like(position))]
    left = position.floor()
    return [(left, 1 - (position - left)), (left + 1, position - left)]


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Sums, over the pixels around each point, the pixel times its weight along every axis."""
    batch, channels, *sizes = input.shape
    pixels = widened(input).flatten(2)
    # The grid lists x first, and the input's dims list it last.
    coordinates = finite_grid(widened(grid), padding_mode).flatten(1, -2).unbind(-1)[::-1]
    axes = [
        _taps(coordinate.unsqueeze(1), size, mode, padding_mode, bool(align_corners))
        for coordinate, size in zip(coordinates, sizes, strict=True)
    ]
    total = pixels.new_zeros(batch, channels, math.prod(grid.shape[1:-1]))
    for corner in itertools.product(*axes):
        index, weight = total.new_zeros((), dtype=torch.int64), total.new_ones(())
        inside = total.new_ones((), dtype=torch.bool)
        for (position, axis_weight), size in zip(corner, sizes, strict=True):
            whole = position.clamp(-1, 2 * size).long()
            inside = inside & (whole >= 0) & (whole < size)
            index = index * size + whole.clamp(0, size - 1)
            weight = weight * axis_weight
        values = pixels.gather(2, index.expand(-1, channels, -1))
        total = total + torch.where(inside, values, 0) * weight
    output = total.view(batch, channels, *grid.shape[1:-1])
    if padding_mode == "zeros":
        output = zero_lost_points(output, grid)
    return output.to(input.dtype)
