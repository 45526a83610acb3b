from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, overload

from torch import Tensor, nn

from .._native import ops
from ..reference.roiaware_pool3d import mode_name, three_sizes

_pool: Callable[..., Tensor] = ops.roiaware_pool3d.default
_pool_with_indices: Callable[..., tuple[Tensor, Tensor, Tensor]] = (
    ops.roiaware_pool3d_with_indices.default
)


@overload
def roiaware_pool3d(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: int | Sequence[int],
    max_pts_per_voxel: int = ...,
    mode: str | int = ...,
    *,
    origin: str = ...,
    return_indices: Literal[False] = ...,
) -> Tensor: ...
@overload
def roiaware_pool3d(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: int | Sequence[int],
    max_pts_per_voxel: int = ...,
    mode: str | int = ...,
    *,
    origin: str = ...,
    return_indices: Literal[True],
) -> tuple[Tensor, Tensor, Tensor]: ...
def roiaware_pool3d(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: int | Sequence[int],
    max_pts_per_voxel: int = 128,
    mode: str | int = "max",
    *,
    origin: str = "bottom",
    return_indices: bool = False,
) -> Tensor | tuple[Tensor, Tensor, Tensor]:
    """Cuts each box into voxels, and pools the features of the points in each voxel.

    Args:
        rois: (N, 7) boxes: x, y, z, dx, dy, dz and yaw, counter-clockwise about z.
        pts: (P, 3) points.
        pts_feature: (P, C) features.
        out_size: the voxels along each side of a box: one int, or three.
        max_pts_per_voxel: a voxel keeps its first `max_pts_per_voxel - 1` points.
        mode: "max" or 0, "avg" or 1.
        origin: whether a box's z is its floor ("bottom", as in mmcv) or its middle ("center", as in
            OpenPCDet).
        return_indices: also return mmcv's int32 `argmax` and `pts_idx_of_voxels`.

    Returns:
        The pooled features, (N, out_x, out_y, out_z, C), with 0 in empty voxels.

    Example:
        >>> box = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0]])
        >>> points = torch.tensor([[-1.0, 0, 1], [1, 0, 1], [1.5, 0, 1], [9, 0, 1]])
        >>> features = torch.tensor([[1.0], [2], [4], [8]])
        >>> roiaware_pool3d(box, points, features, (2, 1, 1), mode="avg").flatten()
        tensor([1., 3.])
    """
    pool = _pool_with_indices if return_indices else _pool
    sizes = three_sizes(out_size)
    return pool(rois, pts, pts_feature, sizes, max_pts_per_voxel, mode_name(mode), origin)


class RoIAwarePool3d(nn.Module):
    """`roiaware_pool3d` as a module, with the signature of mmcv's.

    Example:
        >>> pool = RoIAwarePool3d(out_size=4)
        >>> pool(torch.rand(2, 7), torch.rand(100, 3), torch.rand(100, 16)).shape
        torch.Size([2, 4, 4, 4, 16])
    """

    def __init__(
        self,
        out_size: int | Sequence[int],
        max_pts_per_voxel: int = 128,
        mode: str | int = "max",
        *,
        origin: str = "bottom",
    ) -> None:
        super().__init__()
        self.out_size = out_size
        self.max_pts_per_voxel = max_pts_per_voxel
        self.mode = mode_name(mode)
        self.origin = origin

    def forward(self, rois: Tensor, pts: Tensor, pts_feature: Tensor) -> Tensor:
        options = self.out_size, self.max_pts_per_voxel, self.mode
        return roiaware_pool3d(rois, pts, pts_feature, *options, origin=self.origin)

    def extra_repr(self) -> str:
        return (
            f"out_size={self.out_size}, max_pts_per_voxel={self.max_pts_per_voxel}, "
            f"mode={self.mode!r}, origin={self.origin!r}"
        )
