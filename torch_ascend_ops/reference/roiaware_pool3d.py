"""Pooling in two steps: list the (voxel, point) pairs, then reduce the pairs of each voxel.

Both take a few boxes and a few channels at a time, so that memory follows the inputs and outputs.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ._boxes import geometry, locate, needs_float64, runs_of_boxes
from ._precision import widened

_VALUES_AT_ONCE = 1 << 20  # of pairs times channels; bounds the temporaries


def mode_name(mode: str | int) -> str:
    # Written for TorchScript, which cannot compare a value of either type with a constant.
    if isinstance(mode, str):
        if mode in ("max", "avg"):
            return mode
        shown = "'" + mode + "'"
    else:
        if mode in (0, 1):
            return "avg" if mode == 1 else "max"
        shown = str(mode)
    raise ValueError(f"roiaware_pool3d: mode must be 'max' (0) or 'avg' (1), but got {shown}")


def three_sizes(out_size: int | Sequence[int]) -> list[int]:
    # torch.compile cannot ask a symbolic int for its attributes, so the first test spares it that.
    if isinstance(out_size, (int, torch.SymInt)) or not isinstance(out_size, Iterable):
        return [out_size] * 3
    return list(out_size)


@dataclass
class _Voxels:
    """Those of a few boxes that keep a point, and their pairs, sorted by voxel and point."""

    index: Tensor  # of each voxel, flat in (box, x, y, z)
    count: Tensor  # the pairs of each voxel
    slot: Tensor  # of each pair: its voxel's place in `index`
    rank: Tensor  # of each pair: its place in its voxel
    point: Tensor  # of each pair

    def channel_groups(self, rows: Tensor) -> Sequence[Tensor]:
        return torch.split(rows, max(1, _VALUES_AT_ONCE // max(1, len(self.point))), 1)

    def mean(self, features: Tensor) -> Tensor:
        """(voxels, C). A float32 sum of millions of terms would be off by percents."""
        terms = features[self.point].double()
        sums = terms.new_zeros(len(self.index), terms.shape[1]).index_add(0, self.slot, terms)
        return sums / self.count[:, None]

    def argmax(self, features: Tensor) -> Tensor:
        """(voxels, C): the first point with the highest value above -inf, or -1."""

        def per_voxel(values: Tensor, reduction: str) -> Tensor:
            start = values.new_zeros(len(self.index), values.shape[1])
            index = self.slot[:, None].expand_as(values)
            return start.scatter_reduce(0, index, values, reduction, include_self=False)

        def of_group(group: Tensor) -> Tensor:
            values, nobody = group[self.point], len(group)
            eligible = values > -math.inf  # not NaN either
            highest = per_voxel(values.where(eligible, -math.inf), "amax")[self.slot]
            wins = eligible & (values == highest)
            first = per_voxel(self.point[:, None].where(wins, nobody), "amin")
            return first.where(first < nobody, -1)

        return torch.cat([of_group(group) for group in self.channel_groups(features.detach())], 1)


def _voxels(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: Sequence[int],
    max_pts_per_voxel: int,
    origin: str,
    rois_batch: Tensor | None,
    pts_batch: Tensor | None,
) -> Iterator[_Voxels]:
    rois, pts = geometry(rois, pts, pts_feature)
    # With many channels, fewer boxes at a time leave room for wide groups, which are faster.
    for run in runs_of_boxes(len(rois), len(pts) * max(1, pts_feature.shape[1] // 8)):
        inside, coordinates = locate(rois[run], pts, origin)
        if rois_batch is not None and pts_batch is not None:
            inside = inside & (rois_batch[run, None].long() == pts_batch.long())
        box, point = inside.nonzero(as_tuple=True)

        voxel = run.start + box
        for axis, (local, cells) in enumerate(zip(coordinates, out_size, strict=True)):
            size = rois[run][box, 3 + axis]
            from_centre = axis < 2 or origin == "center"
            offset = local[box, point] + (size / 2 if from_centre else 0)
            cell = (offset / (size / cells)).nan_to_num(0).clamp(0, cells).long()
            voxel = voxel * cells + cell.clamp(max=cells - 1)

        voxel, order = voxel.sort(stable=True)
        rank = torch.arange(len(voxel), device=voxel.device) - torch.searchsorted(voxel, voxel)
        kept = rank < max_pts_per_voxel - 1
        index, slot, count = voxel[kept].unique_consecutive(return_inverse=True, return_counts=True)
        yield _Voxels(index, count, slot, rank[kept], point[order][kept])


@needs_float64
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
    rois_batch: Tensor | None = None,
    pts_batch: Tensor | None = None,
) -> Tensor | tuple[Tensor, Tensor, Tensor]:
    """The maximum or the mean of the features in each voxel of each box."""
    sizes, is_max = three_sizes(out_size), mode_name(mode) == "max"
    shape, channels = (len(rois), *sizes), pts_feature.shape[1]
    features = widened(pts_feature)
    listed = math.prod(shape) if return_indices else 0
    argmax = pts.new_full((listed, channels), -1 if is_max else 0, dtype=torch.int32)
    members = pts.new_zeros(listed, max_pts_per_voxel, dtype=torch.int32)

    indices, rows = [], []
    options = sizes, max_pts_per_voxel, origin, rois_batch, pts_batch
    for voxels in _voxels(rois, pts, features, *options):
        if is_max:
            winner = voxels.argmax(features)
            values = features.gather(0, winner.clamp(min=0)).where(winner >= 0, 0)
            if return_indices:
                argmax[voxels.index] = winner.int()
        else:
            values = torch.cat([voxels.mean(group) for group in voxels.channel_groups(features)], 1)
        if return_indices:
            members[voxels.index, 0] = voxels.count.int()
            members[voxels.index[voxels.slot], 1 + voxels.rank] = voxels.point.int()
        indices.append(voxels.index)
        rows.append(values.to(pts_feature.dtype))

    empty = pts_feature.new_zeros(()).expand(math.prod(shape), channels)
    pooled = torch.unflatten(empty.index_put((torch.cat(indices),), torch.cat(rows)), 0, shape)
    if not return_indices:
        return pooled
    return pooled, argmax.unflatten(0, shape), members.unflatten(0, shape)


@needs_float64
def roiaware_pool3d_backward(
    upstream: Tensor,
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: Sequence[int],
    max_pts_per_voxel: int,
    mode: str,
    origin: str,
    rois_batch: Tensor | None,
    pts_batch: Tensor | None,
    with_geometry: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of rois, pts and pts_feature. The first two are zeros, or empty."""
    rois_grad, pts_grad = (x.new_zeros(x.shape if with_geometry else 0) for x in (rois, pts))
    features, by_voxel = widened(pts_feature.detach()), upstream.flatten(0, 3)
    sums = features.new_zeros(features.shape)
    options = out_size, max_pts_per_voxel, origin, rois_batch, pts_batch
    for voxels in _voxels(rois, pts, features, *options):
        terms = widened(by_voxel[voxels.index])
        if mode == "max":
            winner = voxels.argmax(features)
            sums = sums.scatter_add(0, winner.clamp(min=0), terms.where(winner >= 0, 0))
        else:
            groups = map(voxels.channel_groups, (sums, terms / voxels.count[:, None]))
            pairs = zip(*groups, strict=True)
            sums = torch.cat(
                [old.index_add(0, voxels.point, new[voxels.slot]) for old, new in pairs], 1
            )
    return rois_grad, pts_grad, sums.to(pts_feature.dtype)
