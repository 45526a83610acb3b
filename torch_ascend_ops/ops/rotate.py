from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import reference
from .._arrays import Image, ImageOp, checked_dst
from .._declaration import (
    Gradient,
    Gradients,
    MappedDims,
    Op,
    Sample,
    mapped_first,
    random_image,
    scripted_as,
)
from .._native import ops
from .._numbers import as_cv_integer, as_number
from .._registration import declare

ROTATE_90_CLOCKWISE = 0
ROTATE_180 = 1
ROTATE_90_COUNTERCLOCKWISE = 2

_ANGLES = {ROTATE_90_CLOCKWISE: 90, ROTATE_180: 180, ROTATE_90_COUNTERCLOCKWISE: 270}
_ROTATE = ImageOp("rotate")
_rotate: Callable[..., Tensor] = ops.rotate


@torch.fx.wrap
def _unturned(input: Tensor, dims: list[int]) -> Tensor:
    """`torch.rot90(input, 0, dims)`, which ONNX lacks."""
    rank = input.dim()
    if not (
        len(dims) == 2
        and -rank <= min(dims)
        and max(dims) < rank
        and (dims[0] - dims[1]) % rank != 0
    ):
        raise RuntimeError(
            f"rotate: dims must be two different dims of the {rank}-D input, but got {dims}"
        )
    return input.clone(memory_format=torch.contiguous_format)


def _scripted_rot90(input: Tensor, k: int = 1, dims: list[int] = (0, 1)) -> Tensor:  # type: ignore[assignment]
    if k % 4 == 0:
        return _unturned(input, dims)
    return _rotate(input, 90 * (-k % 4), dims)


@scripted_as(_scripted_rot90)
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Turns a tensor by `k` quarter turns from `dims[0]` toward `dims[1]`, as `torch.rot90` does.

    Args:
        input: any dtype, with two dims or more.
        k: how many turns; a negative number turns the other way.
        dims: two different dims. With rows and columns, the turn is counter-clockwise.

    Returns:
        A contiguous copy.

    Raises:
        TypeError: if `k` is not a whole number.
        RuntimeError: if `dims` are not two different dims of `input`.

    Example:
        >>> rot90(torch.tensor([[1, 2], [3, 4]]))
        tensor([[2, 4],
                [1, 3]])
    """
    k = as_number("rot90", "k", k)
    if k % 1 != 0:
        raise TypeError(f"rot90: k must be a whole number of quarter turns, but got {k!r}")
    clockwise_turns = -int(k) % 4
    if clockwise_turns == 0:
        return _unturned(input, list(dims))
    return _rotate(input, 90 * clockwise_turns, dims)


def _scripted_rotate(src: Tensor, rotateCode: int, dst: Tensor | None = None) -> Tensor:
    angle = 90 * (rotateCode + 1)
    if dst is None:
        return _rotate(src, angle, [0, 1])
    torch.ops.torch_ascend_ops.rotate_into(src, angle, [0, 1], dst)
    return dst


@scripted_as(_scripted_rotate)
def rotate(src: Image, rotateCode: int, dst: Image | None = None) -> Image:
    """Turns the first two dims of an image, as `cv2.rotate` does.

    Args:
        src: a tensor or a NumPy array.
        rotateCode: ROTATE_90_CLOCKWISE, ROTATE_180 or ROTATE_90_COUNTERCLOCKWISE.
        dst: where to write, with the result's shape and dtype.

    Returns:
        `dst`, or a contiguous image of the kind of `src`.

    Raises:
        TypeError: if an image or the code is something else.
        ValueError: for an unknown code, or a read-only `dst`.
        RuntimeError: if `src` has fewer than two dims, or `dst` does not fit.

    Example:
        >>> rotate(torch.tensor([[1, 2], [3, 4]]), ROTATE_90_CLOCKWISE)
        tensor([[3, 1],
                [4, 2]])
    """
    dst = checked_dst("cv.rotate", src, dst)
    angle = _ANGLES.get(as_cv_integer("cv.rotate", "rotateCode", rotateCode))
    if angle is None:
        raise ValueError(
            "cv.rotate: rotateCode must be ROTATE_90_CLOCKWISE (0), ROTATE_180 (1) or "
            f"ROTATE_90_COUNTERCLOCKWISE (2), but got {rotateCode!r}"
        )
    shape = tuple(src.shape)
    if angle != 180:
        shape = shape[1::-1] + shape[2:]
    return _ROTATE.run(dst, shape, src, angle, (0, 1))  # type: ignore[no-any-return]


def _reference(input: Tensor, angle: int, dims: Sequence[int]) -> Tensor:
    return reference.rot90(input, -angle // 90, dims)


def _onnx(input: Tensor, angle: int, dims: Sequence[int]) -> Tensor:
    rows, columns = dims
    if angle == 180:
        return input.flip(rows, columns)
    return input.flip(rows if angle == 90 else columns).transpose(rows, columns)


def _save(ctx: Any, input: Tensor, angle: int, dims: list[int]) -> None:
    ctx.undo = 360 - angle, dims


def _backward(ctx: Any, grad: Tensor) -> Gradients:
    return (_rotate(grad, *ctx.undo),)


def _vmap(count: int, dims: MappedDims, input: Tensor, angle: int, plane: list[int]) -> Any:
    shifted = [dim + 1 if dim >= 0 else dim for dim in plane]
    return _rotate(mapped_first(input, dims[0], count), angle, shifted), 0


def _sample(label: str, function: Callable[..., Tensor], *channels: int, large: int) -> Sample:
    def inputs(size: int, dtype: torch.dtype) -> tuple[Tensor]:
        return (random_image(dtype, size, size + 2, *channels),)

    dtypes = torch.uint8, torch.float16, torch.float32, torch.int64
    return Sample(label, function, inputs, dtypes, large, exact=True)


def _to_dst(src: Tensor) -> Tensor:
    return rotate(src, ROTATE_180, torch.empty_like(src))


declare(
    Op(
        "rotate",
        reference=_reference,
        gradient=Gradient(_save, _backward),
        vmap=_vmap,
        onnx=_onnx,
        writing_form="rotate_into",
        samples=[
            _sample("rot90", partial(rot90, dims=(0, -1)), large=251).timed_at(
                2048, lambda input: input.rot90().contiguous()
            ),
            _sample(
                "cv.rotate RGB", lambda src: rotate(src, ROTATE_90_CLOCKWISE), 3, large=121
            ).timed_at(1080, lambda src: src.rot90(-1).contiguous()),
            _sample("cv.rotate to dst", _to_dst, 16, large=41),
        ],
    )
)
