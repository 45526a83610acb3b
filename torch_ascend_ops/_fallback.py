"""What serves the calls that have no kernel. The C++ ops come here after checking the arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from . import _npu, reference
from ._native import ops, with_defaults
from .reference._precision import widened
from .reference.grid_sample import finite_grid, is_tame, zero_lost_points
from .reference.roiaware_pool3d import pairs

# Numbered as aten::grid_sampler takes them.
INTERPOLATIONS = {"bilinear": 0, "nearest": 1, "bicubic": 2}
PADDINGS = {"zeros": 0, "border": 1, "reflection": 2}
_INDEX_SLOTS_AT_ONCE = 1 << 22

_library = torch.library.Library("torch_ascend_ops_fallback", "DEF")


def _grid_sample(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    if mode != "bicubic":
        return reference.grid_sample(input, grid, mode, padding_mode, align_corners)
    # In float32, since torch's half kernel loses the coordinates of all but small images.
    options = INTERPOLATIONS[mode], PADDINGS[padding_mode], align_corners
    if is_tame(grid):
        return torch.grid_sampler_2d(widened(input), widened(grid), *options).to(input.dtype)
    finite = finite_grid(widened(grid), padding_mode)
    output = torch.grid_sampler_2d(widened(input), finite, *options)
    return (zero_lost_points(output, grid) if padding_mode == "zeros" else output).to(input.dtype)


def plain_rotate(input: Tensor, angle: int, dims: Sequence[int]) -> Tensor:
    return reference.rot90(input, -angle // 90, dims)


def _roiaware_pool3d(*args: Any) -> Any:
    return reference.roiaware_pool3d(*args[:-1], origin=args[-1])


def _roiaware_pool3d_with_indices(*args: Any) -> Any:
    return reference.roiaware_pool3d(*args[:-1], origin=args[-1], return_indices=True)


def _roiaware_pairs(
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


def _register(name: str, function: Callable[..., Any]) -> None:
    def fallback(*args: Any) -> Any:
        device = args[0].device
        if device.type != "npu":
            return function(*args)
        if reason := _npu.unavailable_reason():
            raise RuntimeError(f"torch_ascend_ops cannot run {name} on {device}: {reason}")
        if all(arg.element_size() < 8 for arg in args if isinstance(arg, Tensor)):
            return function(*args)
        # The chip has no 64-bit arithmetic, and torch_npu would quietly compute in float32.
        results = function(*tree_map_only(Tensor, Tensor.cpu, args))
        return tree_map_only(Tensor, lambda result: result.to(device), results)

    _library.define(str(getattr(ops, name).default._schema).partition("::")[2])
    _library.impl(name, with_defaults(name, fallback), "CompositeExplicitAutograd")


_register("grid_sample", _grid_sample)
_register("threshold", reference.threshold)
_register("threshold_cv", reference.cv_threshold)
_register("rotate", plain_rotate)
_register("background_replace", reference.background_replace)
_register("roiaware_pool3d", _roiaware_pool3d)
_register("roiaware_pool3d_with_indices", _roiaware_pool3d_with_indices)
_register("_roiaware_pairs", _roiaware_pairs)
