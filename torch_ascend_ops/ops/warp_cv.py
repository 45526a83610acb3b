"""`cv.remap`, `cv.warpAffine` and `cv.warpPerspective`: from cv2's arguments to the op's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling

from .._arrays import Image, ImageOp, as_tensor, check_image, checked_dst
from .._numbers import as_cv_integer
from ..reference._sampling import Fill, fill_values
from ..reference._warp_cv import beside, matrix_of

INTER_NEAREST = 0
INTER_LINEAR = 1
INTER_CUBIC = 2
INTER_AREA = 3
INTER_LANCZOS4 = 4
WARP_FILL_OUTLIERS = 8
WARP_INVERSE_MAP = 16
WARP_RELATIVE_MAP = 32
BORDER_CONSTANT = 0
BORDER_REPLICATE = 1
BORDER_REFLECT = 2
BORDER_WRAP = 3
BORDER_REFLECT_101 = BORDER_REFLECT101 = BORDER_DEFAULT = 4
BORDER_TRANSPARENT = 5
BORDER_ISOLATED = 16

_FILTERS = {
    INTER_NEAREST: "nearest",
    INTER_LINEAR: "bilinear",
    INTER_CUBIC: "bicubic",
    INTER_AREA: "bilinear",
    INTER_LANCZOS4: "lanczos",
}
_PADDINGS = {
    BORDER_CONSTANT: "constant",
    BORDER_REPLICATE: "border",
    BORDER_REFLECT: "symmetric",
    BORDER_WRAP: "wrap",
    BORDER_REFLECT_101: "reflection",
    BORDER_TRANSPARENT: "transparent",
}
_INTERPOLATION_BITS = 7
_RESIZE_FILTERS = {5: "INTER_LINEAR_EXACT", 6: "INTER_NEAREST_EXACT"}
_SCALAR_LENGTH = 4  # of OpenCV's Scalar

_WARP = ImageOp("_warp_cv")

Array = Tensor | NDArray[Any]
Matrix = Array | Sequence[Sequence[float]]


def remap(
    src: Image,
    map1: Array,
    map2: Array | None,
    interpolation: int | None,
    dst: Image | float | None = None,
    borderMode: int | None = BORDER_CONSTANT,
    borderValue: Fill | None = 0,
    hint: int | None = 0,
) -> Image:
    """Reads each pixel of the result at a position in `src`, as `cv2.remap` does.

    Args:
        src: (H, W) or (H, W, C): a tensor or a NumPy array.
        map1: x and y as (H_out, W_out, 2), or x alone as (H_out, W_out) or as one row. With int16
            it holds the whole pixels of fixed-point maps, as `cv2.convertMaps` makes them.
        map2: None, y, or the fractions of fixed-point maps.
        interpolation: INTER_NEAREST, INTER_LINEAR, INTER_CUBIC, INTER_LANCZOS4, or INTER_AREA,
            which is linear here; plus WARP_RELATIVE_MAP if the maps count from each pixel.
        dst: where to write, with the result's shape and dtype. A number is ignored.
        borderMode: BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, BORDER_REFLECT_101,
            BORDER_WRAP, or BORDER_TRANSPARENT, which leaves `dst` as it is outside `src`.
        borderValue: the constant. As in OpenCV, missing channels are 0: 255 is not white.
        hint: ignored. It allows OpenCV to approximate.

    Returns:
        `dst`, or else a contiguous image with the kind, dtype and channels of `src`.

    Raises:
        TypeError: if an image or a map is of the wrong kind, or a map of the wrong dtype.
        ValueError: for an unknown interpolation or border, or more than 4 border values.
        RuntimeError: if shapes, dtypes or devices do not fit.

    Example:
        >>> remap(torch.tensor([[10.0, 20.0]]), torch.tensor([[[0.25, 0]]]), None, INTER_LINEAR)
        tensor([[12.5000]])
    """
    name = "cv.remap"
    dst = checked_dst(name, src, dst)
    flags = as_cv_integer(name, "interpolation", interpolation)
    filter = _filter(name, flags & ~WARP_RELATIVE_MAP)
    x = _map(src, "map1", map1)
    y = None if map2 is None else _map(src, "map2", map2)
    if y is not None and 0 in y.shape and y.shape != x.shape:  # OpenCV's "no array"
        y = None
    geometry = x, y, None, (), (), False, flags & WARP_RELATIVE_MAP != 0
    return _run(name, src, dst, x.shape[:2], geometry, filter, borderMode, borderValue)


def warpAffine(
    src: Image,
    M: Matrix,
    dsize: Sequence[int] | None,
    dst: Image | float | None = None,
    flags: int | None = INTER_LINEAR,
    borderMode: int | None = BORDER_CONSTANT,
    borderValue: Fill | None = 0,
    hint: int | None = 0,
) -> Image:
    """Moves an image by an affine map, as `cv2.warpAffine` does.

    Args:
        src: (H, W) or (H, W, C): a tensor or a NumPy array.
        M: (2, 3); maps `src` to the result. A NumPy array, nested lists, or a tensor, which may
            require grad.
        dsize: the result's width and height. None or (0, 0) keeps the size.
        dst: as in `cv.remap`.
        flags: an interpolation as in `cv.remap`, plus WARP_INVERSE_MAP if `M` maps the result to
            `src`. WARP_FILL_OUTLIERS changes nothing.
        borderMode: as in `cv.remap`.
        borderValue: as in `cv.remap`.
        hint: as in `cv.remap`.

    Returns:
        As `cv.remap`.

    Raises:
        ValueError: if `M` or `dsize` has the wrong shape. Otherwise as `cv.remap`.

    Example:
        >>> shift = [[1, 0, 1], [0, 1, 0]]
        >>> warpAffine(torch.tensor([[10, 20]], dtype=torch.uint8), shift, (3, 1))
        tensor([[ 0, 10, 20]], dtype=torch.uint8)
    """
    return _warp("cv.warpAffine", 2, src, M, dsize, dst, flags, borderMode, borderValue)


def warpPerspective(
    src: Image,
    M: Matrix,
    dsize: Sequence[int] | None,
    dst: Image | float | None = None,
    flags: int | None = INTER_LINEAR,
    borderMode: int | None = BORDER_CONSTANT,
    borderValue: Fill | None = 0,
    hint: int | None = 0,
) -> Image:
    """Moves an image by a homography, as `cv2.warpPerspective` does.

    Args:
        src: as in `cv.warpAffine`.
        M: (3, 3); otherwise as in `cv.warpAffine`.
        dsize: as in `cv.warpAffine`.
        dst: as in `cv.remap`.
        flags: as in `cv.warpAffine`.
        borderMode: as in `cv.remap`.
        borderValue: as in `cv.remap`.
        hint: as in `cv.remap`.

    Returns:
        As `cv.remap`.

    Raises:
        ValueError: if `M` or `dsize` has the wrong shape. Otherwise as `cv.remap`.

    Example:
        >>> double = torch.diag(torch.tensor([1, 1, 0.5]))
        >>> warpPerspective(torch.tensor([[10.0, 20.0]]), double, (3, 1))
        tensor([[10., 15., 20.]])
    """
    return _warp("cv.warpPerspective", 3, src, M, dsize, dst, flags, borderMode, borderValue)


def _filter(name: str, interpolation: int) -> str:
    if interpolation not in _FILTERS:
        raise ValueError(
            f"{name}: the interpolation must be INTER_NEAREST, INTER_LINEAR, INTER_CUBIC, "
            f"INTER_AREA or INTER_LANCZOS4, but got "
            f"{_RESIZE_FILTERS.get(interpolation, interpolation)}"
        )
    return _FILTERS[interpolation]


def _map(src: Array, name: str, map: Array) -> Array:
    check_image("cv.remap", name, map)
    if isinstance(src, Tensor) and isinstance(map, np.ndarray):
        map = as_tensor(map).to(src.device)
    if map.ndim == 3 and map.shape[2] == 1:
        return map[..., 0]
    return map[None] if map.ndim == 1 else map


def _size(name: str, dsize: Sequence[int] | None) -> tuple[int, ...]:
    """Height and width, or nothing for the source's."""
    if dsize is None:
        return ()
    if not hasattr(dsize, "__len__") or len(dsize) != 2:
        raise ValueError(f"{name}: dsize must be (width, height), but got {dsize}")
    width, height = dsize
    if type(width) is not int or type(height) is not int:
        is_tracing = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        sizes_of_a_graph = (torch.SymInt, Tensor) if is_tracing else torch.SymInt
        if isinstance(width, sizes_of_a_graph) or isinstance(height, sizes_of_a_graph):
            return height, width
        width, height = as_cv_integer(name, "dsize", width), as_cv_integer(name, "dsize", height)
    return (height, width) if width > 0 and height > 0 else ()


def _matrix(name: str, rows: int, M: Any) -> tuple[Tensor | None, list[float]]:
    """As a tensor, or else as numbers, which need no copy to a device."""
    if isinstance(M, (list, tuple)):
        if len(M) == rows and all(hasattr(row, "__len__") and len(row) == 3 for row in M):
            return None, [float(number) for row in M for number in row]
        raise ValueError(f"{name}: M must be ({rows}, 3), but got {M}")
    if not isinstance(M, np.ndarray):
        check_image(name, "M", M)
    if M.shape != (rows, 3) and M.shape != (rows, 3, 1):
        raise ValueError(f"{name}: M must be ({rows}, 3), but has shape {tuple(M.shape)}")
    if isinstance(M, np.ndarray):
        if not is_dynamo_compiling():
            return None, np.asarray(M, np.float64).ravel().tolist()
        M = torch.from_numpy(M)  # Dynamo has made a tensor of it already
    matrix = M if M.ndim == 2 else M[..., 0]
    return matrix if matrix.is_floating_point() else matrix.float(), []


def _warp(
    name: str,
    rows: int,
    src: Image,
    M: Matrix,
    dsize: Sequence[int] | None,
    dst: Any,
    flags: int | None,
    border: int | None,
    value: Fill | None,
) -> Image:
    dst = checked_dst(name, src, dst)
    flags = INTER_LINEAR if flags is None else as_cv_integer(name, "flags", flags)
    filter, invert = _filter(name, flags & _INTERPOLATION_BITS), flags & WARP_INVERSE_MAP == 0
    matrix, numbers = _matrix(name, rows, M)
    # The op reads and inverts a matrix on the host, but a compiler wants all tensors on one device.
    if matrix is not None and (not matrix.is_cpu or is_compiling()):
        image = as_tensor(src)
        if image.is_cpu:
            matrix = matrix.cpu()
        else:
            matrix, invert = beside(matrix_of(matrix, (), invert), image), False
    size = _size(name, dsize)
    geometry = None, None, matrix, size, numbers, invert, False
    return _run(name, src, dst, size, geometry, filter, border, value)


def _fill(name: str, src: Array, value: Fill | None) -> list[float]:
    """One number for each channel, or none for 0."""
    scalar = [] if value is None else fill_values(value)
    if len(scalar) > _SCALAR_LENGTH:
        raise ValueError(f"{name}: borderValue must have at most 4 numbers, but got {value}")
    if all(number == 0 for number in scalar):
        return []
    if any(number != number for number in scalar) and not as_tensor(src).is_floating_point():
        scalar = [number if number == number else 0.0 for number in scalar]  # NaN is 0, as in cv2
    scalar += [0.0] * (_SCALAR_LENGTH - len(scalar))
    channels = src.shape[2] if src.ndim == 3 else 1
    return [scalar[channel % _SCALAR_LENGTH] for channel in range(channels)]


def _padding_over_dst(src: Array, map1: Array | None, filter: str) -> str:
    """For BORDER_TRANSPARENT, OpenCV's newer kernels blend the edge with `dst`. Its older ones,
    which serve Lanczos and the less usual linear calls, write a whole pixel or nothing.
    """
    if filter != "bilinear":
        return "reflection" if filter == "lanczos" else "constant"
    is_usual = (
        as_tensor(src).dtype not in (torch.int16, torch.float64)
        and (src.ndim == 2 or src.shape[2] in (1, 3, 4))
        and (map1 is None or as_tensor(map1).is_floating_point())
    )
    return "constant" if is_usual else "border"


def _run(
    name: str,
    src: Image,
    dst: Any,
    size: Sequence[int],
    geometry: tuple[Any, ...],
    filter: str,
    border: int | None,
    value: Fill | None,
) -> Image:
    map1, map2, matrix, dsize, numbers, invert, relative = geometry
    # An array has no pixels around it that OpenCV could read, so it is always isolated.
    padding = _PADDINGS.get(as_cv_integer(name, "borderMode", border) & ~BORDER_ISOLATED)
    if padding is None:
        raise ValueError(
            f"{name}: borderMode must be BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, "
            f"BORDER_REFLECT_101, BORDER_WRAP or BORDER_TRANSPARENT, but got {border}"
        )
    if src.ndim == 1:
        src = src[None]
    shape = (*size, *src.shape[2:]) if size else src.shape
    fill = [] if type(value) is int and value == 0 else _fill(name, src, value)
    background = None
    if padding == "transparent":
        padding, fill, background = _padding_over_dst(src, map1, filter), [], dst
        if dst is None and padding != "constant":
            background = as_tensor(src).new_zeros(shape)
    result: Image = _WARP.run(
        dst, shape, src, map1, map2, matrix, dsize, filter, padding, fill,
        numbers, invert, relative, background,
    )  # fmt: skip
    return result
