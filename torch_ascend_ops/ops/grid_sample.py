from __future__ import annotations

from collections.abc import Callable

from torch import Tensor

from .._native import ops

_grid_sample: Callable[..., Tensor] = ops.grid_sample


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Samples images or volumes at the points of a grid, as `F.grid_sample` does.

    Args:
        input: (N, C, H, W) or (N, C, D, H, W).
        grid: (N, H_out, W_out, 2) or (N, D_out, H_out, W_out, 3): x, y and z, each running from -1
            to 1 across the input. It may be float32 beside a half or bfloat16 input.
        mode: "bilinear", "nearest" or, for images, "bicubic".
        padding_mode: what lies outside the input: "zeros", "border" or "reflection".
        align_corners: whether -1 and 1 are the centres of the corner pixels rather than their outer
            edges. None is False.

    Example:
        >>> image = torch.tensor([[[[0.0, 10.0], [20.0, 30.0]]]])
        >>> grid_sample(image, torch.zeros(1, 1, 1, 2))
        tensor([[[[15.]]]])
    """
    return _grid_sample(
        input, grid, mode, padding_mode, align_corners is not None and bool(align_corners)
    )
