from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._precision import widened
from ._sampling import Axes, components_of, pixel_axes, points_gradient, sample, sample_backward

SpatialShapes = Tensor | Sequence[Sequence[int]]


def flat_shapes(spatial_shapes: SpatialShapes) -> list[int]:
    """As the schemas take them: each level's height and width in turn."""
    # A trace follows the elements of a tensor, but would keep numbers as constants.
    is_tracing = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]

    def read(sizes: Any) -> Any:
        return sizes.tolist() if isinstance(sizes, Tensor) and not is_tracing else sizes

    pairs = [read(pair) for pair in read(spatial_shapes)]
    if not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in pairs):
        raise ValueError(
            "deformable_attention: spatial_shapes must be pairs of height and width, "
            f"but got {pairs}"
        )
    return [read(size) for pair in pairs for size in pair]


class Level(NamedTuple):
    """One level's part of the arguments, with the batch and the heads in one dim."""

    image: Tensor  # (B * H, D, height, width)
    locations: Tensor  # (B * H, Q, points, 2)
    weights: Tensor  # (B * H, 1, Q, points)


def levels_of(
    value: Tensor,
    shapes: Sequence[int],
    locations: Tensor,
    weights: Tensor,
    counts: Sequence[int] | None,
) -> Iterator[Level]:
    """In the dtype that they are computed in."""
    pixels = widened(value).permute(0, 2, 3, 1).flatten(0, 1)
    locations = widened(locations).flatten(3, -2).transpose(1, 2).flatten(0, 1)
    weights = widened(weights).flatten(3).transpose(1, 2).flatten(0, 1).unsqueeze(1)
    pixel, point, levels = 0, 0, len(shapes) // 2
    for level in range(levels):
        height, width = shapes[2 * level : 2 * level + 2]
        count = weights.shape[3] // levels if counts is None else counts[level]
        image = pixels.narrow(2, pixel, height * width).reshape(*pixels.shape[:2], height, width)
        yield Level(image, locations.narrow(2, point, count), weights.narrow(3, point, count))
        pixel, point = pixel + height * width, point + count


def _axes(level: Level, method: str) -> Axes:
    pairs = zip(components_of(level.locations)[::-1], level.image.shape[2:], strict=True)
    scaled = [location * size for location, size in pairs]
    if method == "discrete":
        return pixel_axes([(x + 0.5).floor() for x in scaled], level.image, "nearest", "border")
    return pixel_axes([x - 0.5 for x in scaled], level.image, "bilinear", "constant")


def samples_of(level: Level, method: str) -> Tensor:
    """(B * H, D, Q, points)."""
    return sample(level.image, _axes(level, method), level.locations.shape[1:3])


def as_result(total: Tensor, value: Tensor) -> Tensor:
    """From (B * H, D, Q) to (B, Q, H * D)."""
    batch, _, heads, channels = value.shape
    by_query = total.reshape(batch, heads * channels, total.shape[2]).transpose(1, 2)
    return by_query.to(value.dtype).contiguous()


def flat_deformable_attention(
    value: Tensor,
    shapes: Sequence[int],
    locations: Tensor,
    weights: Tensor,
    counts: Sequence[int] | None,
    method: str,
) -> Tensor:
    """Takes the schema's arguments."""
    batch, _, heads, channels = value.shape
    total = widened(value.new_zeros(batch * heads, channels, locations.shape[1]))
    for level in levels_of(value, shapes, locations, weights, counts):
        total = total + (samples_of(level, method) * level.weights).sum(3)
    return as_result(total, value)


def deformable_attention(
    value: Tensor,
    spatial_shapes: SpatialShapes,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    num_points_list: Sequence[int] | None = None,
    method: str = "default",
) -> Tensor:
    """Samples each level at its points, and sums the samples times their weights."""
    shapes = flat_shapes(spatial_shapes)
    return flat_deformable_attention(
        value, shapes, sampling_locations, attention_weights, num_points_list, method
    )


def deformable_attention_backward(
    upstream: Tensor,
    value: Tensor,
    locations: Tensor,
    weights: Tensor,
    shapes: Sequence[int],
    counts: Sequence[int] | None,
    method: str,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    """The gradients of `value`, `locations` and `weights`."""
    batch, _, heads, channels = value.shape
    upstream = widened(upstream).transpose(1, 2)
    upstream = upstream.reshape(batch * heads, channels, locations.shape[1], 1)
    # Each is a list of the levels' parts: (B * H, S, D), (B * H, Q, P, 2) and (B * H, Q, P).
    of_value, of_locations, of_weights = [], [], []
    for level in levels_of(value, shapes, locations, weights, counts):
        of_image, along = sample_backward(
            upstream * level.weights, level.image, _axes(level, method), 0, *wanted[:2]
        )
        if of_image is not None:
            of_value.append(of_image.flatten(2).transpose(1, 2))
        if along:
            scaled = [x * size for x, size in zip(along, level.image.shape[2:], strict=True)]
            of_locations.append(points_gradient(scaled[::-1], level.locations))
        if wanted[2]:
            of_weights.append((samples_of(level, method) * upstream).sum(1))

    def joined(parts: list[Tensor], dim: int, like: Tensor) -> Tensor | None:
        if not parts:
            return None
        gradient: Tensor = torch.cat(parts, dim).unflatten(0, (batch, heads)).transpose(1, 2)
        return gradient.reshape(like.shape).to(like.dtype).contiguous()

    return (
        joined(of_value, 1, value),
        joined(of_locations, 2, locations),
        joined(of_weights, 2, weights),
    )
