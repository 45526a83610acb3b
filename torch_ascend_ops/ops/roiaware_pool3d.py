from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, overload

import torch
from torch import Tensor, nn
from torch.jit.annotations import BroadcastingList3

from .. import reference
from .._declaration import Op, Sample, random_image, scripted_as
from .._native import ops
from .._registration import declare
from .._registration.scripting import scripted_with_indices_as
from ..reference.roiaware_pool3d import mode_name, three_sizes
from ._box_samples import lattice_scene
from .roiaware_pool3d_backward import GRADIENT

_pool: Callable[..., Tensor] = ops.roiaware_pool3d.default
_pool_with_indices: Callable[..., tuple[Tensor, Tensor, Tensor]] = (
    ops.roiaware_pool3d_with_indices.default
)


# TorchScript has no keyword-only defaults, and needs a function for each type of result.
def _scripted(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: BroadcastingList3[int],
    max_pts_per_voxel: int = 128,
    mode: str | int = "max",
    origin: str = "bottom",
    return_indices: bool = False,
    rois_batch: Tensor | None = None,
    pts_batch: Tensor | None = None,
) -> Tensor:
    if return_indices:
        raise ValueError("roiaware_pool3d: for return_indices, script a function that calls it")
    name = mode_name(mode)
    return ops.roiaware_pool3d(  # type: ignore[no-any-return]
        rois, pts, pts_feature, out_size, max_pts_per_voxel, name, origin, rois_batch, pts_batch
    )


def _scripted_with_indices(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: BroadcastingList3[int],
    max_pts_per_voxel: int = 128,
    mode: str | int = "max",
    origin: str = "bottom",
    return_indices: bool = True,
    rois_batch: Tensor | None = None,
    pts_batch: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    name = mode_name(mode)
    return ops.roiaware_pool3d_with_indices(  # type: ignore[no-any-return]
        rois, pts, pts_feature, out_size, max_pts_per_voxel, name, origin, rois_batch, pts_batch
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
    rois_batch: Tensor | None = ...,
    pts_batch: Tensor | None = ...,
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
    rois_batch: Tensor | None = ...,
    pts_batch: Tensor | None = ...,
) -> tuple[Tensor, Tensor, Tensor]: ...
@scripted_with_indices_as(_scripted_with_indices, _scripted)
@scripted_as(_scripted)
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
        rois_batch: (N,) integer scene numbers, in any order. A box takes only its scene's points.
        pts_batch: (P,) the scene of each point. Give both or neither.

    Returns:
        The pooled features, (N, out_x, out_y, out_z, C), with 0 in empty voxels. With
        `return_indices`, they and the two index tensors.

    Raises:
        ValueError: for an unknown option, a count below 1, or only one of the two batch tensors.
        RuntimeError: for shapes, dtypes or devices that do not fit together.

    Example:
        >>> box = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0]])
        >>> points = torch.tensor([[-1.0, 0, 1], [1, 0, 1], [1.5, 0, 1], [9, 0, 1]])
        >>> features = torch.tensor([[1.0], [2], [4], [8]])
        >>> roiaware_pool3d(box, points, features, (2, 1, 1), mode="avg").flatten()
        tensor([1., 3.])
    """
    pool = _pool_with_indices if return_indices else _pool
    options = three_sizes(out_size), max_pts_per_voxel, mode_name(mode), origin
    return pool(rois, pts, pts_feature, *options, rois_batch, pts_batch)


class RoIAwarePool3d(nn.Module):
    """`roiaware_pool3d` as a module, with the signature of mmcv's.

    Its `forward` takes that function's tensors, and has its result and its errors.

    Args:
        out_size: as in `roiaware_pool3d`.
        max_pts_per_voxel: likewise.
        mode: likewise.
        origin: likewise.

    Raises:
        ValueError: for an unknown `mode`.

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

    def forward(
        self,
        rois: Tensor,
        pts: Tensor,
        pts_feature: Tensor,
        rois_batch: Tensor | None = None,
        pts_batch: Tensor | None = None,
    ) -> Tensor:
        return roiaware_pool3d(
            rois,
            pts,
            pts_feature,
            self.out_size,
            self.max_pts_per_voxel,
            self.mode,
            origin=self.origin,
            rois_batch=rois_batch,
            pts_batch=pts_batch,
        )

    def extra_repr(self) -> str:
        return (
            f"out_size={self.out_size}, max_pts_per_voxel={self.max_pts_per_voxel}, "
            f"mode={self.mode!r}, origin={self.origin!r}"
        )


def _reference(*args: Any, return_indices: bool = False) -> Any:
    keywords = dict(zip(("origin", "rois_batch", "pts_batch"), args[-3:], strict=True))
    return reference.roiaware_pool3d(*args[:-3], return_indices=return_indices, **keywords)


def _one_scene(size: int, dtype: torch.dtype) -> Sequence[Tensor]:
    rois, pts = lattice_scene(size)
    return random_image(dtype, len(pts), size - 1), rois, pts


def _two_scenes(size: int, dtype: torch.dtype) -> Sequence[Tensor]:
    features, rois, pts = _one_scene(size, dtype)
    return features, rois, pts, torch.randint(2, (len(pts),))


def _pool_by_max(features: Tensor, rois: Tensor, pts: Tensor) -> Tensor:
    return roiaware_pool3d(rois, pts, features, 2, 4)


def _pool_scenes_by_avg(features: Tensor, rois: Tensor, pts: Tensor, scenes: Tensor) -> Tensor:
    rois_batch = scenes[: rois.shape[0]]
    return roiaware_pool3d(
        rois,
        pts,
        features,
        2,
        4,
        "avg",
        return_indices=True,
        rois_batch=rois_batch,
        pts_batch=scenes,
    )[0]


_NO_ONNX_FORM = "ONNX has no operator that pools points into the voxels of boxes"

declare(
    Op(
        "roiaware_pool3d",
        reference=_reference,
        gradient=GRADIENT,
        onnx=_NO_ONNX_FORM,
        samples=[Sample("roiaware_pool3d max", _pool_by_max, _one_scene, exact=True, timed=65)],
    )
)
declare(
    Op(
        "roiaware_pool3d_with_indices",
        reference=partial(_reference, return_indices=True),
        gradient=GRADIENT,
        onnx=_NO_ONNX_FORM,
        samples=[Sample("roiaware_pool3d avg", _pool_scenes_by_avg, _two_scenes)],
    )
)
