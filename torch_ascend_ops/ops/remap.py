from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import reference
from .._declaration import Op, Sample, random_image, scripted_as
from .._native import ops
from .._registration import declare
from ..reference._sampling import Fill
from ..reference.remap import remap_backward
from . import _sampling_onnx
from ._fill import ScriptedFill, fill_arguments, given_fill, scripted_fill_arguments
from ._sampling import (
    IMAGE_DTYPES,
    autocast,
    gradient_by,
    sample_positions,
    vmap_as_batch,
    vmap_backward_as_batch,
)

_remap: Callable[..., Tensor] = ops.remap
_backward = ops._remap_backward.default


def _scripted(
    input: Tensor,
    positions: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "constant",
    fill: ScriptedFill = 0,
    indexing: str = "xy",
) -> Tensor:
    floats, exact = scripted_fill_arguments(input, fill)
    return _remap(input, positions, mode, padding_mode, floats, indexing, exact)


@scripted_as(_scripted)
def remap(
    input: Tensor,
    positions: Tensor,
    *,
    mode: str = "bilinear",
    padding_mode: str = "constant",
    fill: Fill = 0,
    indexing: str = "xy",
) -> Tensor:
    """Samples images or volumes at positions in pixels. Pixel `i` has its centre at `i`.

    Args:
        input: (N, C, H, W) or (N, C, D, H, W): floats, integers or, with "nearest", labels.
        positions: (N, H_out, W_out, 2) or (N, D_out, H_out, W_out, 3). N may be 1. They are
            float32, float64, or of the dtype of `input`.
        mode: "bilinear", "nearest" or "bicubic". In a volume they are trilinear and tricubic.
        padding_mode: what lies outside the input: "constant" (or "zeros"), "border", "reflection",
            "symmetric" or "wrap".
        fill: the constant: a number, or one for each channel.
        indexing: "xy" if a position's first component runs along the input's last dim, as in torch
            and OpenCV; "ij" if along its first spatial dim, as in SciPy.

    Returns:
        A contiguous (N, C, H_out, W_out) or (N, C, D_out, H_out, W_out), in the dtype of `input`.

    Raises:
        ValueError: for an unknown option, or a fill that does not fit the channels or the dtype.
        RuntimeError: for shapes, dtypes or devices that do not fit together.

    Example:
        >>> row = torch.tensor([[[[10.0, 20.0]]]])
        >>> remap(row, torch.tensor([[[[-1, 0], [-0.5, 0], [0.5, 0]]]]), fill=255)
        tensor([[[[255.0000, 132.5000,  15.0000]]]])
    """
    floats, exact = fill_arguments(input, fill)
    return _remap(input, positions, mode, padding_mode, floats, indexing, exact)


def remap_reference(
    input: Tensor, positions: Tensor, mode: str, padding_mode: str, fill: Fill, indexing: str
) -> Tensor:
    """`reference.remap` with its options by position."""
    options: Any = {"mode": mode, "padding_mode": padding_mode, "fill": fill, "indexing": indexing}
    return reference.remap(input, positions, **options)


def _with_one_fill(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(input: Tensor, positions: Tensor, *options: Any) -> Tensor:
        mode, padding_mode, floats, indexing, exact = options
        fill = given_fill(input, floats, exact)
        return function(input, positions, mode, padding_mode, fill, indexing)

    return call


def _inputs(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    sizes, positions = sample_positions(size, 2)
    return random_image(dtype, 2, 2, *sizes), positions


declare(
    Op(
        "remap",
        reference=_with_one_fill(remap_reference),
        gradient=gradient_by(_backward, option_count=4),
        vmap=partial(vmap_as_batch, _remap),
        autocast=autocast,
        onnx=_with_one_fill(_sampling_onnx.remap),
        samples=[
            Sample("remap", partial(remap, padding_mode="wrap"), _inputs, IMAGE_DTYPES, timed=513)
        ],
    )
)
declare(
    Op("_remap_backward", reference=remap_backward, vmap=partial(vmap_backward_as_batch, _backward))
)
