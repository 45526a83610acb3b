from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, overload

import torch
from torch import Tensor, nn

from .. import reference
from .._declaration import (
    Gradient,
    Gradients,
    Op,
    Sample,
    random_image,
)
from .._native import ops
from .._registration import declare
from ..reference._precision import widened
from ..reference.roiaware_pool3d import (
    geometry,
    mode_name,
    pair_shares,
    pairs,
    three_sizes,
)

_INDEX_SLOTS_AT_ONCE = 1 << 22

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


def _reference_pairs(
    rois: Tensor, pts: Tensor, out_size: Sequence[int], max_pts_per_voxel: int, origin: str
) -> Tensor:
    if pts.device.type != "npu":
        return pairs(rois, pts, out_size, max_pts_per_voxel, origin)
    # Only the kernel knows on which side of a voxel's face it put a point within rounding of it.
    # Asking it about a few boxes at a time keeps its dense index tensor small.
    slots = min(max_pts_per_voxel, len(pts) + 1)
    step = max(1, _INDEX_SLOTS_AT_ONCE // (math.prod(out_size) * slots))
    any_feature, found = pts[:, :1].contiguous(), []
    for first in range(0, len(rois), step):
        members = ops.roiaware_pool3d_with_indices(
            rois[first : first + step], pts, any_feature, out_size, slots, "avg", origin
        )[2].view(-1, slots)
        used = torch.arange(slots - 1, device=pts.device) < members[:, :1]
        voxel, slot = used.nonzero(as_tuple=True)
        point = members[voxel, slot + 1].long()
        found.append(torch.stack([voxel + first * math.prod(out_size), point]))
    return torch.cat(found, 1)


def _pairs(rois: Tensor, pts: Tensor, pts_feature: Tensor, *options: Any) -> Any:
    out_size, max_pts_per_voxel, _, origin = options
    boxes_and_points = geometry(rois, pts, pts_feature)
    return ops._roiaware_pairs(*boxes_and_points, out_size, max_pts_per_voxel, origin)


# An op of its own, so that torch.compile does not meet the number of pairs, which depends on data.
@torch.library.custom_op("torch_ascend_ops::_roiaware_pool3d_backward", mutates_args=())
def _roiaware_pool3d_backward(
    grad: Tensor,
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: list[int],
    max_pts_per_voxel: int,
    mode: str,
    origin: str,
) -> Tensor:
    voxel, point = _pairs(rois, pts, pts_feature, out_size, max_pts_per_voxel, mode, origin)
    counted, divisor = pair_shares(voxel, point, pts_feature, mode)
    terms = (widened(grad.flatten(0, 3)[voxel]) / divisor).where(counted, 0)
    return terms.new_zeros(pts_feature.shape).index_add_(0, point, terms).to(pts_feature.dtype)


@_roiaware_pool3d_backward.register_fake
def _(grad: Tensor, rois: Tensor, pts: Tensor, pts_feature: Tensor, *options: Any) -> Tensor:
    return pts_feature.new_empty(pts_feature.shape)


def _save(ctx: Any, rois: Tensor, pts: Tensor, pts_feature: Tensor, *options: Any) -> None:
    ctx.save_for_backward(rois, pts, pts_feature)
    ctx.options = options
    ctx.set_materialize_grads(False)  # or autograd would make zeros for the index outputs


def _backward(ctx: Any, grad: Tensor | None, *_: Any) -> Gradients:
    rois, pts, pts_feature = ctx.saved_tensors
    for_rois, for_pts, for_features = ctx.needs_input_grad[:3]
    feature_grad = None
    if for_features and grad is not None:
        feature_grad = _roiaware_pool3d_backward(grad, rois, pts, pts_feature, *ctx.options)
    # The result is a step function of the geometry, so zero is the true derivative.
    rois_grad = torch.zeros_like(rois) if for_rois else None
    pts_grad = torch.zeros_like(pts) if for_pts else None
    return rois_grad, pts_grad, feature_grad


def _reference(*args: Any, return_indices: bool = False) -> Any:
    return reference.roiaware_pool3d(*args[:-1], origin=args[-1], return_indices=return_indices)


def _lattice_scene(size: int, dtype: torch.dtype) -> Sequence[Tensor]:
    """Features, and turned boxes whose points keep clear of the faces of 2 x 2 x 2 voxels."""
    centres = 10 * torch.arange(float(size))[:, None].expand(-1, 3)
    rois = torch.cat([centres, 1 + torch.rand(size, 4) * 3], 1)
    shape = size, 3 * size, 3
    cells = (torch.rand(shape) * 2.4).floor() + 0.1 + 0.8 * torch.rand(shape)
    x, y, z = ((cells / 2 - torch.tensor([0.5, 0.5, 0])) * rois[:, None, 3:6]).unbind(-1)
    cos, sin = rois[:, 6:].cos(), rois[:, 6:].sin()
    offsets = torch.stack([x * cos - y * sin, x * sin + y * cos, z], -1)
    pts = (rois[:, None, :3] + offsets).flatten(0, 1)
    return random_image(dtype, len(pts), size - 1), rois, pts


def _pool_by_max(features: Tensor, rois: Tensor, pts: Tensor) -> Tensor:
    return roiaware_pool3d(rois, pts, features, 2, 4)


def _pool_with_indices_by_avg(features: Tensor, rois: Tensor, pts: Tensor) -> Tensor:
    return roiaware_pool3d(rois, pts, features, 2, 4, "avg", return_indices=True)[0]


declare(Op("_roiaware_pairs", reference=_reference_pairs))
declare(
    Op(
        "roiaware_pool3d",
        reference=_reference,
        gradient=Gradient(_save, _backward),
        samples=[Sample("roiaware_pool3d max", _pool_by_max, _lattice_scene, exact=True)],
    )
)
declare(
    Op(
        "roiaware_pool3d_with_indices",
        reference=partial(_reference, return_indices=True),
        gradient=Gradient(_save, _backward),
        samples=[Sample("roiaware_pool3d avg", _pool_with_indices_by_avg, _lattice_scene)],
    )
)
