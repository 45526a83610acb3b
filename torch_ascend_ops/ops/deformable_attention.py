from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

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
from ..reference.deformable_attention import (
    Level,
    SpatialShapes,
    as_result,
    deformable_attention_backward,
    flat_deformable_attention,
    flat_shapes,
    levels_of,
    samples_of,
)
from ._sampling import vmap_as_batch, vmap_backward_as_batch

_attention: Callable[..., Tensor] = ops.deformable_attention
_attention_backward = ops._deformable_attention_backward.default


def deformable_attention(
    value: Tensor,
    spatial_shapes: SpatialShapes,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    num_points_list: Sequence[int] | None = None,
    method: str = "default",
) -> Tensor:
    """Multi-scale deformable attention: for each query and head, a weighted sum of samples.

    The samples are never stored, in either pass. `fuse_attention` makes a model call this.

    Args:
        value: (B, S, H, D): for H heads of D channels, the levels one after another, row by row.
        spatial_shapes: the (height, width) of each of the L levels. A tensor is read once, which
            waits for its device; a list does not.
        sampling_locations: (B, Q, H, L, P, 2), or (B, Q, H, all points, 2): x and y, each running
            from 0 to 1 across its level. They may be float32 beside a half or bfloat16 `value`.
        attention_weights: the same without the last dim. No softmax is applied.
        num_points_list: how many of all the points each level has; by default equal shares.
        method: "default" samples bilinearly at `x * width - 0.5`, with zeros outside. "discrete"
            reads pixel `trunc(x * width + 0.5)`, clamped to the level.

    Returns:
        (B, Q, H * D), in the dtype of `value`.

    Raises:
        RuntimeError: if the tensors' shapes, dtypes or devices do not fit each other or the levels.
        ValueError: for an unknown `method`, shapes that are not pairs, or a wrong count of points.

    Example:
        >>> value = torch.tensor([0.0, 10.0, 100.0]).view(1, 3, 1, 1)
        >>> centres, weights = torch.full((1, 1, 1, 2, 2), 0.5), torch.full((1, 1, 1, 2), 2.0)
        >>> deformable_attention(value, [(1, 2), (1, 1)], centres, weights)
        tensor([[[210.]]])
    """
    shapes = flat_shapes(spatial_shapes)
    return _attention(value, shapes, sampling_locations, attention_weights, num_points_list, method)


def _save(
    ctx: Any, value: Tensor, shapes: list[int], locations: Tensor, weights: Tensor, *options: Any
) -> None:
    ctx.save_for_backward(value, locations, weights)
    ctx.options = shapes, *options


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    wanted = [ctx.needs_input_grad[i] for i in (0, 2, 3)]
    of_value, *of_points = _attention_backward(upstream, *ctx.saved_tensors, *ctx.options, wanted)
    return of_value, None, *of_points


def _vmap(count: int, dims: MappedDims, value: Tensor, shapes: list[int], *rest: Any) -> Any:
    if dims[0] is not None:
        return vmap_as_batch(_attention, count, dims, value, shapes, *rest)
    # One value for all: more queries.
    locations, weights = (mapped_first(rest[i], dims[2 + i], count).transpose(0, 1) for i in (0, 1))
    output = _attention(value, shapes, locations.flatten(1, 2), weights.flatten(1, 2), *rest[2:])
    return output.unflatten(1, weights.shape[1:3]), 1


def _autocast(
    value: Tensor, shapes: list[int], locations: Tensor, weights: Tensor, *options: Any
) -> Sequence[Any]:
    """As `F.grid_sample`: float32 on the CPU, and the widest of the dtypes elsewhere."""
    if value.is_cpu or not value.dtype == locations.dtype == weights.dtype:
        value, locations, weights = map(autocast_to_float32, (value, locations, weights))
    return value, shapes, locations, weights, *options


def _by_grid_sample(
    value: Tensor,
    shapes: Sequence[int],
    locations: Tensor,
    weights: Tensor,
    counts: Sequence[int] | None,
    method: str,
) -> Tensor:
    """The formula as models write it."""

    def sampled(level: Level) -> Tensor:
        if method == "discrete":
            return samples_of(level, method)
        return F.grid_sample(level.image, 2 * level.locations - 1, align_corners=False)

    levels = list(levels_of(value, shapes, locations, weights, counts))
    samples = torch.cat([sampled(level) for level in levels], 3)
    return as_result((samples * torch.cat([level.weights for level in levels], 3)).sum(3), value)


def _sample(label: str, counts: list[int] | None, method: str) -> Sample:
    """Of two levels. `pyramid` has the smaller one's columns, and five times its rows."""

    def call(op: Callable[..., Tensor], pyramid: Tensor, *points: Tensor) -> Tensor:
        rows, columns = pyramid.shape[1] // 5, pyramid.shape[2]
        shapes = [2 * rows, 2 * columns, rows, columns]
        return op(pyramid.flatten(1, 2), shapes, *points, counts, method)

    def inputs(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        rows, heads = size - 2, min(size - 2, 8)
        shape = 1, rows * size + 1, heads, *([sum(counts)] if counts else [2, 4])
        # In halves of the larger level's pixels, and clear of both levels' centres and edges.
        extent = torch.tensor([4 * size, 4 * rows])
        halves = (torch.rand(*shape, 2) * (extent + 4) - 2).floor() + 0.2
        locations = (halves + 0.6 * torch.rand_like(halves)) / extent
        pyramid = random_image(dtype, 1, 5 * rows, size, heads, min(size, 32))
        return pyramid, locations, random_image(dtype if counts else torch.float32, *shape) / 8

    return Sample(label, partial(call, _attention), inputs, large=12).timed_at(
        65 if method == "default" else 0, partial(call, _by_grid_sample)
    )


declare(
    Op(
        "deformable_attention",
        reference=flat_deformable_attention,
        gradient=Gradient(_save, _backward),
        vmap=_vmap,
        autocast=_autocast,
        onnx=_by_grid_sample,
        samples=[
            _sample("deformable_attention", None, "default"),
            _sample("deformable_attention discrete", [1, 6], "discrete"),
        ],
    )
)
declare(
    Op(
        "_deformable_attention_backward",
        reference=deformable_attention_backward,
        vmap=partial(vmap_backward_as_batch, _attention_backward),
    )
)
