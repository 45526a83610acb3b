from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from ._precision import widened
from ._sampling import (
    Axes,
    Fill,
    components_of,
    in_dim_order,
    pixel_axes,
    points_gradient,
    sample,
    sample_backward,
)


def _axes(input: Tensor, positions: Tensor, mode: str, padding_mode: str, indexing: str) -> Axes:
    if input.is_floating_point():
        positions = positions.to(widened(input.new_empty(0)).dtype)
    return pixel_axes(in_dim_order(components_of(positions), indexing), input, mode, padding_mode)


def remap(
    input: Tensor,
    positions: Tensor,
    *,
    mode: str = "bilinear",
    padding_mode: str = "constant",
    fill: Fill = 0,
    indexing: str = "xy",
) -> Tensor:
    """Samples at positions in pixels."""
    axes = _axes(input, positions, mode, padding_mode, indexing)
    return sample(input, axes, positions.shape[1:-1], fill)


def remap_backward(
    upstream: Tensor,
    input: Tensor,
    positions: Tensor,
    mode: str,
    padding_mode: str,
    fill: Fill,
    indexing: str,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of `input` and `positions`."""
    axes = _axes(input, positions, mode, padding_mode, indexing)
    of_input, along = sample_backward(upstream, input, axes, fill, *wanted)
    return of_input, points_gradient(in_dim_order(along, indexing), positions) if along else None
