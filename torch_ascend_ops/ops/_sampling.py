"""What the declarations of grid_sample, remap and warp share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._declaration import (
    FLOATS,
    Gradient,
    Gradients,
    MappedDims,
    autocast_to_float32,
    mapped_first,
)

IMAGE_DTYPES = (*FLOATS, torch.uint8)


def gradient_by(backward_op: Callable[..., Gradients], option_count: int | None = None) -> Gradient:
    """For an op that takes an input, points and options. Its backward op takes `option_count`."""

    def save(ctx: Any, input: Tensor, points: Tensor, *options: Any) -> None:
        ctx.save_for_backward(input, points)
        ctx.options = options[:option_count]

    def backward(ctx: Any, upstream: Tensor) -> Gradients:
        return backward_op(upstream, *ctx.saved_tensors, *ctx.options, ctx.needs_input_grad[:2])

    return Gradient(save, backward)


def autocast(input: Tensor, points: Tensor | None, *options: Any) -> Sequence[Any]:
    """As `F.grid_sample`: float32 on the CPU, and the wider of the two dtypes elsewhere."""
    if input.is_cpu or (points is not None and input.dtype != points.dtype):
        input = autocast_to_float32(input)
        points = None if points is None else autocast_to_float32(points)
    return input, points, *options


def _in_one_batch(count: int, dims: MappedDims, args: Sequence[Any]) -> tuple[list[Any], int]:
    """The arguments, with the mapped dim merged into the batch, and the size of the latter."""
    batch = mapped_first(args[0], dims[0], count).shape[1]

    def merged(tensor: Tensor, dim: int | None) -> Tensor:
        tensor = mapped_first(tensor, dim, count)
        if tensor.dim() == 3:  # a matrix that has no batch
            tensor = tensor.unsqueeze(1)
        return tensor.expand(count, batch, *tensor.shape[2:]).flatten(0, 1)

    pairs = zip(args, dims, strict=True)
    return [merged(arg, dim) if isinstance(arg, Tensor) else arg for arg, dim in pairs], batch


def vmap_as_batch(op: Callable[..., Tensor], count: int, dims: MappedDims, *args: Any) -> Any:
    """The vmap rule of an op whose result and tensors all start with the batch."""
    merged, batch = _in_one_batch(count, dims, args)
    return op(*merged).unflatten(0, (count, batch)), 0


def vmap_backward_as_batch(
    op: Callable[..., Gradients], count: int, dims: MappedDims, *args: Any
) -> Any:
    """The same for a backward op, which returns the gradients of the tensors after `upstream`."""
    merged, batch = _in_one_batch(count, dims, args)

    def split(gradient: Tensor, tensor: Tensor, dim: int | None) -> Tensor:
        shape = mapped_first(tensor, dim, count).shape
        gradient = gradient.unflatten(0, (count, batch))
        if gradient.shape == shape:
            return gradient
        return gradient.sum(1).view(shape)  # the batch shares this tensor

    triples = zip(op(*merged), args[1:], dims[1:], strict=False)
    gradients = tuple(None if x is None else split(x, tensor, dim) for x, tensor, dim in triples)
    return gradients, tuple(None if x is None else 0 for x in gradients)


def sample_positions(size: int, rank: int) -> tuple[list[int], Tensor]:
    """For a sample: an image's size, and positions in it as a batch of two, x first.

    One set is smooth and one is random. All keep clear of the pixels' centres and edges.
    """
    size -= 1
    sizes = [size + axis for axis in range(rank)]
    axes = torch.meshgrid([torch.linspace(-0.9, n - 0.1, size) for n in sizes], indexing="ij")
    scattered = torch.rand(*[size] * rank, rank) * (torch.tensor(sizes[::-1]) + 1) - 1
    pixels = torch.stack([torch.stack(axes[::-1], -1), scattered])
    return sizes, ((pixels * 2).floor() + 0.2 + 0.6 * torch.rand_like(pixels)) / 2
