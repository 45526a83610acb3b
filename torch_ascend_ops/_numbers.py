"""Turns whatever a caller passes for a number into one that the ops take."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

_LEFT_TO_THE_OP = (float, complex, torch.SymInt, torch.SymFloat, torch.SymBool, torch.fx.Proxy)


def as_number(op: str, name: str, value: Any) -> Any:
    """Unwraps a NumPy scalar or a one-element tensor. An int beyond 64 bits becomes a float."""
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else float(value)
    if isinstance(value, _LEFT_TO_THE_OP):
        return value
    if not isinstance(value, (np.generic, np.ndarray, Tensor)):
        raise TypeError(f"{op}: {name} must be a number, but got {value!r}")
    if any(size != 1 for size in value.shape):
        kind = "a tensor" if isinstance(value, Tensor) else "an array"
        raise TypeError(f"{op}: {name} must be one number, but got {kind} of {list(value.shape)}")
    if isinstance(value, Tensor) and value.requires_grad:
        raise TypeError(f"{op}: {name} must be a number, and cannot require grad")
    return as_number(op, name, float(value) if isinstance(value, np.floating) else value.item())


def as_cv_number(op: str, name: str, value: Any) -> Any:
    """cv2 reads None as 0 where an argument has no default."""
    if type(value) is float or (type(value) is int and -(2**29) < value < 2**29):
        return value  # the usual case, with numbers that Python compares quickly
    return 0 if value is None else as_number(op, name, value)


def as_cv_integer(op: str, name: str, value: Any) -> int:
    if type(value) is int:
        return value
    number = as_cv_number(op, name, value)
    if isinstance(number, complex) or number % 1 != 0:
        raise TypeError(f"{op}: {name} must be an integer, but got {value!r}")
    return int(number)
