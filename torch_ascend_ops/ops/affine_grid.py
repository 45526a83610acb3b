from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import reference
from .._declaration import (
    Gradient,
    Gradients,
    MappedDims,
    Op,
    Sample,
    autocast_to_float32,
    random_image,
)
from .._native import ops
from .._registration import declare
from ..reference.affine_grid import affine_grid_backward
from ._sampling import vmap_as_batch

_affine_grid: Callable[..., Tensor] = ops.affine_grid
_affine_grid_backward = ops._affine_grid_backward.default


def affine_grid(theta: Tensor, size: list[int], align_corners: bool | None = None) -> Tensor:
    """Makes the grid that `grid_sample` needs for affine maps, as `F.affine_grid` does.

    `warp` applies a matrix without storing a grid.

    Args:
        theta: (N, 2, 3) or (N, 3, 4), in the grid's coordinates, which run from -1 to 1.
        size: that of the images to be made: (N, C, H, W) or (N, C, D, H, W).
        align_corners: as in `grid_sample`.

    Returns:
        (N, H, W, 2) or (N, D, H, W, 3), in the dtype of `theta`. Its last bits may differ from
        torch's, and with them the ties of nearest sampling.

    Raises:
        ValueError: if `theta` and `size` do not fit together.
        RuntimeError: if `theta` holds no floats, a size is negative, or the batch sizes differ.

    Example:
        >>> affine_grid(torch.eye(2, 3)[None], [1, 1, 1, 2])
        tensor([[[[-0.5000,  0.0000],
                  [ 0.5000,  0.0000]]]])
    """
    return _affine_grid(theta, size, align_corners is not None and bool(align_corners))


def _save(ctx: Any, theta: Tensor, size: list[int], align_corners: bool) -> None:
    ctx.align_corners = align_corners


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    return (_affine_grid_backward(upstream, ctx.align_corners),)


def _vmap(count: int, dims: MappedDims, theta: Tensor, size: list[int], align_corners: bool) -> Any:
    merged_size = [count * size[0], *size[1:]]
    return vmap_as_batch(_affine_grid, count, dims, theta, merged_size, align_corners)


def _grid_for(theta: Tensor, function: Callable[..., Tensor] = affine_grid) -> Tensor:
    return function(theta, [theta.shape[0], 1, 7, 9], False)


def _thetas(size: int, dtype: torch.dtype) -> tuple[Tensor]:
    return (random_image(dtype, size, 2, 3) / 3,)


declare(
    Op(
        "affine_grid",
        reference=reference.affine_grid,
        gradient=Gradient(_save, _backward),
        vmap=_vmap,
        # A half grid would be off by whole pixels in a large image.
        autocast=lambda theta, *options: (autocast_to_float32(theta), *options),
        onnx=reference.affine_grid,
        samples=[
            Sample("affine_grid", _grid_for, _thetas).timed_at(
                8192, partial(_grid_for, function=F.affine_grid)
            )
        ],
    )
)
declare(
    Op(
        "_affine_grid_backward",
        reference=affine_grid_backward,
        vmap=partial(vmap_as_batch, _affine_grid_backward),
    )
)
