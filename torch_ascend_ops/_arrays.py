"""Lets NumPy arrays stand where the ops take tensors."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._native import array_calls, ops

Image = TypeVar("Image", Tensor, NDArray[Any])

_IMAGE_TYPES = (np.ndarray, Tensor, torch.fx.Proxy)


def torch_can_view(array: NDArray[Any]) -> bool:
    """False for layouts that a tensor cannot have, such as the reversed `image[..., ::-1]`."""
    flags = array.flags
    return (
        flags.aligned
        and array.dtype.isnative
        and min(array.strides, default=0) >= 0
        and math.gcd(*array.strides) % array.itemsize == 0
    )


def as_viewable(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself if a tensor can have its layout, or else a contiguous copy."""
    if torch_can_view(array):
        return array
    copy: Any = NotImplemented if is_dynamo_compiling() else array_calls.unreversed(array)
    if copy is NotImplemented or copy is array:
        return array.astype(array.dtype.newbyteorder("="), order="C")
    return copy  # type: ignore[no-any-return]


def as_input_tensor(array: NDArray[Any]) -> Tensor:
    """A tensor that will only be read. It shares the array's memory wherever it can."""
    array = as_viewable(array)
    if not array.flags.writeable:
        # torch warns about read-only arrays, so show it the same memory without the flag.
        interface = array.__array_interface__
        interface["data"] = (interface["data"][0], False)
        array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return torch.from_numpy(array)


def check_image(op: str, name: str, image: Any) -> None:
    if not isinstance(image, _IMAGE_TYPES):
        raise TypeError(f"{op}: {name} must be a tensor or a NumPy array, but got {type(image)}")


def as_tensor(value: Any) -> Any:
    """`as_input_tensor` for an array. Anything else stays as it is."""
    return as_input_tensor(value) if isinstance(value, np.ndarray) else value


def check_destination(op: str, source_name: str, source: Any, name: str, destination: Any) -> None:
    """What the op cannot see: a destination is of its source's kind, and writable."""
    if destination is None:
        return
    kind = np.ndarray if isinstance(source, np.ndarray) else Tensor
    if not isinstance(destination, kind):
        got = type(destination)
        raise TypeError(f"{op}: {name} must be a {kind.__name__} like {source_name}, but got {got}")
    if isinstance(destination, np.ndarray) and not destination.flags.writeable:
        raise ValueError(f"{op}: {name} must be writable, but is a read-only array")


def checked_dst(op: str, src: Any, dst: Any) -> Any:
    """Checks the images of a `cv` function. As in cv2, numbers in the place of `dst` mean none."""
    if not isinstance(src, np.ndarray):
        check_image(op, "src", src)
    if dst is None or isinstance(dst, (int, float, tuple, np.number)):
        return None
    check_destination(op, "src", src, "dst", dst)
    return dst


class ImageOp:
    """An op and its writing form, for a function that takes tensors and arrays.

    Args:
        name: the schema's. The writing form is `<name>_into`.
        image: the index of the argument whose kind and dtype the result has.
    """

    def __init__(self, name: str, image: int = 0) -> None:
        self._image = image
        self._allocating = getattr(ops, name).default
        self._into = getattr(ops, f"{name}_into").default
        arguments = self._into._schema.arguments
        self._destination = next(i for i, argument in enumerate(arguments) if argument.alias_info)
        self._on_arrays = array_calls.bind(self._into.name(), image)

    def run(self, dst: Any, shape: tuple[int, ...] | None, *arguments: Any) -> Any:
        """Returns `dst`, which has passed `check_destination`, or else a new image.

        An array may stand for any tensor. A call is quickest if arrays stand for all, and its other
        arguments are of Python's own types.

        Args:
            dst: where to write, or None.
            shape: the result's, or None for an elementwise op.
            arguments: all of the op's, by position.
        """
        image = arguments[self._image]
        is_array = isinstance(image, np.ndarray)
        if is_array and not is_dynamo_compiling():
            result = self._on_arrays(*arguments, shape if dst is None else dst)
            if result is not NotImplemented:
                return result
        tensors = [as_tensor(argument) for argument in arguments]
        if dst is None:
            if is_array and (shape is not None or tensors[self._image].is_contiguous()):
                return self._new_array(image, image.shape if shape is None else shape, tensors)
            result = self._allocating(*tensors)
            return result.numpy() if is_array else result
        if not is_array:
            self._write(tensors, dst)
        elif torch_can_view(dst):
            self._write(tensors, torch.from_numpy(dst))
        else:
            dst[...] = self._new_array(dst, dst.shape, tensors)
        return dst

    def _write(self, tensors: list[Any], dst: Tensor) -> None:
        self._into(*tensors[: self._destination], dst, *tensors[self._destination :])

    def _new_array(self, like: NDArray[Any], shape: tuple[int, ...], tensors: list[Any]) -> Any:
        """From NumPy's allocator, for the reason that csrc/arrays/array.h gives."""
        result = np.empty(shape, like.dtype.newbyteorder("="))
        self._write(tensors, torch.from_numpy(result))
        return result


class NumberOp:
    """An op whose first argument is an image, as a tensor or an array, and that finds a number."""

    def __init__(self, name: str) -> None:
        self._op = getattr(ops, name).default
        self._on_arrays = array_calls.bind(self._op.name(), 0)

    def run(self, image: Any, *options: Any) -> float:
        if isinstance(image, np.ndarray) and not is_dynamo_compiling():
            number: float = self._on_arrays(image, *options)
            if number is not NotImplemented:
                return number
        return float(self._op(as_tensor(image), *options).item())
