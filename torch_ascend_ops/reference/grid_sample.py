from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ._sampling import (
    Axes,
    Tap,
    axis_taps,
    components_of,
    made_finite,
    points_gradient,
    sample,
    sample_backward,
)


def _taps(coordinate: Tensor, size: int, mode: str, padding_mode: str, aligned: bool) -> list[Tap]:
    if aligned:
        position, first, span = (coordinate + 1) / 2 * (size - 1), 0.0, size - 1
    else:
        position, first, span = ((coordinate + 1) * size - 1) / 2, -0.5, size
    mirror = "reflection" if aligned else "symmetric"
    padding = {"zeros": "constant", "border": "border", "reflection": mirror}[padding_mode]
    position, ordinary = made_finite(position, padding, first)
    slope = ordinary.to(position.dtype) * (span / 2)
    if mode == "bicubic" or padding == "constant":
        return axis_taps(position, slope, size, mode, padding)

    # torch's other modes move the position into the image, and are flat from the edge pixel on.
    if padding == mirror and size > 1:
        folded = (position - first).abs().fmod(2 * span)
        slope = slope.where((position >= first) == (folded <= span), -slope)
        position = torch.minimum(folded, 2 * span - folded) + first
    within = (position > 0) & (position < size - 1)
    position = position.where(within, position.detach().clamp(0, size - 1))
    return axis_taps(position, slope * within, size, mode, "constant")


def _axes(input: Tensor, grid: Tensor, mode: str, padding_mode: str, aligned: bool) -> Axes:
    # The grid lists x first, and the input's dims list it last.
    pairs = zip(components_of(grid)[::-1], input.shape[2:], strict=True)
    return [_taps(coordinate, size, mode, padding_mode, aligned) for coordinate, size in pairs]


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Turns the grid's coordinates into pixels, and samples there."""
    axes = _axes(input, grid, mode, padding_mode, bool(align_corners))
    return sample(input, axes, grid.shape[1:-1])


def grid_sample_backward(
    upstream: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding_mode: str,
    align_corners: bool,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of `input` and `grid`."""
    axes = _axes(input, grid, mode, padding_mode, align_corners)
    of_input, along = sample_backward(upstream, input, axes, 0, *wanted)
    return of_input, points_gradient(along[::-1], grid) if along else None
