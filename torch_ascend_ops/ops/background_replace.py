from __future__ import annotations

from collections.abc import Callable

from torch import Tensor

from .._native import ops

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
