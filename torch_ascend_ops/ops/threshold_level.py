from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import reference
from .._declaration import FLOATS, Gradient, Gradients, Op, Sample, random_image, scripted_as
from .._native import ops
from .._numbers import as_cv_integer
from .._registration import declare
from .threshold import square_image

_levels: Callable[..., Tensor] = ops.threshold_levels


def _scripted(
    input: Tensor, method: str = "otsu", dims: list[int] | None = None, mask: Tensor | None = None
) -> Tensor:
    return _levels(input.detach(), method, list(range(input.dim())) if dims is None else dims, mask)


@scripted_as(_scripted)
def threshold_level(
    input: Tensor,
    method: str = "otsu",
    *,
    dims: int | Sequence[int] | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """Chooses a threshold for each image from its histogram, so that `input > level` splits it.

    Args:
        input: uint8 or uint16, which get OpenCV's level, or floats, which get scikit-image's.
        method: "otsu", or for all but uint16 "triangle".
        dims: the dims that make one image; all, by default. They are kept with size 1.
        mask: bool or uint8, and broadcasts to `input`. Only pixels where it is true are counted.

    Returns:
        The levels, which autograd takes for constants. An image with no pixel to count gets 0.

    Raises:
        TypeError: if `input` is not a tensor, or `dims` not integers.
        ValueError: for an unknown `method`.
        RuntimeError: for a dtype, `dims` or `mask` that does not fit.

    Example:
        >>> pages = torch.tensor([[10, 20, 200, 220], [1, 2, 3, 90]], dtype=torch.uint8)
        >>> threshold_level(pages, dims=1).tolist()
        [[20], [3]]
    """
    if not isinstance(input, Tensor):
        raise TypeError(f"threshold_level: input must be a tensor, but got {type(input)}")
    given: Any = [dims] if isinstance(dims, (int, float, np.generic)) else dims
    listed = None if dims is None else [as_cv_integer("threshold_level", "dims", x) for x in given]
    return _scripted(input, method, listed, mask)


def _save(ctx: Any, input: Tensor, *options: Any) -> None:
    ctx.shape = input.shape


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    return (upstream.new_zeros(()).expand(ctx.shape),)  # a level counts as a constant


def _masked_batch(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return random_image(dtype, 2, size, size), torch.rand(size, size) < 0.7


_NO_ONNX = "ONNX has no histogram"

declare(
    Op(
        "threshold_levels",
        reference=lambda input, method, dims, mask: reference.threshold_level(
            input, method, dims=dims, mask=mask
        ),
        gradient=Gradient(_save, _backward),
        onnx=_NO_ONNX,
        samples=[
            Sample(
                "threshold_level",
                lambda input, mask: threshold_level(input, dims=(1, 2), mask=mask),
                _masked_batch,
                (torch.uint8, torch.uint16, *FLOATS),
                exact=True,
                timed=1024,
            )
        ],
    )
)
# One level for one image, with OpenCV's limits: what `cv.threshold` calls.
declare(
    Op(
        "threshold_level",
        reference=lambda src, method: reference.threshold_level(src, method).long().view(()),
        onnx=_NO_ONNX,
        samples=[
            Sample(
                "cv.threshold's level",
                lambda src: ops.threshold_level(src, "triangle"),
                square_image,
                [torch.uint8],
                exact=True,
            )
        ],
    )
)
