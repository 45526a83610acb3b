from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._native import ops

_threshold: Callable[..., Tensor] = ops.threshold
_threshold_in_place: Callable[..., None] = ops.threshold_


def as_number(value: Any) -> Any:
    """Unwraps a NumPy scalar or a one-element tensor, which the dispatcher would refuse."""
    if isinstance(value, (int, float)):
        return value
    if isinstance(value, Tensor) and value.requires_grad:
        raise TypeError("threshold: a threshold or value must be a number, and cannot require grad")
    return value.item() if isinstance(value, (np.generic, np.ndarray, Tensor)) else value


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replaces each element at or below `threshold` with `value`, as `F.threshold` does.

    NaN passes through. For an integer input, both numbers are truncated toward zero.

    Example:
        >>> threshold(torch.tensor([1.0, 2.0, 3.0]), 2, -1)
        tensor([-1., -1.,  3.])
    """
    if not torch.jit.is_scripting():  # type: ignore[attr-defined]
        threshold, value = as_number(threshold), as_number(value)
    if inplace:
        _threshold_in_place(input, threshold, value)
        return input
    return _threshold(input, threshold, value)
