from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ._precision import widened

_FLOAT_BINS = 256


def _otsu(counts: Tensor) -> int:
    """The first level with the greatest variance between the classes on its two sides."""
    dark, dark_sum = counts.cumsum(0), (counts * torch.arange(len(counts))).cumsum(0)
    bright, bright_sum = dark[-1] - dark, dark_sum[-1] - dark_sum
    gap = dark_sum.double() / dark - bright_sum.double() / bright
    return int((dark.double() * bright * gap * gap).nan_to_num(0).argmax())


def _triangle(counts: Tensor) -> int:
    """One level outside the bin deepest under the line from the peak to the longer tail's end."""
    occupied, top = counts.nonzero().flatten().tolist(), len(counts) - 1
    first, last, peak = max(occupied[0] - 1, 0), min(occupied[-1] + 1, top), int(counts.argmax())
    mirrored = peak - first < last - peak
    if mirrored:
        counts, first, peak = counts.flip(0), top - last, top - peak
    levels = torch.arange(first, peak + 1)
    depth = counts[peak] * levels - (peak - first) * counts[levels]
    depth[0] = 0
    level = first + int(depth.argmax()) - 1
    return top - level if mirrored else level


def _level(pixels: Tensor, method: str) -> float:
    choose = _otsu if method == "otsu" else _triangle
    if not pixels.is_floating_point():
        bins = 1 << 8 * pixels.element_size()
        return choose(pixels.long().bincount(minlength=bins)) if len(pixels) else 0
    finite = widened(pixels[pixels.isfinite()])
    if len(finite) == 0:
        return 0
    low, high = finite.aminmax()
    if low == high:
        return float(low)
    half_step = (high / 2 - low / 2) / _FLOAT_BINS
    # In halves, since the range of a float image may itself overflow.
    half_edges = torch.arange(-1, _FLOAT_BINS + 2) * half_step + low / 2
    half_edges[_FLOAT_BINS + 1] = high / 2
    counts = torch.bucketize(finite / 2, half_edges[2:-2], right=True).bincount(
        minlength=_FLOAT_BINS
    )
    bin = choose(counts) + 1
    return float(half_edges[bin] + half_edges[bin + 1])


def threshold_level(
    input: Tensor,
    method: str = "otsu",
    *,
    dims: int | Sequence[int] | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """Image by image, on the host. Between two equally good levels, OpenCV may take the other."""
    listed = range(input.dim()) if dims is None else [dims] if isinstance(dims, int) else dims
    inner = sorted(dim % input.dim() for dim in listed)
    shape = [1 if dim in inner else size for dim, size in enumerate(input.shape)]

    def rows(tensor: Tensor) -> Tensor:
        moved = tensor.detach().cpu().expand(input.shape).movedim(inner, [*range(-len(inner), 0)])
        return moved.reshape(math.prod(shape), math.prod(input.shape[dim] for dim in inner))

    counted = rows(torch.tensor(True) if mask is None else mask).bool()
    levels = [_level(image[kept], method) for image, kept in zip(rows(input), counted, strict=True)]
    dtype = widened(input.new_empty(0, device="cpu")).dtype
    if input.dtype == torch.uint8:
        dtype = torch.uint8 if method == "otsu" else torch.int16
    return torch.tensor(levels, dtype=dtype).view(shape).to(input.device)
