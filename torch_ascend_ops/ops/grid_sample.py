from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from .. import reference
from .._declaration import (
    FLOATS,
    Gradient,
    Gradients,
    MappedDims,
    Op,
    Sample,
    mapped_first,
    random_image,
)
from .._native import ops, tensor_calls
from .._registration import declare
from ..reference.grid_sample import grid_sample_backward, grid_sample_double_backward
from . import _sampling_onnx
from ._sampling import (
    autocast,
    gradient_by,
    sample_positions,
    vmap_as_batch,
    vmap_backward_as_batch,
)

_grid_sample: Callable[..., Tensor] = ops.grid_sample
_backward = ops._grid_sample_backward.default
_double_backward = ops._grid_sample_double_backward.default


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Samples images or volumes at the points of a grid, as `F.grid_sample` does.

    Args:
        input: (N, C, H, W) or (N, C, D, H, W): floats, integers or, with "nearest", labels.
        grid: (N, H_out, W_out, 2) or (N, D_out, H_out, W_out, 3): x, y and z, each running from -1
            to 1 across the input. It may be float32 beside a half or bfloat16 input, and any
            float beside integers.
        mode: "bilinear", "nearest" or "bicubic". In a volume they are trilinear and tricubic.
        padding_mode: what lies outside the input: "zeros", "border" or "reflection".
        align_corners: whether -1 and 1 are the centres of the corner pixels rather than their outer
            edges. None is False.

    Returns:
        A contiguous (N, C, H_out, W_out) or (N, C, D_out, H_out, W_out), in the dtype of `input`.

    Raises:
        ValueError: for an unknown `mode` or `padding_mode`.
        RuntimeError: for shapes, dtypes or devices that do not fit together.

    Example:
        >>> image = torch.tensor([[[[0.0, 10.0], [20.0, 30.0]]]])
        >>> grid_sample(image, torch.zeros(1, 1, 1, 2))
        tensor([[[[15.]]]])
    """
    aligned = align_corners is not None and bool(align_corners)
    if not torch.jit.is_scripting() and not is_dynamo_compiling():  # type: ignore[attr-defined]
        result: Tensor | None = tensor_calls.grid_sample(input, grid, mode, padding_mode, aligned)
        if result is not None:
            return result
    return _grid_sample(input, grid, mode, padding_mode, aligned)


def _vmap(count: int, dims: MappedDims, input: Tensor, grid: Tensor, *options: Any) -> Any:
    if dims[1] is None:  # one grid for all: more channels
        input = mapped_first(input, dims[0], count).transpose(0, 1)
        output = ops.grid_sample(input.flatten(1, 2), grid, *options)
        return output.unflatten(1, input.shape[1:3]), 1
    if dims[0] is None:  # one input for all: more points
        grid = grid.movedim(dims[1], 1)
        output = ops.grid_sample(input, grid.flatten(1, 2), *options)
        return output.unflatten(2, grid.shape[1:3]), 2
    return vmap_as_batch(ops.grid_sample, count, dims, input, grid, *options)


def _save_for_second(ctx: Any, upstream: Tensor, input: Tensor, grid: Tensor, *rest: Any) -> None:
    # In the order of torch's own node, which stands in when a checkpoint recomputes unpatched.
    ctx.save_for_backward(upstream, grid, input)
    ctx.set_materialize_grads(False)
    ctx.options = rest[:-1]


def _second_derivatives(ctx: Any, image: Tensor | None, direction: Tensor | None) -> Gradients:
    """`image` belongs to the input's gradient, and `direction` to the grid's."""
    upstream, grid, input = ctx.saved_tensors
    wanted = ctx.needs_input_grad[:3]
    of_upstream = of_input = of_grid = None
    if direction is not None:
        of_upstream, of_input, of_grid = _double_backward(
            direction, upstream, input, grid, *ctx.options, wanted
        )
    # sum(image * the input's gradient) = sum(upstream * grid_sample(image, grid))
    if image is not None and wanted[0]:
        term = ops.grid_sample(image, grid, *ctx.options)
        of_upstream = term if of_upstream is None else of_upstream + term
    if image is not None and wanted[2]:
        term = _backward(upstream, image, grid, *ctx.options, (False, True))[1]
        of_grid = term if of_grid is None else of_grid + term
    return of_upstream, of_input, of_grid


def _sample(rank: int, mode: str, padding_mode: str, align_corners: bool = False) -> Sample:
    def inputs(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        sizes, pixels = sample_positions(size, rank)
        extent = torch.tensor(sizes[::-1])
        grid = pixels * 2 / (extent - 1) - 1 if align_corners else (pixels * 2 + 1) / extent - 1
        return random_image(dtype, 2, 2, *sizes), grid

    options: Any = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    function = partial(grid_sample, **options)
    dtypes = (*FLOATS, torch.int32) if mode == "nearest" else FLOATS
    large, timed = (67, 513) if rank == 2 else (13, 65)
    sample = Sample(f"grid_sample {rank}-D {mode}", function, inputs, dtypes, large)
    return sample.timed_at(timed, partial(F.grid_sample, **options))


declare(
    Op(
        "grid_sample",
        reference=reference.grid_sample,
        gradient=gradient_by(_backward),
        vmap=_vmap,
        autocast=autocast,
        onnx=_sampling_onnx.grid_sample,
        samples=[
            _sample(2, "bilinear", "zeros"),
            _sample(2, "bicubic", "border"),
            _sample(3, "bilinear", "reflection", True),
            _sample(3, "nearest", "border"),
        ],
    )
)
declare(
    Op(
        "_grid_sample_backward",
        reference=grid_sample_backward,
        gradient=Gradient(_save_for_second, _second_derivatives),
        vmap=partial(vmap_backward_as_batch, _backward),
    )
)
declare(
    Op(
        "_grid_sample_double_backward",
        reference=grid_sample_double_backward,
        vmap=partial(vmap_backward_as_batch, _double_backward),
    )
)
