from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import reference
from .._declaration import Gradient, Gradients, Op, Sample, random_image, scripted_as
from .._native import ops
from .._registration import declare
from ..reference._sampling import Fill, fill_values
from ..reference.warp import warp_backward, warp_positions
from . import _sampling_onnx
from ._sampling import (
    IMAGE_DTYPES,
    ScriptedFill,
    autocast,
    sample_positions,
    scripted_fill,
    vmap_as_batch,
    vmap_backward_as_batch,
)

_warp: Callable[..., Tensor] = ops.warp
_warp_backward: Callable[..., Gradients] = ops._warp_backward.default


def _scripted(
    input: Tensor,
    flow: Tensor | None = None,
    matrix: Tensor | None = None,
    size: list[int] | None = None,
    mode: str = "bilinear",
    padding_mode: str = "constant",
    fill: ScriptedFill = 0,
    indexing: str = "xy",
) -> Tensor:
    return _warp(input, flow, matrix, size, mode, padding_mode, scripted_fill(fill), indexing)


@scripted_as(_scripted)
def warp(
    input: Tensor,
    flow: Tensor | None = None,
    matrix: Tensor | None = None,
    *,
    size: Sequence[int] | None = None,
    mode: str = "bilinear",
    padding_mode: str = "constant",
    fill: Fill = 0,
    indexing: str = "xy",
) -> Tensor:
    """Reads output pixel `p` of images or volumes at `matrix @ [p, 1] + flow[p]`, in pixels.

    No grid is stored. At least one of `flow` and `matrix` is given, and each may have a batch of 1.

    Args:
        input: (N, C, H, W) or (N, C, D, H, W), so with d = 2 or 3 spatial dims.
        flow: (N, d, *size): how far from its own place each pixel reads.
        matrix: maps the output to the input. It is (d, d + 1), or (d + 1, d + 1) with a division by
            the last row, or a batch of either.
        size: the output's spatial size, in the order of its dims. It defaults to the flow's, else
            to the input's.
        mode: as in `remap`.
        padding_mode: as in `remap`.
        fill: as in `remap`.
        indexing: "xy" if the first component of the flow and the matrix runs along the last dim, as
            in OpenCV and RAFT; "ij" if along the first spatial dim, as in MONAI and VoxelMorph.

    Example:
        >>> row = torch.tensor([[[[10.0, 20.0, 30.0]]]])
        >>> warp(row, matrix=torch.tensor([[1, 0, 0.5], [0, 1, 0]]), padding_mode="border")
        tensor([[[[15., 25., 30.]]]])
    """
    return _warp(input, flow, matrix, size, mode, padding_mode, fill_values(fill), indexing)


def warp_reference(
    input: Tensor, flow: Tensor | None, matrix: Tensor | None, *options: Any
) -> Tensor:
    """`reference.warp` with the schema's arguments."""
    names = "size", "mode", "padding_mode", "fill", "indexing"
    return reference.warp(input, flow, matrix, **dict(zip(names, options, strict=True)))


def _save(
    ctx: Any, input: Tensor, flow: Tensor | None, matrix: Tensor | None, size: Any, *options: Any
) -> None:
    ctx.save_for_backward(input, flow, matrix)
    ctx.options = options


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    return _warp_backward(upstream, *ctx.saved_tensors, *ctx.options, ctx.needs_input_grad[:3])


def _volume_and_flow(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    sizes, positions = sample_positions(size, 3)
    own = torch.meshgrid([torch.arange(n) for n in positions.shape[1:-1]], indexing="ij")
    return random_image(dtype, 2, 1, *sizes), positions.flip(-1).movedim(-1, 1) - torch.stack(own)


def _image_flow_and_matrix(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    sizes, positions = sample_positions(size, 2)
    image = random_image(dtype, 2, 2, *sizes)
    matrix = torch.eye(3) + torch.rand(3, 3) * torch.tensor([[0.1], [0.1], [0.002]])
    projected = warp_positions(image, None, matrix, positions.shape[1:-1], "xy")
    return image, positions.movedim(-1, 1) - projected.unflatten(2, positions.shape[1:-1]), matrix


declare(
    Op(
        "warp",
        reference=warp_reference,
        gradient=Gradient(_save, _backward),
        vmap=partial(vmap_as_batch, _warp),
        autocast=autocast,
        onnx=_sampling_onnx.warp,
        samples=[
            Sample(
                "warp 2-D matrix and flow",
                partial(warp, fill=(0.25, 1)),
                _image_flow_and_matrix,
                IMAGE_DTYPES,
                large=25,
            ),
            Sample(
                "warp 3-D flow", partial(warp, indexing="ij"), _volume_and_flow, large=13, timed=65
            ),
        ],
    )
)
declare(
    Op(
        "_warp_backward",
        reference=warp_backward,
        vmap=partial(vmap_backward_as_batch, _warp_backward),
    )
)
