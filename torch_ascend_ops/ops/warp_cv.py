"""`cv.remap`, `cv.warpAffine` and `cv.warpPerspective`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._arrays import Image, as_input_tensor, input_tensor, run, run_into_new_array
from .._declaration import Gradient, Gradients, Op, Sample, random_image
from .._native import ops
from .._registration import declare
from ..reference._sampling import Fill, fill_values
from . import _sampling_onnx
from ._sampling import IMAGE_DTYPES, sample_positions
from .remap import remap_reference
from .warp import warp_reference

INTER_NEAREST = 0
INTER_LINEAR = 1
INTER_CUBIC = 2
WARP_INVERSE_MAP = 16
BORDER_CONSTANT = 0
BORDER_REPLICATE = 1
BORDER_REFLECT = 2
BORDER_WRAP = 3
BORDER_REFLECT_101 = BORDER_REFLECT101 = BORDER_DEFAULT = 4

_MODES = {INTER_NEAREST: "nearest", INTER_LINEAR: "bilinear", INTER_CUBIC: "bicubic"}
_PADDINGS = {
    BORDER_CONSTANT: "constant",
    BORDER_REPLICATE: "border",
    BORDER_REFLECT: "symmetric",
    BORDER_WRAP: "wrap",
    BORDER_REFLECT_101: "reflection",
}
# What OpenCV has besides, so that an error can name it.
_INTERPOLATION_BITS = 7
_OTHER_MODES = {
    3: "INTER_AREA",
    4: "INTER_LANCZOS4",
    5: "INTER_LINEAR_EXACT",
    6: "INTER_NEAREST_EXACT",
}
_OTHER_FLAGS = {8: "WARP_FILL_OUTLIERS", 16: "WARP_INVERSE_MAP", 32: "WARP_RELATIVE_MAP"}
_OTHER_PADDINGS = {5: "BORDER_TRANSPARENT", 16: "BORDER_ISOLATED"}
_SCALAR_LENGTH = 4  # of OpenCV's Scalar

_WARP = ops._warp_cv.default, ops._warp_cv_into.default

Array = Tensor | NDArray[Any]


def remap(
    src: Image,
    map1: Array,
    map2: Array | None,
    interpolation: int,
    dst: Image | None = None,
    borderMode: int = BORDER_CONSTANT,
    borderValue: Fill | None = 0,
    hint: int = 0,
) -> Image:
    """Reads each pixel of the result at a position in `src`, as `cv2.remap` does.

    Args:
        src: (H, W) or (H, W, C): a tensor or a NumPy array.
        map1: floats: x and y as (H_out, W_out, 2), or x alone as (H_out, W_out).
        map2: None, or y.
        interpolation: INTER_NEAREST, INTER_LINEAR or INTER_CUBIC.
        dst: where to write, with the result's shape and dtype.
        borderMode: BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, BORDER_REFLECT_101 or
            BORDER_WRAP.
        borderValue: the constant. As in OpenCV, missing channels are 0: 255 is not white.
        hint: ignored. It allows OpenCV to approximate.

    Example:
        >>> remap(torch.tensor([[10.0, 20.0]]), torch.tensor([[[0.25, 0]]]), None, INTER_LINEAR)
        tensor([[12.5000]])
    """
    name = "cv.remap"
    image = input_tensor(name, src, dst)
    options = _options(name, image, interpolation, borderMode, borderValue)
    x, y = _map(image, "map1", map1), None if map2 is None else _map(image, "map2", map2)
    if y is not None and y.numel() == 0 and y.shape != x.shape:  # OpenCV's "no array"
        y = None
    return _run(src, dst, x.shape[:2], image, x, y, None, (), *options)


def warpAffine(
    src: Image,
    M: Array,
    dsize: Sequence[int] | None,
    dst: Image | None = None,
    flags: int = INTER_LINEAR,
    borderMode: int = BORDER_CONSTANT,
    borderValue: Fill | None = 0,
    hint: int = 0,
) -> Image:
    """Moves an image by an affine map, as `cv2.warpAffine` does.

    Args:
        src: (H, W) or (H, W, C): a tensor or a NumPy array.
        M: (2, 3); maps `src` to the result.
        dsize: the result's width and height. None or (0, 0) keeps the size.
        dst: as in `cv.remap`.
        flags: an interpolation as in `cv.remap`, plus WARP_INVERSE_MAP if `M` maps the result to
            `src`.
        borderMode: as in `cv.remap`.
        borderValue: as in `cv.remap`.
        hint: as in `cv.remap`.

    Example:
        >>> shift = torch.tensor([[1.0, 0, 1], [0, 1, 0]])
        >>> warpAffine(torch.tensor([[10, 20]], dtype=torch.uint8), shift, (3, 1))
        tensor([[ 0, 10, 20]], dtype=torch.uint8)
    """
    return _warp("cv.warpAffine", 2, src, M, dsize, dst, flags, borderMode, borderValue)


def warpPerspective(
    src: Image,
    M: Array,
    dsize: Sequence[int] | None,
    dst: Image | None = None,
    flags: int = INTER_LINEAR,
    borderMode: int = BORDER_CONSTANT,
    borderValue: Fill | None = 0,
    hint: int = 0,
) -> Image:
    """Moves an image by a homography, as `cv2.warpPerspective` does.

    `M` is (3, 3). The other arguments are those of `cv.warpAffine`.

    Example:
        >>> double = torch.diag(torch.tensor([1, 1, 0.5]))
        >>> warpPerspective(torch.tensor([[10.0, 20.0]]), double, (3, 1))
        tensor([[10., 15., 20.]])
    """
    return _warp("cv.warpPerspective", 3, src, M, dsize, dst, flags, borderMode, borderValue)


def _options(
    name: str, image: Tensor, flags: int, border: int, value: Fill | None
) -> tuple[str, str, list[float]]:
    """The mode, padding and fill."""
    if flags not in _MODES:
        mode = flags & _INTERPOLATION_BITS
        named = [_OTHER_MODES[mode]] if mode in _OTHER_MODES else []
        named += [label for bit, label in _OTHER_FLAGS.items() if flags & bit]
        raise ValueError(
            f"{name}: the interpolation must be INTER_NEAREST, INTER_LINEAR or INTER_CUBIC, but "
            f"got {' | '.join(named) or flags}"
        )
    if border not in _PADDINGS:
        raise ValueError(
            f"{name}: borderMode must be BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, "
            f"BORDER_REFLECT_101 or BORDER_WRAP, but got {_OTHER_PADDINGS.get(border, border)}"
        )
    scalar = [] if value is None else fill_values(value)
    if len(scalar) > _SCALAR_LENGTH:
        raise ValueError(f"{name}: borderValue must have at most 4 numbers, but got {value}")
    fill = []
    if any(number != 0 for number in scalar):
        scalar += [0.0] * (_SCALAR_LENGTH - len(scalar))
        channels = image.shape[2] if image.dim() == 3 else 1
        fill = [scalar[channel % _SCALAR_LENGTH] for channel in range(channels)]
    return _MODES[flags], _PADDINGS[border], fill


def _map(image: Tensor, name: str, map: Array) -> Tensor:
    if isinstance(map, np.ndarray):
        map = as_input_tensor(map).to(image.device)
    elif not isinstance(map, Tensor):
        raise TypeError(f"cv.remap: {name} must be a tensor or a NumPy array, but got {type(map)}")
    if not map.is_floating_point():
        raise TypeError(f"cv.remap: {name} must hold floats, not fixed point, but is {map.dtype}")
    # OpenCV's maps are float32 beside any image.
    return map.to(torch.float64 if image.dtype == torch.float64 else torch.float32)


def _inverse(matrix: Tensor) -> Tensor:
    """As in OpenCV, that of a singular matrix is 0."""
    rows = matrix.shape[0]
    square = torch.cat([matrix, torch.eye(3, dtype=matrix.dtype, device=matrix.device)[rows:]])
    inverse, singular = torch.linalg.inv_ex(square)
    return cast("Tensor", inverse[:rows].where(singular == 0, 0))


def _warp(
    name: str,
    rows: int,
    src: Image,
    M: Array,
    dsize: Sequence[int] | None,
    dst: Image | None,
    flags: int,
    border: int,
    value: Fill | None,
) -> Image:
    image = input_tensor(name, src, dst)
    options = _options(name, image, flags & ~WARP_INVERSE_MAP, border, value)
    # On the host, since an NPU has no float64.
    matrix = M.cpu().double() if isinstance(M, Tensor) else torch.tensor(np.array(M, np.float64))
    if matrix.shape != (rows, 3):
        raise ValueError(f"{name}: M must be ({rows}, 3), but has shape {tuple(matrix.shape)}")
    if not flags & WARP_INVERSE_MAP:
        matrix = _inverse(matrix)
    if not image.is_cpu:
        wide = image.dtype == torch.float64
        matrix = (matrix if wide else matrix.float()).to(image.device)
    if dsize is not None and len(dsize) != 2:
        raise ValueError(f"{name}: dsize must be (width, height), but got {dsize}")
    if dsize is None or dsize[0] <= 0 or dsize[1] <= 0:
        size = tuple(image.shape[:2])
    else:
        size = dsize[1], dsize[0]
    return _run(src, dst, size, image, None, None, matrix, size, *options)


def _run(src: Image, dst: Image | None, size: Sequence[int], *arguments: Any) -> Image:
    if dst is None and isinstance(src, np.ndarray):
        result = run_into_new_array(_WARP[1], src, (*size, *src.shape[2:]), *arguments)
    else:
        result = run(_WARP, src, dst, *arguments)
    return cast("Image", result)


def _as_planes(image: Tensor) -> Tensor:
    return (image[None] if image.dim() == 2 else image.permute(2, 0, 1))[None]


def _as_image(planes: Tensor, like: Tensor) -> Tensor:
    return planes[0, 0] if like.dim() == 2 else planes[0].permute(1, 2, 0)


def _positions(map1: Tensor, map2: Tensor | None) -> Tensor:
    both = map1 if map2 is None else torch.stack([map1, map2], 2)
    return both.flatten(2)[None]


def _through(
    remap_op: Callable[..., Tensor], warp_op: Callable[..., Tensor]
) -> Callable[..., Tensor]:
    """This op, made of two functions that take the arguments of the `remap` and `warp` schemas."""

    def compute(
        src: Tensor,
        map1: Tensor | None,
        map2: Tensor | None,
        matrix: Tensor | None,
        size: Sequence[int],
        *options: Any,
    ) -> Tensor:
        if map1 is None:
            planes = warp_op(_as_planes(src), None, matrix, size, *options, "xy")
        else:
            planes = remap_op(_as_planes(src), _positions(map1, map2), *options, "xy")
        return _as_image(planes, src).contiguous()

    return compute


def _save(ctx: Any, *arguments: Any) -> None:
    ctx.save_for_backward(*arguments[:4])
    ctx.options = *arguments[5:], "xy"


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    src, map1, map2, matrix = ctx.saved_tensors
    wanted, images = ctx.needs_input_grad, (_as_planes(upstream), _as_planes(src))
    of_map1 = of_map2 = of_matrix = None
    if map1 is None:
        of_src, _, of_matrix = ops._warp_backward(
            *images, None, matrix, *ctx.options, (wanted[0], False, wanted[3])
        )
    else:
        of_src, of_maps = ops._remap_backward(
            *images, _positions(map1, map2), *ctx.options, (wanted[0], wanted[1] or wanted[2])
        )
        if of_maps is not None and map2 is None:
            of_map1 = of_maps[0]
        elif of_maps is not None:
            of_map1, of_map2 = (along.view(map1.shape) for along in of_maps[0].unbind(2))
    return None if of_src is None else _as_image(of_src, src), of_map1, of_map2, of_matrix


def _image_and_maps(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    sizes, positions = sample_positions(size, 2)
    x, y = positions.flatten(0, 1).movedim(-1, 0).contiguous()
    return random_image(dtype, *sizes, 3), x, y


def _shear_to_dst(src: Tensor) -> Tensor:
    shear = torch.tensor([[1, 0.25, -0.625], [-0.25, 1, 0.375]])
    return warpAffine(src, shear, None, torch.zeros_like(src), INTER_LINEAR | WARP_INVERSE_MAP)


declare(
    Op(
        "_warp_cv",
        reference=_through(remap_reference, warp_reference),
        onnx=_through(_sampling_onnx.remap, _sampling_onnx.warp),
        gradient=Gradient(_save, _backward),
        writing_form="_warp_cv_into",
        samples=[
            Sample(
                "cv.remap RGB",
                lambda src, x, y: remap(src, x, y, INTER_LINEAR),
                _image_and_maps,
                IMAGE_DTYPES,
                timed=513,
            ),
            Sample(
                "cv.warpAffine to dst",
                _shear_to_dst,
                lambda size, dtype: (random_image(dtype, size, size + 2),),
                IMAGE_DTYPES,
            ),
        ],
    )
)
