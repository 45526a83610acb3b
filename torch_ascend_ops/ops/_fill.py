"""The `fill` of remap and warp. Their schemas have it as floats, or else as exact integers."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ..reference._sampling import Fill, fill_numbers, saturated

ScriptedFill = int | float | list[float]

_WIDE = (torch.int64, torch.uint64)
_EXACT_IN_A_FLOAT = 2**53
_BIT_PATTERNS = 2**64


def fill_arguments(input: Tensor, fill: Fill) -> tuple[list[float], list[int]]:
    """`fill` and `exact_fill`. The latter holds bits, since a schema has no unsigned integers."""
    numbers = fill_numbers(fill)
    if (
        any(isinstance(x, int) and abs(x) > _EXACT_IN_A_FLOAT for x in numbers)
        and input.dtype in _WIDE
    ):
        half = _BIT_PATTERNS // 2
        return [], [(saturated(x, input.dtype) + half) % _BIT_PATTERNS - half for x in numbers]
    return [float(x) for x in numbers], []


def given_fill(input: Tensor, fill: Sequence[float], exact_fill: Sequence[int]) -> Fill:
    """The reverse of `fill_arguments`."""
    if input.dtype == torch.uint64:
        return [bits % _BIT_PATTERNS for bits in exact_fill] or fill
    return exact_fill or fill


def scripted_fill_arguments(input: Tensor, fill: ScriptedFill) -> tuple[list[float], list[int]]:
    """`fill_arguments` for TorchScript."""
    floats: list[float] = []
    exact: list[int] = []
    if isinstance(fill, int):
        if input.element_size() == 8 and not input.is_floating_point():
            exact.append(fill if input.dtype == torch.int64 else max(fill, 0))
        else:
            floats.append(float(fill))
    elif isinstance(fill, float):
        floats.append(fill)
    else:
        floats = fill
    return floats, exact
