from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import reference
from .._arrays import Image, ImageOp, check_destination, check_image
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
from ..reference.background_replace import missing_channel_dim
from .background_replace_backward import BACKGROUND_REPLACE_GRADIENT
from .colour import colour_beside

_NAME = "background_replace"
_BLEND = ImageOp(_NAME, image=1)
_blend = ops.background_replace.default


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

    Returns:
        `out`, or an image like `source`, with its layout if that is dense.

    Raises:
        TypeError: if an image or a number of the colour is something else.
        ValueError: for a colour that does not fit `source`, or a read-only `out`.
        RuntimeError: for a dtype, shape or device that does not fit `source`.

    Example:
        >>> photo = torch.full((1, 2, 3), 100, dtype=torch.uint8)
        >>> background_replace((0, 255, 0), photo, torch.tensor([[1.0, 0.2]])).tolist()
        [[[100, 100, 100], [20, 224, 20]]]
    """
    if out is None and type(background) is type(source) is type(mask) is Tensor:
        return _blend(background, source, mask)  # type: ignore[no-any-return]
    check_image(_NAME, "source", source)
    check_image(_NAME, "mask", mask)
    if isinstance(background, (tuple, list)):
        background = colour_beside(source, mask, background)
    check_image(_NAME, "background", background)
    check_destination(_NAME, "source", source, "out", out)
    return _BLEND.run(out, None, background, source, mask)  # type: ignore[no-any-return]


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
    frames = background_replace(background, source, mask)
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
                "background_replace on a tuple",
                function=partial(background_replace, (1, 0.25)),
                inputs=lambda size, dtype: _colour_behind_a_photo(size, dtype)[1:],
            ),
            _sample(
                "background_replace NCHW, out",
                function=_over_the_source,
                inputs=_still_behind_frames,
            ),
        ],
    )
)
