from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .. import reference
from .._declaration import (
    FLOATS,
    Op,
    Sample,
    random_image,
)
from .._native import ops
from .._numbers import as_number
from .._registration import declare
from .threshold_backward import THRESHOLD_GRADIENT

DTYPES = (torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32, *FLOATS)

_threshold: Callable[..., Tensor] = ops.threshold
_threshold_in_place: Callable[..., None] = ops.threshold_


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replaces each element at or below `threshold` with `value`, as `F.threshold` does.

    Args:
        input: floats or integers. NaN passes through.
        threshold: truncated toward zero for an integer input.
        value: likewise, and it must fit the dtype.
        inplace: whether to write into `input`.

    Returns:
        A tensor like `input`, or with `inplace` that one itself.

    Raises:
        TypeError: if `threshold` or `value` is not one number.
        RuntimeError: for a bool or complex input, or a `value` that does not fit.

    Example:
        >>> threshold(torch.tensor([1.0, 2.0, 3.0]), 2, -1)
        tensor([-1., -1.,  3.])
    """
    if not torch.jit.is_scripting():  # type: ignore[attr-defined]
        threshold = as_number("threshold", "threshold", threshold)
        value = as_number("threshold", "value", value)
    if inplace:
        _threshold_in_place(input, threshold, value)
        return input
    return _threshold(input, threshold, value)


def middle_level(image: Tensor) -> float:
    """A level that splits a sample's image."""
    return 0.5 if image.is_floating_point() else 60


def square_image(size: int, dtype: torch.dtype) -> tuple[Tensor]:
    return (random_image(dtype, size, size),)


def _in_place_on_a_view(input: Tensor) -> Tensor:
    copy = threshold(input, -1, 0)  # nothing is that low
    threshold(copy[1:], middle_level(input), 3, inplace=True)
    return copy


_sample = partial(Sample, inputs=square_image, dtypes=DTYPES, large=349, exact=True)

declare(
    Op(
        "threshold",
        reference=reference.threshold,
        gradient=THRESHOLD_GRADIENT,
        vmap=lambda count, dims, *args: (_threshold(*args), dims[0]),
        onnx=reference.threshold,
        writing_form="threshold_",
        samples=[
            _sample("threshold", lambda input: threshold(input, middle_level(input), 2)).timed_at(
                2048, lambda input: torch.threshold(input, middle_level(input), 2)
            ),
            _sample("threshold in place", _in_place_on_a_view),
        ],
    )
)
