from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import reference
from .._declaration import (
    FLOATS,
    MappedDims,
    Op,
    Sample,
    autocast_to_float32,
    mapped_first,
    random_image,
)
from .._native import ops
from .._registration import declare
from ..reference.background_replace import missing_channel_dim
from .background_replace_backward import BACKGROUND_REPLACE_GRADIENT

_background_replace: Callable[..., Tensor] = ops.background_replace


def background_replace(background: Tensor, source: Tensor, mask: Tensor) -> Tensor:
    """Computes `source * mask + background * (1 - mask)`, with the shape and dtype of `source`.

    Args:
        background: has the dtype of `source` and broadcasts to it: a colour, one still for a batch
            of frames, or a frame each.
        source: uint8 or floating point, in any layout. uint8 results are rounded and saturated.
        mask: a float from 0 to 1 (not clamped), a uint8 from 0 to 255, or a bool. It broadcasts to
            `source`, or has its shape without the last dim, as (H, W) beside (H, W, 3).

    Example:
        >>> green = torch.tensor([0, 255, 0], dtype=torch.uint8)
        >>> photo = torch.full((1, 2, 3), 100, dtype=torch.uint8)
        >>> background_replace(green, photo, torch.tensor([[1.0, 0.2]])).tolist()
        [[[100, 100, 100], [20, 224, 20]]]
    """
    return _background_replace(background, source, mask)


def _vmap(count: int, dims: MappedDims, *tensors: Tensor) -> Any:
    background, source, mask = (
        mapped_first(tensor, dim, count) for tensor, dim in zip(tensors, dims, strict=True)
    )

    def aligned(tensor: Tensor) -> Tensor:
        return tensor[(slice(None), *[None] * (source.dim() - tensor.dim()))]

    if channels := missing_channel_dim(mask.shape[1:], source.shape[1:]):
        mask = mask.unsqueeze(channels + 1)
    return ops.background_replace(aligned(background), source, aligned(mask)), 0


def _autocast(background: Tensor, source: Tensor, mask: Tensor) -> Sequence[Tensor]:
    # Autocast decides which of the two images reach here in half precision; promote, as `+` does.
    if background.dtype != source.dtype:
        background, source = autocast_to_float32(background), autocast_to_float32(source)
    return background, source, mask


def _colour_behind_a_photo(size: int, dtype: torch.dtype) -> Sequence[Tensor]:
    photo = random_image(dtype, size, size + 1, 2)
    return random_image(dtype, 2), photo, torch.rand(size, size + 1)


def _still_behind_frames(size: int, dtype: torch.dtype) -> Sequence[Tensor]:
    shapes = (3, size, size + 1), (2, 3, size, size + 1), (2, 1, size, size + 1)
    return [random_image(dtype, *shape) for shape in shapes]


_sample = partial(Sample, function=background_replace, dtypes=(torch.uint8, *FLOATS), large=101)

declare(
    Op(
        "background_replace",
        reference=reference.background_replace,
        gradient=BACKGROUND_REPLACE_GRADIENT,
        vmap=_vmap,
        autocast=_autocast,
        onnx=reference.background_replace,
        writing_form="background_replace_into",
        samples=[
            _sample("background_replace HWC", inputs=_colour_behind_a_photo),
            _sample("background_replace NCHW", inputs=_still_behind_frames),
        ],
    )
)
