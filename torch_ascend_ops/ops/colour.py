"""A background that is given as a tuple of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arrays import as_tensor
from .._declaration import FLOATS, Op, Sample, random_image
from .._native import ops
from .._numbers import as_number
from .._registration import declare
from .._registration.calls import check_arguments
from ..reference.background_replace import missing_channel_dim

_NAME = "background_replace"


def _shape_along_channels(length: int, source: Any, mask: Any) -> tuple[int, ...]:
    if length == 1:
        return ()
    mask_shape = list(mask.shape)
    if (missing := missing_channel_dim(mask.shape, source.shape)) is not None:
        mask_shape.insert(missing, 1)
    mask_shape = [1, 1, 1, *mask_shape]
    dims = [
        dim
        for dim in (-1, -3)
        if source.ndim >= -dim and source.shape[dim] == length and mask_shape[dim] == 1
    ]
    if len(dims) == 1:
        return (-1,) if dims == [-1] else (-1, 1, 1)
    image = as_tensor(source)
    check_arguments(ops.background_replace, (image, image, as_tensor(mask)))  # a bad mask first
    raise ValueError(
        f"{_NAME}: a colour of {length} numbers must fit either the last or the third from last "
        "dim of source, with the mask constant along it, but source has shape "
        f"{list(source.shape)} and mask {list(mask.shape)}. Pass a tensor that broadcasts to "
        "source instead"
    )


def colour_beside(source: Any, mask: Any, colour: Sequence[float]) -> Any:
    """The colour as an image of the source's kind, which lies along its channels."""
    is_array = isinstance(source, np.ndarray)
    values = [as_number(_NAME, "each channel of background", value) for value in colour]
    if source.dtype == (np.uint8 if is_array else torch.uint8):
        if not all(0 <= value <= 255 for value in values):
            raise ValueError(
                f"{_NAME}: a colour for uint8 must lie from 0 to 255, but got {colour}"
            )
        values = [round(value) for value in values]
    shape = _shape_along_channels(len(values), source, mask)
    if is_array:
        return np.array(values).astype(source.dtype).reshape(shape)
    if source.device.type == "npu":
        return ops._colour(source.new_empty(0), [float(value) for value in values]).view(shape)
    return torch.tensor(values, dtype=source.dtype, device=source.device).view(shape)


def _colour(like: Tensor, values: Sequence[float]) -> Tensor:
    return torch.cat([like.new_full((1,), value) for value in values])


declare(
    Op(
        "_colour",
        reference=_colour,
        vmap=lambda count, dims, *args: (ops._colour(*args), None),
        onnx=_colour,
        samples=[
            Sample(
                "background_replace's colour",
                lambda like: ops._colour(like.new_empty(0), [3.0, 0.0, 97.0]),
                lambda size, dtype: (random_image(dtype, size),),
                (torch.uint8, *FLOATS),
                exact=True,
            )
        ],
    )
)
