"""Pooling in two steps: list the (voxel, point) pairs, then reduce the pairs of each voxel."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ._precision import widened

_MODES: dict[str | int, str] = {"max": "max", 0: "max", "avg": "avg", 1: "avg"}
_TESTS_AT_ONCE = 1 << 21  # of a point against a box; bounds the temporaries


def mode_name(mode: str | int) -> str:
    if mode not in _MODES:
        raise ValueError(f"roiaware_pool3d: mode must be 'max' (0) or 'avg' (1), but got {mode!r}")
    return _MODES[mode]


def three_sizes(out_size: int | Sequence[int]) -> list[int]:
    return list(out_size) if hasattr(out_size, "__iter__") else [out_size] * 3


def geometry(rois: Tensor, pts: Tensor, pts_feature: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes and points, in the dtype that the features are computed in."""
    dtype = torch.promote_types(pts_feature.dtype, torch.float32)
    return rois.detach().to(dtype), pts.detach().to(dtype)


def _points_in_boxes(rois: Tensor, pts: Tensor, out_size: Sequence[int], origin: str) -> Tensor:
    x, y, z = (pts - rois[:, None, :3]).unbind(-1)
    length, width, height, yaw = rois[:, 3:, None].unbind(1)
    along = x * yaw.cos() + y * yaw.sin()
    across = y * yaw.cos() - x * yaw.sin()
    in_height = (z >= 0) & (z <= height) if origin == "bottom" else z.abs() <= height / 2
    inside = (along.abs() < length / 2) & (across.abs() < width / 2) & in_height
    proper = rois.isfinite().all(1) & (rois[:, 3:6] > 0).all(1)
    box, point = (inside & proper[:, None]).nonzero(as_tuple=True)

    voxel = box
    for axis, (local, count) in enumerate(zip((along, across, z), out_size, strict=True)):
        size = rois[box, 3 + axis]
        from_centre = axis < 2 or origin == "center"
        offset = local[box, point] + (size / 2 if from_centre else 0)
        cell = (offset / (size / count)).nan_to_num(0).clamp(0, count - 1)
        voxel = voxel * count + cell.long()
    return torch.stack([voxel, point])


def _rank_in_run(sorted_voxels: Tensor) -> Tensor:
    first = torch.searchsorted(sorted_voxels, sorted_voxels)
    return torch.arange(len(first), device=first.device) - first


def pairs(
    rois: Tensor, pts: Tensor, out_size: Sequence[int], max_pts_per_voxel: int, origin: str
) -> Tensor:
    """(2, pairs): the flat voxel and the point of each kept pair, sorted by both."""
    found = [pts.new_empty((2, 0), dtype=torch.int64)]
    step = max(1, _TESTS_AT_ONCE // max(1, len(pts)))
    for first in range(0, len(rois), step):
        found.append(_points_in_boxes(rois[first : first + step], pts, out_size, origin))
        found[-1][0] += first * math.prod(out_size)
    unsorted = torch.cat(found, 1)
    by_voxel = unsorted[:, unsorted[0].argsort(stable=True)]
    return by_voxel[:, _rank_in_run(by_voxel[0].contiguous()) < max_pts_per_voxel - 1]


def pair_shares(
    voxel: Tensor, point: Tensor, pts_feature: Tensor, mode: str
) -> tuple[Tensor, Tensor]:
    """How each pair enters its voxel's result: (which channels it counts in, the divisor)."""
    occupied, slot, count = voxel.unique(return_inverse=True, return_counts=True)
    values = widened(pts_feature.detach()[point])
    if mode == "avg":
        return torch.ones_like(values, dtype=torch.bool), count[slot, None].to(values.dtype)

    def per_voxel(source: Tensor, reduction: str) -> Tensor:
        index = slot[:, None].expand_as(source)
        start = source.new_zeros(len(occupied), source.shape[1])
        return start.scatter_reduce(0, index, source, reduction, include_self=False)[slot]

    eligible = values > -math.inf  # not NaN either
    highest = eligible & (values == per_voxel(values.where(eligible, -math.inf), "amax"))
    first = per_voxel(point[:, None].where(highest, len(pts_feature)), "amin")
    return point[:, None] == first, values.new_ones(())


def pool_pairs(voxel: Tensor, point: Tensor, pts_feature: Tensor, voxels: int, mode: str) -> Tensor:
    """(voxels, C) pooled features; differentiable in `pts_feature`."""
    counted, divisor = pair_shares(voxel, point, pts_feature, mode)
    terms = widened(pts_feature)[point].where(counted, 0)
    sums = terms.new_zeros(voxels, pts_feature.shape[1]).index_add(0, voxel, terms)
    if mode == "avg":
        sums = sums / divisor.new_ones(voxels, 1).index_put((voxel,), divisor)
    return sums.to(pts_feature.dtype)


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
    """The maximum or the mean of the features in each voxel of each box."""
    sizes, mode = three_sizes(out_size), mode_name(mode)
    voxel, point = pairs(*geometry(rois, pts, pts_feature), sizes, max_pts_per_voxel, origin)
    voxels, shape = len(rois) * math.prod(sizes), (len(rois), *sizes)
    pooled = pool_pairs(voxel, point, pts_feature, voxels, mode)
    if not return_indices:
        return torch.unflatten(pooled, 0, shape)

    argmax = torch.full_like(pooled, -1 if mode == "max" else 0, dtype=torch.int32)
    if mode == "max":
        pair, channel = pair_shares(voxel, point, pts_feature, mode)[0].nonzero(as_tuple=True)
        argmax[voxel[pair], channel] = point[pair].int()
    members = argmax.new_zeros(voxels, max_pts_per_voxel)
    members[:, 0] = voxel.bincount(minlength=voxels)
    members[voxel, 1 + _rank_in_run(voxel.contiguous())] = point.int()
    return pooled.unflatten(0, shape), argmax.unflatten(0, shape), members.unflatten(0, shape)
