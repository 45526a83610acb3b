from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ._precision import widened
from ._sampling import Fill, in_dim_order, pixel_axes, sample, sample_backward


def _own_positions(size: Sequence[int], indexing: str, like: Tensor) -> list[Tensor]:
    """The components of each output pixel's own position, as (1, 1, points)."""
    ranges = [torch.arange(length, dtype=like.dtype, device=like.device) for length in size]
    along = [axis.flatten()[None, None] for axis in torch.meshgrid(ranges, indexing="ij")]
    return in_dim_order(along, indexing)


def _rows(matrix: Tensor, size: Sequence[int], indexing: str) -> Tensor:
    """`matrix @ [p, 1]`, as (N, rows, points). A matmul could be cast down by autocast."""
    *columns, total = matrix.reshape(-1, *matrix.shape[-2:], 1).unbind(2)
    for column, own in zip(columns, _own_positions(size, indexing, matrix), strict=True):
        total = total + column * own
    return total


def _divided(dividend: Tensor, divisor: Tensor) -> Tensor:
    """A quotient whose derivative is 0, and not NaN, wherever it is not finite."""
    quotient = dividend.detach() / divisor.detach()
    finite = quotient.isfinite()
    return (dividend.where(finite, 0) / divisor.where(finite, 1)).where(finite, quotient)


def _precise(matrix: Tensor, input: Tensor) -> Tensor:
    return matrix.double() if input.dtype == torch.float64 else widened(matrix)


def warp_positions(
    input: Tensor, flow: Tensor | None, matrix: Tensor | None, size: Sequence[int], indexing: str
) -> Tensor:
    """Where each output pixel reads, as (N, d, points)."""
    like = widened(input.new_zeros(()))
    if matrix is None:
        positions = torch.cat(_own_positions(size, indexing, like), 1)
    else:
        positions = _rows(_precise(matrix, input), size, indexing)
        if positions.shape[1] > len(size):
            positions = _divided(positions[:, :-1], positions[:, -1:])
    if flow is not None:
        positions = positions + flow.flatten(2)
    return positions.to(like.dtype)


def warp_size(input: Tensor, flow: Tensor | None, size: Sequence[int] | None) -> Sequence[int]:
    """The output's spatial size."""
    return (input if flow is None else flow).shape[2:] if size is None else size


def warp(
    input: Tensor,
    flow: Tensor | None = None,
    matrix: Tensor | None = None,
    *,
    size: Sequence[int] | None = None,
    mode: str = "bilinear",
    padding_mode: str = "constant",
    fill: Fill = 0,
    indexing: str = "xy",
) -> Tensor:
    """Samples output pixel p at `matrix @ [p, 1] + flow[p]`."""
    size = warp_size(input, flow, size)
    positions = warp_positions(input, flow, matrix, size, indexing).split(1, 1)
    axes = pixel_axes(in_dim_order(positions, indexing), input, mode, padding_mode)
    return sample(input, axes, size, fill)


def _matrix_gradient(
    of_positions: Tensor, matrix: Tensor, size: Sequence[int], indexing: str
) -> Tensor:
    of_rows = of_positions.to(matrix.dtype)
    if matrix.shape[-2] > len(size):
        rows = _rows(matrix, size, indexing)
        dividends, divisor = rows[:, :-1], rows[:, -1:]
        # Where a position is not finite its gradient is 0, and must stay 0 through the division.
        projected = _divided(dividends, divisor).nan_to_num(0, 0, 0)
        of_rows = of_rows / divisor.where(divisor.abs() > 0, 1)
        of_rows = torch.cat([of_rows, -(of_rows * projected).sum(1, keepdim=True)], 1)
    columns = [(of_rows * own).sum(2) for own in _own_positions(size, indexing, matrix)]
    return torch.stack([*columns, of_rows.sum(2)], 2).sum_to_size(matrix.shape)


def warp_backward(
    upstream: Tensor,
    input: Tensor,
    flow: Tensor | None,
    matrix: Tensor | None,
    mode: str,
    padding_mode: str,
    fill: Fill,
    indexing: str,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    """The gradients of `input`, `flow` and `matrix`."""
    size = upstream.shape[2:]
    positions = warp_positions(input, flow, matrix, size, indexing).split(1, 1)
    axes = pixel_axes(in_dim_order(positions, indexing), input, mode, padding_mode)
    of_input, along = sample_backward(upstream, input, axes, fill, wanted[0], any(wanted[1:]))
    if not along:
        return of_input, None, None
    of_positions = torch.cat(in_dim_order(along, indexing), 1)
    of_flow = of_matrix = None
    if flow is not None and wanted[1]:
        of_flow = of_positions.unflatten(2, size).sum_to_size(flow.shape)
        of_flow = of_flow.to(flow.dtype).contiguous()
    if matrix is not None and wanted[2]:
        of_matrix = _matrix_gradient(of_positions, _precise(matrix, input), size, indexing)
        of_matrix = of_matrix.to(matrix.dtype)
    return of_input, of_flow, of_matrix
