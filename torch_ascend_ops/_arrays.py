"""Lets NumPy arrays stand where the ops take tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Image = TypeVar("Image", Tensor, NDArray[Any])


def torch_can_view(array: NDArray[Any]) -> bool:
    """False for layouts that a tensor cannot have, such as the reversed `image[..., ::-1]`."""
    flags = array.flags
    return (
        flags.aligned
        and array.dtype.isnative
        and min(array.strides, default=0) >= 0
        and math.gcd(*array.strides) % array.itemsize == 0
    )


def as_input_tensor(array: NDArray[Any]) -> Tensor:
    """A tensor that will only be read. It shares the array's memory wherever it can."""
    if not torch_can_view(array):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    elif not array.flags.writeable:
        # torch warns about read-only arrays, so show it the same memory without the flag.
        interface = array.__array_interface__
        interface["data"] = (interface["data"][0], False)
        array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return torch.from_numpy(array)


def as_number(value: Any) -> Any:
    """Unwraps a NumPy scalar or a one-element tensor, which the dispatcher would refuse."""
    if isinstance(value, (int, float)):
        return value
    if isinstance(value, Tensor) and value.requires_grad:
        raise TypeError("threshold: a threshold or value must be a number, and cannot require grad")
    return value.item() if isinstance(value, (np.generic, np.ndarray, Tensor)) else value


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


def input_tensor(name: str, src: Any, dst: Any) -> Tensor:
    """Checks the `src` and `dst` of a `cv` function, and returns the former as a tensor."""
    if not isinstance(src, (Tensor, np.ndarray)):
        raise TypeError(f"{name}: src must be a tensor or a NumPy array, but got {type(src)}")
    check_destination(name, "src", src, "dst", dst)
    return src if isinstance(src, Tensor) else as_input_tensor(src)


def run_into_new_array(
    into: Callable[..., Any], like: NDArray[Any], shape: tuple[int, ...], *arguments: Any
) -> Any:
    """A result from NumPy's allocator, which gives a loop over frames the same block each time.

    With torch's aligned blocks, glibc often maps fresh pages, at several times the op's cost.
    """
    result = np.empty(shape, like.dtype.newbyteorder("="))
    into(*arguments, torch.from_numpy(result))
    return result


def run(
    op: tuple[Callable[..., Any], Callable[..., Any]], src: Any, dst: Any, *arguments: Any
) -> Any:
    """Calls the form of `op` that `dst` asks for, and returns an image of the kind of `src`."""
    allocating, into = op
    if dst is None:
        result = allocating(*arguments)
        return result.numpy() if isinstance(src, np.ndarray) else result
    if isinstance(dst, Tensor):
        into(*arguments, dst)
    elif torch_can_view(dst):
        into(*arguments, torch.from_numpy(dst))
    else:
        dst[...] = run_into_new_array(into, dst, dst.shape, *arguments)
    return dst
