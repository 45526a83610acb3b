"""How `torch.vmap` maps each op: by folding the mapped dim into the op's own, where it has one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._native import check_arguments, library, ops, with_defaults
from .reference.background_replace import broadcastable_mask

MappedDims = Sequence[int | None]


def _mapped_first(tensor: Tensor, dim: int | None, count: int) -> Tensor:
    return tensor.expand(count, *tensor.shape) if dim is None else tensor.movedim(dim, 0)


def _grid_sample(count: int, dims: MappedDims, input: Tensor, grid: Tensor, *options: Any) -> Any:
    if dims[1] is None:  # one grid for all: more channels
        input = _mapped_first(input, dims[0], count).transpose(0, 1)
        output = ops.grid_sample(input.flatten(1, 2), grid, *options)
        return output.unflatten(1, input.shape[1:3]), 1
    if dims[0] is None:  # one input for all: more points
        grid = grid.movedim(dims[1], 1)
        output = ops.grid_sample(input, grid.flatten(1, 2), *options)
        return output.unflatten(2, grid.shape[1:3]), 2
    input, grid = input.movedim(dims[0], 0), grid.movedim(dims[1], 0)
    output = ops.grid_sample(input.flatten(0, 1), grid.flatten(0, 1), *options)
    return output.unflatten(0, input.shape[:2]), 0


def _elementwise(op: Any) -> Callable[..., Any]:
    def rule(count: int, dims: MappedDims, *args: Any) -> Any:
        result = op(*args)
        return result, None if result is None else dims[0]

    return rule


def _rotate(count: int, dims: MappedDims, input: Tensor, angle: int, plane: list[int]) -> Any:
    shifted = [dim + 1 if dim >= 0 else dim for dim in plane]
    return ops.rotate(_mapped_first(input, dims[0], count), angle, shifted), 0


def _into(functional: Callable[..., Any]) -> Callable[..., Any]:
    def rule(count: int, dims: MappedDims, src: Tensor, *args: Any) -> Any:
        *options, dst = args
        if dims[-1] is None:
            raise RuntimeError("vmap: dst must be mapped when the input is")
        result, _ = functional(count, [0], _mapped_first(src, dims[0], count), *options)
        dst.movedim(dims[-1], 0).copy_(result)
        return None, None

    return rule


def _background_replace(count: int, dims: MappedDims, *tensors: Tensor) -> Any:
    background, source, mask = (
        _mapped_first(tensor, dim, count) for tensor, dim in zip(tensors, dims, strict=True)
    )

    def aligned(tensor: Tensor) -> Tensor:
        return tensor[(slice(None), *[None] * (source.dim() - tensor.dim()))]

    mask = broadcastable_mask(mask, source.shape)
    return ops.background_replace(aligned(background), source, aligned(mask)), 0


def _one_by_one(op: Any) -> Callable[..., Any]:
    def rule(count: int, dims: MappedDims, *args: Any) -> Any:
        def sample(index: int) -> list[Any]:
            mapped = {i: dim for i, dim in enumerate(dims) if isinstance(dim, int)}
            return [a.select(mapped[i], index) if i in mapped else a for i, a in enumerate(args)]

        results = [op(*sample(index)) for index in range(count)]
        if isinstance(results[0], Tensor):
            return torch.stack(results), 0
        return tuple(map(torch.stack, zip(*results, strict=True))), (0,) * len(results[0])

    return rule


def _register(name: str, rule: Callable[..., Any]) -> None:
    op = getattr(ops, name).default

    def checked(info: Any, dims: MappedDims, *args: Any) -> Any:
        check_arguments(op, args, dims)  # on the shapes that the caller sees, which folding hides
        return rule(info.batch_size, dims, *args)

    torch.library.register_vmap(op, with_defaults(name, checked, skip=2), lib=library)


_register("grid_sample", _grid_sample)
_register("rotate", _rotate)
_register("rotate_into", _into(_rotate))
_register("background_replace", _background_replace)
_register("threshold_cv_into", _into(_elementwise(ops.threshold_cv)))
for _name in ("threshold", "threshold_", "threshold_cv"):
    _register(_name, _elementwise(getattr(ops, _name)))
for _name in ("threshold_level", "roiaware_pool3d", "roiaware_pool3d_with_indices"):
    _register(_name, _one_by_one(getattr(ops, _name)))
