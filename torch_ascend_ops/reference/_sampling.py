"""The sampler behind grid_sample, remap and warp, in parts that combine.

An op says where to read, as positions in pixels. `axis_taps` pads and filters them, one axis at a
time. `sample` and `sample_backward` then visit every corner: a choice of one tap on each axis.

Everything is written so that torch can differentiate it, and gets the kernels' derivative.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ._precision import widened

Fill = float | Sequence[float]

# Outside any image, and still within int64.
FAR = 1e15
_CUBIC_SHARPNESS = -0.75
# torch cannot gather these dtypes, but moving their bits needs no sign.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


class Tap(NamedTuple):
    """One of the pixels that each point reads along one axis. All are (N, 1, points)."""

    pixel: Tensor  # always in the image
    inside: Tensor  # where False, the tap reads the fill instead
    weight: Tensor
    slope: Tensor  # of the weight, by the position


Axes = Sequence[Sequence[Tap]]  # in the order of the input's dims


# Where to read


def in_dim_order(components: Sequence[Tensor], indexing: str) -> list[Tensor]:
    """Orders a point's components as the input's dims are ordered, or back again."""
    return list(components) if indexing == "ij" else list(components)[::-1]


def components_of(points: Tensor) -> list[Tensor]:
    """Splits (N, *size, d) into d tensors of (N, 1, points)."""
    return list(widened(points).flatten(1, -2).unsqueeze(1).unbind(-1))


def points_gradient(components: Sequence[Tensor], points: Tensor) -> Tensor:
    """The reverse of `components_of`, summed over the batch if that shares the points."""
    stacked = torch.stack(list(components), -1)
    stacked = stacked.reshape(stacked.shape[0], *points.shape[1:])
    return stacked.sum_to_size(points.shape).to(points.dtype).contiguous()


# Padding


def made_finite(position: Tensor, padding: str, first: float = 0) -> tuple[Tensor, Tensor]:
    """Ordinary positions that read what wild ones should, and where nothing was replaced.

    `first` is what a NaN counts as, unless it reads the fill.
    """
    ordinary = position.abs() < FAR
    if padding == "constant":
        return position.where(ordinary, -FAR), ordinary
    if padding == "border":
        replacement = position.detach().nan_to_num(first).clamp(-FAR, FAR)
        return position.where(ordinary, replacement), ordinary
    return position.where(ordinary, first), ordinary


def _padded(pixel: Tensor, size: int, padding: str) -> tuple[Tensor, Tensor]:
    if padding == "wrap":
        pixel = pixel % size
    elif padding == "symmetric":
        pixel = pixel % (2 * size)
        pixel = torch.minimum(pixel, 2 * size - 1 - pixel)
    elif padding == "reflection" and size > 1:
        pixel = pixel % (2 * size - 2)
        pixel = torch.minimum(pixel, 2 * size - 2 - pixel)
    elif padding != "constant":
        pixel = pixel.clamp(0, size - 1)
    return pixel.clamp(0, size - 1), (pixel >= 0) & (pixel < size)


# Filter


def _cubic(fraction: Tensor) -> list[tuple[int, Tensor, Tensor]]:
    a = _CUBIC_SHARPNESS

    def near(t: Tensor) -> tuple[Tensor, Tensor]:  # for a pixel at a distance of t
        return ((a + 2) * t - (a + 3)) * t * t + 1, (3 * (a + 2) * t - 2 * (a + 3)) * t

    def far(t: Tensor) -> tuple[Tensor, Tensor]:  # at a distance of 1 + t
        return a * t * (t - 1) * (t - 1), a * (3 * t - 1) * (t - 1)

    (third, third_slope), (fourth, fourth_slope) = near(1 - fraction), far(1 - fraction)
    return [
        (-1, *far(fraction)),
        (0, *near(fraction)),
        (1, third, -third_slope),
        (2, fourth, -fourth_slope),
    ]


def axis_taps(position: Tensor, slope: Tensor, size: int, mode: str, padding: str) -> list[Tap]:
    """The padded taps around finite positions. `slope` is the positions' own, by the argument."""
    if mode == "nearest":
        # Rounding has a derivative of 0, which must not turn into a missing one.
        rounded = position.round()
        pixel, inside = _padded(rounded.long(), size, padding)
        return [Tap(pixel, inside, rounded * 0 + 1, torch.zeros_like(position))]
    left = position.detach().floor()
    fraction = position - left
    if mode == "bicubic":
        steps = [(step, weight, slope * by) for step, weight, by in _cubic(fraction)]
    else:
        steps = [(0, 1 - fraction, -slope), (1, fraction, slope)]
    return [Tap(*_padded(left.long() + step, size, padding), *rest) for step, *rest in steps]


def pixel_axes(positions: Sequence[Tensor], input: Tensor, mode: str, padding: str) -> Axes:
    """The taps of positions in pixels, which come in the order of the input's dims."""
    padding = "constant" if padding == "zeros" else padding
    axes = []
    for position, size in zip(positions, input.shape[2:], strict=True):
        finite, ordinary = made_finite(position, padding)
        axes.append(axis_taps(finite, ordinary.to(finite.dtype), size, mode, padding))
    return axes


# Pixel


def saturated(value: float, dtype: torch.dtype) -> int:
    """The nearest number that an integer dtype holds."""
    if dtype == torch.bool:
        return value != 0
    limits = torch.iinfo(dtype)
    return round(min(max(value, limits.min), limits.max))


def fill_numbers(fill: Fill) -> list[float]:
    """As a flat list, in which integers stay integers."""
    if isinstance(fill, (int, float)):
        return [fill]
    if isinstance(fill, (list, tuple)):
        return [value for part in fill for value in fill_numbers(part)]
    if isinstance(fill, Tensor) and fill.requires_grad:
        raise TypeError("fill must be a number or one for each channel, and cannot require grad")
    array: Any = (
        fill if isinstance(fill, (Tensor, np.ndarray, np.generic)) else torch.as_tensor(fill)
    )
    return fill_numbers(array.tolist())


def fill_values(fill: Fill) -> list[float]:
    """As the schemas take it."""
    return [float(number) for number in fill_numbers(fill)]


def fill_pixel(fill: Fill, input: Tensor, dtype: torch.dtype) -> Tensor:
    """The fill as (C or 1, 1). Beside integers it is rounded and saturated like any pixel."""
    values: Sequence[float] = fill_numbers(fill) or [0]
    if not input.is_floating_point():
        values = [saturated(value, input.dtype) for value in values]
    # The ONNX exporter loses what `torch.tensor` makes here, and the NPU cannot `cat` uint16.
    return torch.stack([torch.full((1,), x, dtype=dtype, device=input.device) for x in values])


def stored(total: Tensor, dtype: torch.dtype) -> Tensor:
    """Integers are rounded to nearest and saturated."""
    if not dtype.is_floating_point and dtype != torch.bool:
        total = total.round().clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    return total.to(dtype)


# Pass


def _corners(axes: Axes, input: Tensor) -> Iterator[tuple[Sequence[Tap], Tensor, Tensor]]:
    """Each corner's taps, its index (N, C, points) in the flat image, and whether it exists."""
    for taps in itertools.product(*axes):
        index, inside = taps[0].pixel, taps[0].inside
        for tap, size in zip(taps[1:], input.shape[3:], strict=True):
            index, inside = index * size + tap.pixel, inside & tap.inside
        yield taps, index.expand(input.shape[0], input.shape[1], -1), inside


def _product(factors: Sequence[Tensor]) -> Tensor:
    return reduce(torch.mul, factors)


def _touches_image(axes: Axes) -> Tensor:
    along = [reduce(torch.logical_or, [tap.inside for tap in taps]) for taps in axes]
    return reduce(torch.logical_and, along)


def _nearest_bits(input: Tensor, axes: Axes, fill: Fill) -> Tensor:
    ((_, index, inside),) = _corners(axes, input)
    pixels, outside = input.flatten(2), fill_pixel(fill, input, input.dtype)
    if input.dtype not in _SIGNED:
        return pixels.gather(2, index).where(inside, outside)
    signed = _SIGNED[input.dtype]
    moved = pixels.view(signed).gather(2, index).where(inside, outside.view(signed))
    return moved.view(input.dtype)


def sample(input: Tensor, axes: Axes, size: Sequence[int], fill: Fill = 0) -> Tensor:
    """Sums, over the corners around each point, the pixel times its weight along every axis."""
    shape = input.shape[0], input.shape[1], *size
    if len(axes[0]) == 1 and not input.is_floating_point():
        return _nearest_bits(input, axes, fill).reshape(shape).contiguous()
    pixels = widened(input).flatten(2)
    outside = fill_pixel(fill, input, pixels.dtype)
    is_finite = all(math.isfinite(value) for value in fill_values(fill))

    def term(taps: Sequence[Tap], index: Tensor, inside: Tensor) -> Tensor:
        weight = _product([tap.weight for tap in taps])
        # A fill of NaN must not mark the points that lie exactly on the image's last pixels.
        padding = outside if is_finite else outside.where((weight != 0) | outside.isfinite(), 0)
        return pixels.gather(2, index).where(inside, padding) * weight

    terms = (term(*corner) for corner in _corners(axes, input))
    # The weights add up to 1 only roughly, and a point beyond the image must give the fill itself.
    total = reduce(torch.add, terms).where(_touches_image(axes), outside)
    return stored(total, input.dtype).reshape(shape).contiguous()


def _input_gradient(upstream: Tensor, input: Tensor, axes: Axes) -> Tensor:
    total = upstream.new_zeros(input.shape[0], input.shape[1], math.prod(input.shape[2:]))
    for taps, index, inside in _corners(axes, input):
        share = upstream * _product([tap.weight for tap in taps])
        total = total.scatter_add(2, index, share.where(inside, 0))
    return total.view(input.shape).to(input.dtype)


def _position_gradients(upstream: Tensor, input: Tensor, axes: Axes, fill: Fill) -> list[Tensor]:
    totals = [torch.zeros_like(upstream.sum(1, keepdim=True))] * len(axes)
    if len(axes[0]) == 1:
        return totals
    pixels = widened(input).flatten(2)
    outside = fill_pixel(fill, input, pixels.dtype)
    for taps, index, inside in _corners(axes, input):
        dot = (pixels.gather(2, index).where(inside, outside) * upstream).sum(1, keepdim=True)
        for axis in range(len(axes)):
            factors = [tap.slope if i == axis else tap.weight for i, tap in enumerate(taps)]
            totals[axis] = totals[axis] + dot * _product(factors)
    touches = _touches_image(axes)
    return [total.where(touches, 0) for total in totals]


def sample_backward(
    upstream: Tensor, input: Tensor, axes: Axes, fill: Fill, of_input: bool, of_positions: bool
) -> tuple[Tensor | None, list[Tensor]]:
    """The input's gradient, and one of (N, 1, points) for each axis; each only if asked for."""
    upstream = widened(upstream).flatten(2)
    return (
        _input_gradient(upstream, input, axes) if of_input else None,
        _position_gradients(upstream, input, axes, fill) if of_positions else [],
    )
