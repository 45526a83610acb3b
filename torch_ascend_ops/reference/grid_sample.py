from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from ._precision import widened
from ._sampling import (
    _CUBIC_SHARPNESS,
    Axes,
    Tap,
    axis_taps,
    components_of,
    made_finite,
    points_gradient,
    sample,
    sample_backward,
)


def _in_pixels(
    coordinate: Tensor, size: int, mode: str, padding_mode: str, aligned: bool
) -> tuple[Tensor, Tensor, str]:
    """The position, its slope by the coordinate, and the padding that is left to the taps."""
    if aligned:
        position, first, span = (coordinate + 1) / 2 * (size - 1), 0.0, size - 1
    else:
        position, first, span = ((coordinate + 1) * size - 1) / 2, -0.5, size
    mirror = "reflection" if aligned else "symmetric"
    padding = {"zeros": "constant", "border": "border", "reflection": mirror}[padding_mode]
    position, ordinary = made_finite(position, padding, first)
    slope = ordinary.to(position.dtype) * (span / 2)
    if mode == "bicubic" or padding == "constant":
        return position, slope, padding

    # torch's other modes move the position into the image, and are flat from the edge pixel on.
    if padding == mirror and size > 1:
        folded = (position - first).abs().fmod(2 * span)
        slope = slope.where((position >= first) == (folded <= span), -slope)
        position = torch.minimum(folded, 2 * span - folded) + first
    within = (position > 0) & (position < size - 1)
    position = position.where(within, position.detach().clamp(0, size - 1))
    return position, slope * within, "constant"


def _taps(coordinate: Tensor, size: int, mode: str, padding_mode: str, aligned: bool) -> list[Tap]:
    position, slope, padding = _in_pixels(coordinate, size, mode, padding_mode, aligned)
    return axis_taps(position, slope, size, mode, padding)


def _tap_rates(
    coordinate: Tensor, step: Tensor, size: int, mode: str, padding_mode: str, aligned: bool
) -> list[Tap]:
    """The taps, with the rates of their weights and slopes as `coordinate` moves by `step`."""
    position, slope, padding = _in_pixels(coordinate, size, mode, padding_mode, aligned)
    taps = axis_taps(position, slope, size, mode, padding)
    curvatures = [torch.zeros_like(position)] * len(taps)
    if mode == "bicubic":
        a, fraction = _CUBIC_SHARPNESS, position - position.detach().floor()
        near = [6 * (a + 2) * t - 2 * (a + 3) for t in (fraction, 1 - fraction)]
        curvatures = [a * (6 * fraction - 4), *near, a * (2 - 6 * fraction)]
    return [
        Tap(tap.pixel, tap.inside, tap.slope * step, curvature * slope * slope * step)
        for tap, curvature in zip(taps, curvatures, strict=True)
    ]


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


def grid_sample_double_backward(
    direction: Tensor,
    upstream: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding_mode: str,
    align_corners: bool,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    """The gradients of sum(direction * the grid's gradient), for `upstream`, `input` and `grid`.

    By the product rule each axis gives a term, in which its taps are replaced by their rates.
    """
    options = mode, padding_mode, align_corners
    axes, pixels = list(_axes(input, grid, *options)), widened(input)
    moves = zip(components_of(grid)[::-1], components_of(direction)[::-1], strict=True)
    terms = []
    for axis, (coordinate, step) in enumerate(moves):
        rates = _tap_rates(coordinate, step, input.shape[2 + axis], *options)
        moved = [*axes[:axis], rates, *axes[axis + 1 :]]
        of_upstream = sample(pixels, moved, grid.shape[1:-1]) if wanted[0] else None
        of_input, along = sample_backward(upstream, pixels, moved, 0, wanted[1], wanted[2])
        of_grid = points_gradient(along[::-1], widened(grid)) if along else None
        terms.append((of_upstream, of_input, of_grid))
    triples = zip(zip(*terms, strict=True), (upstream, input, grid), wanted, strict=True)
    return tuple(
        reduce(torch.add, parts).to(tensor.dtype) if is_wanted else None
        for parts, tensor, is_wanted in triples
    )
