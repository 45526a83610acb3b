from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import reference
from .._arrays import Image, as_input_tensor, check_destination, run, run_into_new_array
from .._declaration import (
    FLOATS,
    MappedDims,
    Op,
    Sample,
    autocast_to_float32,
    mapped_first,
    random_image,
    scripted_as,
)
from .._native import ops
from .._registration import declare
from ..reference.background_replace import broadcastable_mask, missing_channel_dim
from .background_replace_backward import BACKGROUND_REPLACE_GRADIENT

_BLEND = ops.background_replace.default, ops.background_replace_into.default


def _colour(colour: Sequence[float], source: Tensor, mask: Tensor) -> Tensor:
    """A tensor of the colour that lies along the source's channels."""
    if source.dtype == torch.uint8 and not all(0 <= value <= 255 for value in colour):
        raise ValueError(
            f"background_replace: a colour for uint8 must lie from 0 to 255, but got {colour}"
        )
    mask_shape = (1, 1, 1, *broadcastable_mask(mask, source.shape).shape)
    dims = [
        dim
        for dim in (-1, -3)
        if source.dim() >= -dim and source.shape[dim] == len(colour) and mask_shape[dim] == 1
    ]
    if len(colour) != 1 and len(dims) != 1:
        raise ValueError(
            f"background_replace: a colour of {len(colour)} numbers must fit either the last or "
            "the third from last dim of source, with the mask constant along it, but source has "
            f"shape {list(source.shape)} and mask {list(mask.shape)}. Pass a tensor that "
            "broadcasts to source instead"
        )
    values = [float(value) if source.is_floating_point() else round(value) for value in colour]
    shape = () if len(colour) == 1 else (-1,) if dims == [-1] else (-1, 1, 1)
    return torch.tensor(values, dtype=source.dtype, device=source.device).view(shape)


def _operand(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return as_input_tensor(value)
    if not isinstance(value, (Tensor, torch.fx.Proxy)):
        raise TypeError(
            f"background_replace: {name} must be a tensor or a NumPy array, but got {type(value)}"
        )
    return value


def _scripted(
    background: Tensor, source: Tensor, mask: Tensor, out: Tensor | None = None
) -> Tensor:
    if out is None:
        return torch.ops.torch_ascend_ops.background_replace(background, source, mask)  # type: ignore[no-any-return]
    torch.ops.torch_ascend_ops.background_replace_into(background, source, mask, out)
    return out


@scripted_as(_scripted)
def background_replace(
    background: Tensor | NDArray[Any] | Sequence[float],
    source: Image,
    mask: Tensor | NDArray[Any],
    *,
    out: Image | None = None,
) -> Image:
    """Computes `source * mask + background * (1 - mask)`, with the shape and dtype of `source`.

    Args:
        background: a colour as a tuple of numbers, or an image that has the dtype of `source` and
            broadcasts to it: one still for a batch of frames, or a frame each.
        source: a tensor or a NumPy array, and the result is of its kind. uint8 or floating point,
            in any layout. uint8 results are rounded and saturated.
        mask: a float from 0 to 1 (not clamped), a uint8 from 0 to 255, or a bool. It broadcasts to
            `source`, or has its shape without the channels, as (H, W) beside (H, W, 3) and
            (N, H, W) beside (N, 3, H, W).
        out: where to write, with the shape and dtype of `source`; it may be one of the inputs.

    Example:
        >>> photo = torch.full((1, 2, 3), 100, dtype=torch.uint8)
        >>> background_replace((0, 255, 0), photo, torch.tensor([[1.0, 0.2]])).tolist()
        [[[100, 100, 100], [20, 224, 20]]]
    """
    if out is None and type(background) is type(source) is type(mask) is Tensor:
        return _BLEND[0](background, source, mask)  # type: ignore[no-any-return]
    image, weights = _operand("source", source), _operand("mask", mask)
    if isinstance(background, (tuple, list)):
        behind = _colour(background, image, weights)
    else:
        behind = _operand("background", background)
    check_destination("background_replace", "source", source, "out", out)
    if out is None and isinstance(source, np.ndarray) and source.flags.c_contiguous:
        result = run_into_new_array(_BLEND[1], source, source.shape, behind, image, weights)
    else:
        result = run(_BLEND, source, out, behind, image, weights)
    return cast("Image", result)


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


def _over_the_source(background: Tensor, source: Tensor, mask: Tensor) -> Tensor:
    # Under vmap, `out` must be mapped whenever an input is.
    frames = source + torch.zeros_like(background_replace(background, source, mask))
    return background_replace(background, frames, mask, out=frames)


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
            _sample("background_replace HWC", inputs=_colour_behind_a_photo, timed=1080),
            _sample(
                "background_replace NCHW, out",
                function=_over_the_source,
                inputs=_still_behind_frames,
            ),
        ],
    )
)
