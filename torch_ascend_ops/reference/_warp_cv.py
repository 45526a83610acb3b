"""OpenCV's warps of an (H, W) or (H, W, C) image, as `remap` at positions that are stored first."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._precision import widened
from ._sampling import Tap, axis_taps, components_of, made_finite, sample, stored
from .warp import warp_positions

# Fixed-point maps and the Lanczos filter count in 32nds of a pixel.
_FRACTIONS = 32


def as_planes(image: Tensor) -> Tensor:
    return (image[None] if image.dim() == 2 else image.permute(2, 0, 1))[None]


def as_image(planes: Tensor, like: Tensor) -> Tensor:
    return planes[0, 0] if like.dim() == 2 else planes[0].permute(1, 2, 0)


def inverse(matrix: Sequence[Any]) -> list[Any]:
    """Of 2 or 3 rows of 3 numbers or 0-dim tensors. As in OpenCV, that of a singular one is 0."""
    square = [*matrix, 0.0, 0.0, 1.0]

    def cofactor(row: int, column: int) -> Any:
        def after(down: int, right: int) -> Any:
            return square[(row + down) % 3 * 3 + (column + right) % 3]

        return after(1, 1) * after(2, 2) - after(1, 2) * after(2, 1)

    first, second, third = (square[column] * cofactor(0, column) for column in range(3))
    determinant = first + second + third
    scale = (determinant != 0) / (determinant + (determinant == 0))
    return [cofactor(index % 3, index // 3) * scale for index in range(len(matrix))]


def beside(matrix: Tensor, image: Tensor) -> Tensor:
    """On the image's device. An NPU has no float64 arithmetic."""
    wide = image.is_cpu or image.dtype == torch.float64
    return matrix.to(torch.float64 if wide and matrix.is_cpu else torch.float32).to(image.device)


def matrix_of(matrix: Tensor | None, numbers: Sequence[float], invert: bool) -> Tensor:
    """The one that maps the result to the source."""
    if matrix is None:
        numbers = inverse(numbers) if invert else numbers
        # The ONNX exporter loses what `torch.tensor` makes here.
        parts = [torch.full((), number, dtype=torch.float64, device="cpu") for number in numbers]
        return torch.stack(parts).view(-1, 3)
    matrix = matrix.double() if matrix.is_cpu else widened(matrix)
    if not invert:
        return matrix
    numbers_of_rows = [number for row in matrix.unbind() for number in row.unbind()]
    return torch.stack(inverse(numbers_of_rows)).view(-1, 3)


def _is_whole_shift(numbers: Sequence[float]) -> bool:
    x, y = numbers[2], numbers[5]
    return x % 1 == y % 1 == 0 and list(numbers) == [1, 0, x, 0, 1, y, 0, 0, 1][: len(numbers)]


def _with_slope_of(exact: Tensor, rounded: Tensor) -> Tensor:
    """`rounded`, which has no slope of its own."""
    return rounded.detach() + (exact - exact.detach()).nan_to_num(0, 0, 0)


def _for_lanczos(positions: Tensor) -> Tensor:
    return _with_slope_of(positions, (positions * _FRACTIONS).round() / _FRACTIONS)


def map_positions(map1: Tensor, map2: Tensor | None, filter: str, relative: bool) -> Tensor:
    """As (1, H, W, 2)."""
    positions = widened(map1)
    if map2 is not None and map1.is_floating_point():
        positions = torch.stack([positions, widened(map2)], 2).flatten(2)
    elif map2 is not None:
        both = (map2.view(torch.int16) if map2.dtype == torch.uint16 else map2).float()
        parts = torch.stack([both, (both / _FRACTIONS).floor()], 2) % _FRACTIONS / _FRACTIONS
        positions = positions + (parts >= 0.5 if filter == "nearest" else parts)
    if filter == "lanczos":
        positions = _for_lanczos(positions)
    if relative:
        flow = as_planes(positions)
        moved = warp_positions(flow, flow, None, map1.shape[:2], "xy")
        positions = moved[0].transpose(0, 1).reshape(positions.shape)
    return positions[None]


def _matrix_positions(planes: Tensor, matrix: Tensor, size: Sequence[int]) -> Tensor:
    positions = warp_positions(planes, None, beside(matrix, planes), size, "xy")
    return positions.transpose(1, 2).reshape(1, *size, 2)


def _lanczos_positions(planes: Tensor, matrix: Tensor, size: Sequence[int]) -> Tensor:
    """Rounded as OpenCV rounds them. That takes float64, and so the host."""
    matrix = matrix.cpu().double()
    y, x = (torch.arange(length, dtype=matrix.dtype, device="cpu") for length in size)
    across, down = x[:, None] * matrix[:, 0], y[:, None, None] * matrix[:, 1] + matrix[:, 2]
    rows = across + down
    if matrix.shape[0] == 3:
        divisor = rows[..., 2:]
        scale = (divisor != 0) / divisor.where(divisor != 0, 1)
        positions = _for_lanczos(rows[..., :2] * scale)
    else:
        steps = (across * 1024).round() + (down * 1024).round()
        positions = _with_slope_of(rows, ((steps + 16) / 32).floor() / _FRACTIONS)
    return positions[None].float().to(planes.device)


def _lanczos_taps(position: Tensor, size: int, padding: str) -> list[Tap]:
    """sinc(d) sinc(d / 4) at each tap's distance d, scaled so that they add up to 1."""
    position = made_finite(position, padding)[0]
    left = position.detach().floor()
    fraction = position - left
    taps, weights = [], []
    for step in range(-3, 5):
        angle = math.pi * (fraction - step)
        apart = angle.where(angle != 0, 1)
        sine = (-1) ** step * (math.pi * fraction).sin()  # of `angle`, but exactly 0 on a pixel
        weights.append((4 * sine * (apart / 4).sin() / (apart * apart)).where(angle != 0, 1))
        taps += axis_taps(left + step, left, size, "nearest", padding)
    total = torch.stack(weights).sum(0)
    return [tap._replace(weight=weight / total) for tap, weight in zip(taps, weights, strict=True)]


def _lanczos(planes: Tensor, positions: Tensor, padding: str, fill: Sequence[float]) -> Tensor:
    x, y = components_of(positions.to(widened(planes.new_zeros(())).dtype))
    axes = _lanczos_taps(y, planes.shape[2], padding), _lanczos_taps(x, planes.shape[3], padding)
    return sample(planes, axes, positions.shape[1:3], fill)


def warp_cv(
    remap: Callable[..., Tensor],
    src: Tensor,
    map1: Tensor | None,
    map2: Tensor | None,
    matrix: Tensor | None,
    size: Sequence[int],
    filter: str,
    padding: str,
    fill: Sequence[float],
    matrix_numbers: Sequence[float],
    invert: bool,
    relative: bool,
    background: Tensor | None,
) -> Tensor:
    """`remap` takes the arguments of that op's schema, and the rest are those of `_warp_cv`."""
    planes = as_planes(src)
    if matrix_numbers and background is None and _is_whole_shift(matrix_numbers):
        filter = "nearest"  # a copy, in which a NaN does not spread to its neighbours
    if map1 is None:
        place = _lanczos_positions if filter == "lanczos" else _matrix_positions
        size = size if len(size) else src.shape[:2]
        positions = place(planes, matrix_of(matrix, matrix_numbers, invert), size)
    else:
        positions = map_positions(map1, map2, filter, relative)
        positions = positions.double() if src.dtype == torch.float64 else positions.float()

    def read(planes: Tensor, fill: Sequence[float]) -> Tensor:
        if filter == "lanczos":
            return _lanczos(planes, positions, padding, fill)
        return remap(planes, positions, filter, padding, fill, "xy")

    if background is None:
        result = read(planes, fill)
    elif padding == "constant" and filter != "nearest":
        pixels = widened(planes)
        uncovered = read(torch.zeros_like(pixels[:, :1]), [1])
        under = widened(as_planes(background)).where(uncovered != 0, 0)
        result = stored(read(pixels, []) + uncovered * under, src.dtype)
    else:
        x, y = (positions.round() if filter == "nearest" else positions).unbind(-1)
        inside = (x >= 0) & (x < src.shape[1]) & (y >= 0) & (y < src.shape[0])
        result = read(planes, []).where(inside, as_planes(background))
    return as_image(result, src).contiguous()
