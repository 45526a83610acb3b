"""Lets NumPy arrays stand where the ops take tensors."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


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
