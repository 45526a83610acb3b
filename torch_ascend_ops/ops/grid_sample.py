from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import reference
from .._declaration import (
    Gradient,
    Gradients,
    MappedDims,
    Op,
    Sample,
    autocast_to_float32,
    mapped_first,
    random_image,
)
from .._native import ops
from .._registration import declare
from ..reference._precision import widened
from ..reference.grid_sample import finite_grid, is_tame, zero_lost_points

# Numbered as aten::grid_sampler takes them.
INTERPOLATIONS = {"bilinear": 0, "nearest": 1, "bicubic": 2}
PADDINGS = {"zeros": 0, "border": 1, "reflection": 2}

_grid_sample: Callable[..., Tensor] = ops.grid_sample


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Samples images or volumes at the points of a grid, as `F.grid_sample` does.

    Args:
        input: (N, C, H, W) or (N, C, D, H, W).
        grid: (N, H_out, W_out, 2) or (N, D_out, H_out, W_out, 3): x, y and z, each running from -1
            to 1 across the input. It may be float32 beside a half or bfloat16 input.
        mode: "bilinear", "nearest" or, for images, "bicubic".
        padding_mode: what lies outside the input: "zeros", "border" or "reflection".
        align_corners: whether -1 and 1 are the centres of the corner pixels rather than their outer
            edges. None is False.

    Example:
        >>> image = torch.tensor([[[[0.0, 10.0], [20.0, 30.0]]]])
        >>> grid_sample(image, torch.zeros(1, 1, 1, 2))
        tensor([[[[15.]]]])
    """
    return _grid_sample(
        input, grid, mode, padding_mode, align_corners is not None and bool(align_corners)
    )


def _fallback(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    if mode != "bicubic":
        return reference.grid_sample(input, grid, mode, padding_mode, align_corners)
    # In float32, since torch's half kernel loses the coordinates of all but small images.
    options = INTERPOLATIONS[mode], PADDINGS[padding_mode], align_corners
    if is_tame(grid):
        return torch.grid_sampler_2d(widened(input), widened(grid), *options).to(input.dtype)
    finite = finite_grid(widened(grid), padding_mode)
    output = torch.grid_sampler_2d(widened(input), finite, *options)
    return (zero_lost_points(output, grid) if padding_mode == "zeros" else output).to(input.dtype)


def _save(ctx: Any, input: Tensor, grid: Tensor, *options: Any) -> None:
    ctx.save_for_backward(grid, input)
    ctx.options = options


def _backward(ctx: Any, grad: Tensor) -> Gradients:
    grid, input = ctx.saved_tensors
    mode, padding_mode, align_corners = ctx.options
    wanted = ctx.needs_input_grad[:2]
    tame = is_tame(grid)
    if not tame and padding_mode == "zeros" and align_corners and 1 in input.shape[2:]:
        grad = zero_lost_points(grad, grid)
    # aten's kernel can crash the process on a non-finite coordinate, and is wrong in half.
    aten = torch.ops.aten
    backward = aten.grid_sampler_2d_backward if input.dim() == 4 else aten.grid_sampler_3d_backward
    input_grad, grid_grad = backward(
        widened(grad),
        widened(input),
        widened(grid) if tame else finite_grid(widened(grid), padding_mode),
        INTERPOLATIONS[mode],
        PADDINGS[padding_mode],
        align_corners,
        wanted,
    )
    if wanted[1] and not tame and mode == "bicubic":  # other modes are flat there anyway
        grid_grad = grid_grad.where(grid.isfinite(), 0)
    return (
        input_grad.to(input.dtype) if wanted[0] else None,
        grid_grad.to(grid.dtype) if wanted[1] else None,
    )


def _vmap(count: int, dims: MappedDims, input: Tensor, grid: Tensor, *options: Any) -> Any:
    if dims[1] is None:  # one grid for all: more channels
        input = mapped_first(input, dims[0], count).transpose(0, 1)
        output = ops.grid_sample(input.flatten(1, 2), grid, *options)
        return output.unflatten(1, input.shape[1:3]), 1
    if dims[0] is None:  # one input for all: more points
        grid = grid.movedim(dims[1], 1)
        output = ops.grid_sample(input, grid.flatten(1, 2), *options)
        return output.unflatten(2, grid.shape[1:3]), 2
    input, grid = input.movedim(dims[0], 0), grid.movedim(dims[1], 0)
    output = ops.grid_sample(input.flatten(0, 1), grid.flatten(0, 1), *options)
    return output.unflatten(0, input.shape[:2]), 0


def _autocast(input: Tensor, grid: Tensor, *options: Any) -> Sequence[Any]:
    # As F.grid_sample: float32 on the CPU, and the wider of the two dtypes elsewhere.
    if input.is_cpu or input.dtype != grid.dtype:
        input, grid = autocast_to_float32(input), autocast_to_float32(grid)
    return input, grid, *options


def _sample(rank: int, mode: str, padding_mode: str, align_corners: bool = False) -> Sample:
    def inputs(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """One smooth grid and one random, whose points keep clear of pixels' centres and edges."""
        size -= 1
        sizes = [size + axis for axis in range(rank)]
        axes = torch.meshgrid([torch.linspace(-0.9, n - 0.1, size) for n in sizes], indexing="ij")
        extent = torch.tensor(sizes[::-1])
        scattered = torch.rand(*[size] * rank, rank) * (extent + 1) - 1
        pixels = torch.stack([torch.stack(axes[::-1], -1), scattered])
        pixels = ((pixels * 2).floor() + 0.2 + 0.6 * torch.rand_like(pixels)) / 2
        grid = pixels * 2 / (extent - 1) - 1 if align_corners else (pixels * 2 + 1) / extent - 1
        return random_image(dtype, 2, 2, *sizes), grid

    options: Any = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    label = f"grid_sample {rank}-D {mode}"
    return Sample(label, partial(grid_sample, **options), inputs, large=67 if rank == 2 else 13)


declare(
    Op(
        "grid_sample",
        reference=reference.grid_sample,
        fallback=_fallback,
        gradient=Gradient(_save, _backward),
        vmap=_vmap,
        autocast=_autocast,
        samples=[
            _sample(2, "bilinear", "zeros"),
            _sample(2, "bicubic", "border"),
            _sample(3, "bilinear", "reflection", True),
            _sample(3, "nearest", "border"),
        ],
    )
)
