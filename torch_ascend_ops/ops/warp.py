from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import reference
from .._declaration import Gradient, Gradients, Op, Sample, random_image, scripted_as
from .._native import ops
from .._registration import declare
from ..reference._sampling import Fill
from ..reference.warp import warp_backward, warp_positions
from . import _sampling_onnx
from ._fill import ScriptedFill, fill_arguments, given_fill, scripted_fill_arguments
from ._sampling import (
    IMAGE_DTYPES,
    autocast,
    sample_positions,
    vmap_as_batch,
    vmap_backward_as_batch,
)

_warp: Callable[..., Tensor] = ops.warp
_warp_backward: Callable[..., Gradients] = ops._warp_backward.default

Matrix = Tensor | NDArray[Any] | Sequence[Any]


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
    floats, exact = scripted_fill_arguments(input, fill)
    return _warp(input, flow, matrix, size, mode, padding_mode, floats, indexing, exact)


@scripted_as(_scripted)
def warp(
    input: Tensor,
    flow: Tensor | None = None,
    matrix: Matrix | None = None,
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
        flow: (N, d, *size): how far from its own place each pixel reads; float32, float64, or of
            the dtype of `input`.
        matrix: maps the output to the input. It is (d, d + 1), or (d + 1, d + 1) with a division by
            the last row, or a batch of either: a tensor, a NumPy array or nested lists.
        size: the output's spatial size, in the order of its dims. It defaults to the flow's, else
            to the input's.
        mode: as in `remap`.
        padding_mode: as in `remap`.
        fill: as in `remap`.
        indexing: "xy" if the first component of the flow and the matrix runs along the last dim, as
            in OpenCV and RAFT; "ij" if along the first spatial dim, as in MONAI and VoxelMorph.

    Returns:
        A contiguous (N, C, *size), in the dtype of `input`.

    Raises:
        ValueError: for an unknown option, a bad `size` or `fill`, or neither flow nor matrix.
        RuntimeError: for shapes, dtypes or devices that do not fit together.

    Example:
        >>> row = torch.tensor([[[[10.0, 20.0, 30.0]]]])
        >>> warp(row, matrix=torch.tensor([[1, 0, 0.5], [0, 1, 0]]), padding_mode="border")
        tensor([[[[15., 25., 30.]]]])
    """
    floats, exact = fill_arguments(input, fill)
    tensor, numbers = _matrix_arguments(input, matrix)
    return _warp(input, flow, tensor, size, mode, padding_mode, floats, indexing, exact, numbers)


def _matrix_arguments(input: Tensor, matrix: Matrix | None) -> tuple[Tensor | None, list[float]]:
    """One constant matrix goes as numbers, for which the NPU needs no copy from the host."""
    if matrix is None or isinstance(matrix, (Tensor, torch.fx.Proxy)):
        return matrix, []
    # To the compiler an array is a tensor, whose values may change.
    is_array = isinstance(matrix, np.ndarray)
    rows: Any = matrix.tolist() if is_array and not torch.compiler.is_compiling() else matrix  # type: ignore[union-attr]
    if _is_one_matrix(rows):
        return None, [float(number) for row in rows for number in row]
    try:
        # NumPy, unlike torch, refuses to drop the gradient of a tensor in a list.
        array = np.array(matrix, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(
            f"warp: matrix must be a tensor, a NumPy array or nested lists of numbers ({error})"
        ) from None
    return torch.from_numpy(array).to(_matrix_dtype(input)).to(input.device), []


def _is_one_matrix(rows: Any) -> bool:
    if not isinstance(rows, (list, tuple)) or not all(isinstance(x, (list, tuple)) for x in rows):
        return False
    widths = [len(row) for row in rows]
    has_shape = widths in ([3] * 2, [3] * 3, [4] * 3, [4] * 4)
    return has_shape and all(isinstance(x, (int, float)) for row in rows for x in row)


def _matrix_dtype(input: Tensor) -> torch.dtype:
    return torch.float64 if input.is_cpu or input.dtype == torch.float64 else torch.float32


def _given_matrix(input: Tensor, matrix: Tensor | None, numbers: Sequence[float]) -> Tensor | None:
    """The reverse of `_matrix_arguments`."""
    if not numbers:
        return matrix
    # The ONNX exporter loses what `torch.tensor` makes here.
    parts = [input.new_full((), x, dtype=_matrix_dtype(input)) for x in numbers]
    return torch.stack(parts).view(-1, input.dim() - 1)


def _with_one_matrix_and_fill(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(input: Tensor, flow: Tensor | None, matrix: Tensor | None, *options: Any) -> Tensor:
        size, mode, padding_mode, floats, indexing, exact, numbers = options
        matrix, fill = _given_matrix(input, matrix, numbers), given_fill(input, floats, exact)
        return function(input, flow, matrix, size, mode, padding_mode, fill, indexing)

    return call


def _backward_reference(
    upstream: Tensor, input: Tensor, flow: Tensor | None, matrix: Tensor | None, *options: Any
) -> Gradients:
    *leading, wanted, numbers = options
    wanted = [*wanted[:2], wanted[2] and matrix is not None]
    matrix = _given_matrix(input, matrix, numbers)
    return warp_backward(upstream, input, flow, matrix, *leading, wanted)  # type: ignore[call-arg]


def warp_reference(
    input: Tensor, flow: Tensor | None, matrix: Tensor | None, *options: Any
) -> Tensor:
    """`reference.warp` with its options by position."""
    names = "size", "mode", "padding_mode", "fill", "indexing"
    return reference.warp(input, flow, matrix, **dict(zip(names, options, strict=True)))


def _save(
    ctx: Any, input: Tensor, flow: Tensor | None, matrix: Tensor | None, size: Any, *options: Any
) -> None:
    ctx.save_for_backward(input, flow, matrix)
    *ctx.options, _, ctx.matrix_numbers = options


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    wanted = ctx.needs_input_grad[:3]
    return _warp_backward(upstream, *ctx.saved_tensors, *ctx.options, wanted, ctx.matrix_numbers)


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
        reference=_with_one_matrix_and_fill(warp_reference),
        gradient=Gradient(_save, _backward),
        vmap=partial(vmap_as_batch, _warp),
        autocast=autocast,
        onnx=_with_one_matrix_and_fill(_sampling_onnx.warp),
        samples=[
            Sample(
                "warp 2-D matrix and flow",
                partial(warp, fill=(0.25, 1)),
                _image_flow_and_matrix,
                IMAGE_DTYPES,
                large=25,
            ),
            Sample(
                "warp 2-D by a list",
                partial(warp, matrix=[[1, 0.25, -0.625], [-0.25, 1, 0.375]], fill=(0.5, 0)),
                lambda size, dtype: (random_image(dtype, 2, 2, size, size + 1),),
                IMAGE_DTYPES,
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
        reference=_backward_reference,
        vmap=partial(vmap_backward_as_batch, _warp_backward),
    )
)
