"""The sampler's ops for export to ONNX: around GridSample, or as the reference's gathers."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import reference
from ..reference._precision import widened
from ..reference._sampling import Fill, fill_pixel, fill_values, in_dim_order, made_finite, stored
from ..reference.warp import warp_positions, warp_size

# How far beyond the image a cubic's taps reach from a point that lies within a pixel of it.
_REACH = 2


def _needs_gathers(input: Tensor, mode: str) -> bool:
    """torch exports no tricubic, and float32 cannot carry wide labels."""
    wide_labels = not input.is_floating_point() and input.element_size() > 2
    return wide_labels or (mode == "bicubic" and input.dim() == 5)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    """GridSample itself, so the runtime decides what a non-finite coordinate reads."""
    if _needs_gathers(input, mode):
        return reference.grid_sample(input, grid, mode, padding_mode, align_corners)
    pixels = widened(input)
    total = F.grid_sample(pixels, grid.to(pixels.dtype), mode, padding_mode, align_corners)
    return stored(total, input.dtype)


def _as_tensor(size: int, like: Tensor) -> Tensor:
    """A size in the one form on which both exporters do all arithmetic, also if it is dynamic."""
    return like.new_zeros(()) + size


def _framed_with_fill(input: Tensor, fill: Fill) -> Tensor:
    pixels, rank = widened(input), input.dim() - 2
    inside = F.pad(torch.ones_like(pixels[:1, :1]), [_REACH] * 2 * rank) > 0
    outside = fill_pixel(fill, input, pixels.dtype).view(-1, *[1] * rank)
    return F.pad(pixels, [_REACH] * 2 * rank).where(inside, outside)


def _framed_by_wrapping(input: Tensor) -> Tensor:
    pixels = widened(input)
    for dim, size in enumerate(input.shape[2:], 2):
        around = torch.arange(-_REACH, size + _REACH, device=input.device)
        pixels = pixels.index_select(dim, around % _as_tensor(size, around))
    return pixels


def remap(
    input: Tensor, positions: Tensor, mode: str, padding_mode: str, fill: Fill, indexing: str
) -> Tensor:
    """GridSample has no fill and does not wrap, so for those the image gets a frame."""
    if _needs_gathers(input, mode):
        return reference.remap(
            input, positions, mode=mode, padding_mode=padding_mode, fill=fill, indexing=indexing
        )
    padding = "constant" if padding_mode == "zeros" else padding_mode
    if padding == "wrap":
        pixels, frame, theirs = _framed_by_wrapping(input), _REACH, "border"
    elif padding == "constant" and any(fill_values(fill)):
        pixels, frame, theirs = _framed_with_fill(input, fill), _REACH, "border"
    else:
        pixels, frame = widened(input), 0
        theirs = {"constant": "zeros", "border": "border"}.get(padding, "reflection")

    aligned, coordinates = padding == "reflection", []
    components = in_dim_order(positions.to(pixels.dtype).unbind(-1), indexing)
    for position, length in zip(components, input.shape[2:], strict=True):
        size = _as_tensor(length, position)
        position = made_finite(position, padding)[0]
        if mode == "nearest":  # now, since normalising would move a tie
            position = position.round()
        if padding == "wrap":
            position = position % size
        elif padding in ("constant", "border"):  # or the runtime's integers could overflow
            position = position.clamp(min=-_REACH - 1).minimum(size + _REACH)
        if aligned:
            coordinates.append(2 * position / (size - 1).clamp(min=1) - 1)
        else:
            coordinates.append((2 * (position + frame) + 1) / (size + 2 * frame) - 1)
    grid = torch.stack(coordinates[::-1], -1).expand(input.shape[0], *positions.shape[1:])
    return stored(F.grid_sample(pixels, grid, mode, theirs, aligned), input.dtype)


def warp(
    input: Tensor,
    flow: Tensor | None,
    matrix: Tensor | None,
    size: Sequence[int] | None,
    mode: str,
    padding_mode: str,
    fill: Fill,
    indexing: str,
) -> Tensor:
    """Stores the positions, and remaps."""
    size = warp_size(input, flow, size)
    positions = warp_positions(input, flow, matrix, size, indexing).transpose(1, 2)
    positions = positions.reshape(-1, *size, len(size))
    return remap(input, positions, mode, padding_mode, fill, indexing)
