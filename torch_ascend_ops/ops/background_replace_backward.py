"""The gradients of `background_replace`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._declaration import Gradient, Gradients, MappedDims, Op, mapped_first
from .._native import ops
from .._registration import declare
from ..reference.background_replace import background_replace_backward, broadcastable_mask

_background_replace_backward = ops._background_replace_backward.default


def _memory_order(tensor: Tensor) -> list[int]:
    dims = range(tensor.dim())
    if tensor.is_contiguous() or any(stride == 0 for stride in tensor.stride()):
        return list(dims)
    return sorted(dims, key=tensor.stride, reverse=True)


def _save(ctx: Any, background: Tensor, source: Tensor, mask: Tensor) -> None:
    images = (background, source) if ctx.needs_input_grad[2] else (None, None)
    ctx.save_for_backward(*images, mask)
    # Autograd would copy a gradient that is not laid out as its leaf is.
    ctx.layout = background.shape, _memory_order(source)


def _backward(ctx: Any, grad: Tensor) -> Gradients:
    background, source, mask = ctx.saved_tensors
    wanted = ctx.needs_input_grad[:3]
    weights = broadcastable_mask(mask, grad.shape)
    background_grad, source_grad, mask_grad = _background_replace_backward(
        grad, background, source, weights, *ctx.layout, wanted
    )
    return (
        background_grad if wanted[0] else None,
        source_grad if wanted[1] else None,
        mask_grad.reshape(mask.shape) if wanted[2] else None,
    )


BACKGROUND_REPLACE_GRADIENT = Gradient(_save, _backward)


def _vmap(count: int, dims: MappedDims, *args: Any) -> Any:
    *tensors, background_shape, dim_order, wanted = args
    batches = [
        None if tensor is None else mapped_first(tensor, dim, count)
        for tensor, dim in zip(tensors, dims, strict=False)
    ]

    def aligned(shape: Sequence[int]) -> list[int]:
        return [count, *[1] * (len(dim_order) - len(shape)), *shape]

    gradients = _background_replace_backward(
        *(None if batch is None else batch.reshape(aligned(batch.shape[1:])) for batch in batches),
        aligned(background_shape),
        [0, *(dim + 1 for dim in dim_order)],
        wanted,
    )
    grad, _, _, mask = (() if batch is None else batch.shape for batch in batches)
    shapes = (count, *background_shape), grad, mask
    results = zip(gradients, shapes, wanted, strict=True)
    return (
        tuple(result.reshape(shape) if needed else result for result, shape, needed in results),
        tuple(0 if needed else None for needed in wanted),
    )


declare(Op("_background_replace_backward", reference=background_replace_backward, vmap=_vmap))
