"""The derivatives of every op, in torch operations so that they hold on any device.

Ordinary autograd runs the kernel forward and a formula backward. Forward mode and the transforms of
`torch.func` cannot use such a formula, so they differentiate the op's plain-torch form instead.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from . import reference
from ._fallback import INTERPOLATIONS, PADDINGS, plain_rotate
from ._native import check_arguments, library, ops, with_defaults
from .reference._precision import widened
from .reference.background_replace import broadcastable_mask, mask_weights
from .reference.grid_sample import finite_grid, is_tame, zero_lost_points
from .reference.roiaware_pool3d import geometry, pair_shares, pool_pairs
from .reference.threshold import TOZERO, TOZERO_INV, TRUNC, above, at_most

aten = torch.ops.aten
Gradients = tuple[Tensor | None, ...]


def _without_autograd(op: Any, *args: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*args)


class GridSample(Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, grid: Tensor, *options: Any) -> Any:
        # In torch's order: checkpointing may redo a patched forward with torch's own op.
        ctx.save_for_backward(grid, input)
        ctx.options = options
        return _without_autograd(ops.grid_sample.default, input, grid, *options)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        grid, input = ctx.saved_tensors
        mode, padding_mode, align_corners = ctx.options
        wanted = ctx.needs_input_grad[:2]
        tame = is_tame(grid)
        if not tame and padding_mode == "zeros" and align_corners and 1 in input.shape[2:]:
            grad = zero_lost_points(grad, grid)
        # aten's kernel can crash the process on a non-finite coordinate, and is wrong in half.
        backward = (
            aten.grid_sampler_2d_backward if input.dim() == 4 else aten.grid_sampler_3d_backward
        )
        input_grad, grid_grad = backward(
            widened(grad),
            widened(input),
            widened(grid) if tame else finite_grid(widened(grid), padding_mode),
            INTERPOLATIONS[mode],
            PADDINGS[padding_mode],
            align_corners,
            wanted,
        )
        if wanted[1] and not tame and mode == "bicubic":  # other modes are flat there anyway
            grid_grad = grid_grad.where(grid.isfinite(), 0)
        return (
            input_grad.to(input.dtype) if wanted[0] else None,
            grid_grad.to(grid.dtype) if wanted[1] else None,
            *(None for _ in ctx.options),
        )


class Threshold(Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, threshold: float, value: float) -> Any:
        ctx.save_for_backward(input)
        ctx.threshold = threshold
        return _without_autograd(ops.threshold.default, input, threshold, value)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return aten.threshold_backward(grad, ctx.saved_tensors[0], ctx.threshold), None, None


class ThresholdInPlace(Threshold):
    @staticmethod
    def forward(ctx: Any, input: Tensor, threshold: float, value: float) -> Any:
        # The result cannot tell which elements were replaced when `value` exceeds `threshold`.
        ctx.save_for_backward(input.clone())
        ctx.threshold = threshold
        ctx.mark_dirty(input)
        return input


def _threshold_in_place(input: Tensor, threshold: float, value: float) -> None:
    # Autograd refuses a leaf only once `forward` has returned, so the write comes afterwards. The
    # first call checks the numbers, so that bad ones leave the graph as it was.
    _without_autograd(ops.threshold.default, input.new_empty(0), threshold, value)
    ThresholdInPlace.apply(input, threshold, value)  # type: ignore[no-untyped-call]
    _without_autograd(ops.threshold_.default, input, threshold, value)


class ThresholdCv(Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, thresh: float, maxval: float, type: int) -> Any:
        dst = _without_autograd(ops.threshold_cv.default, src, thresh, maxval, type)
        if type == TOZERO:
            kept = above(src, thresh)
        elif type == TOZERO_INV:
            kept = at_most(src, thresh)
        elif type == TRUNC:
            kept = ~above(src, thresh)
        else:
            kept = src.new_zeros((), dtype=torch.bool)
        ctx.save_for_backward(kept)
        return dst

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return grad.where(ctx.saved_tensors[0], 0), None, None, None


class Rotate(Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, angle: int, dims: list[int]) -> Any:
        ctx.undo = 360 - angle, dims
        return _without_autograd(ops.rotate.default, input, angle, dims)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return ops.rotate.default(grad, *ctx.undo), None, None


class BackgroundReplace(Function):
    @staticmethod
    def forward(ctx: Any, background: Tensor, source: Tensor, mask: Tensor) -> Any:
        images = (background, source) if ctx.needs_input_grad[2] else ()
        ctx.save_for_backward(mask, *images)
        ctx.background_shape = background.shape
        return _without_autograd(ops.background_replace.default, background, source, mask)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        mask, *images = ctx.saved_tensors
        weights, wide_grad = mask_weights(mask, grad), widened(grad)
        background_grad = source_grad = mask_grad = None
        if ctx.needs_input_grad[0]:
            background_grad = (wide_grad * (1 - weights)).sum_to_size(ctx.background_shape)
        if ctx.needs_input_grad[1]:
            source_grad = wide_grad * weights
        if ctx.needs_input_grad[2]:
            background, source = map(widened, images)
            shape = broadcastable_mask(mask, grad.shape).shape
            mask_grad = (wide_grad * (source - background)).sum_to_size(shape).reshape(mask.shape)
        return background_grad, source_grad, mask_grad  # autograd rounds each to its input's dtype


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


class RoiawarePool3d(Function):
    @staticmethod
    def forward(
        ctx: Any, op: Any, rois: Tensor, pts: Tensor, pts_feature: Tensor, *options: Any
    ) -> Any:
        ctx.save_for_backward(rois, pts, pts_feature)
        ctx.options = options
        ctx.set_materialize_grads(False)  # or autograd would make zeros for the index outputs
        return _without_autograd(op, rois, pts, pts_feature, *options)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> Gradients:
        rois, pts, pts_feature = ctx.saved_tensors
        _, for_rois, for_pts, for_features = ctx.needs_input_grad[:4]
        feature_grad = None
        if for_features and grad is not None:
            feature_grad = _roiaware_pool3d_backward(grad, rois, pts, pts_feature, *ctx.options)
        # The result is a step function of the geometry, so zero is the true derivative.
        rois_grad = torch.zeros_like(rois) if for_rois else None
        pts_grad = torch.zeros_like(pts) if for_pts else None
        return None, rois_grad, pts_grad, feature_grad, *(None for _ in ctx.options)


def _plain_roiaware_pool3d(rois: Tensor, pts: Tensor, pts_feature: Tensor, *options: Any) -> Tensor:
    out_size, _, mode, _ = options
    voxel, point = _pairs(rois, pts, pts_feature, *options)
    pooled = pool_pairs(voxel, point, pts_feature, len(rois) * math.prod(out_size), mode)
    return pooled.view(len(rois), *out_size, pts_feature.shape[1])


def _plain_roiaware_pool3d_with_indices(*args: Any) -> tuple[Tensor, ...]:
    indices = ops.roiaware_pool3d_with_indices(*(arg.detach() for arg in args[:3]), *args[3:])[1:]
    return _plain_roiaware_pool3d(*args), *indices


def _writing_to_dst(op: Any) -> Callable[..., None]:
    def write(src: Tensor, *args: Any) -> None:
        *options, dst = args
        result = op(src, *options)
        if (dst.shape, dst.dtype, dst.device) != (result.shape, result.dtype, result.device):
            raise RuntimeError(
                f"{op.__name__}: dst must be {result.dtype} {list(result.shape)} on "
                f"{result.device}, but is {dst.dtype} {list(dst.shape)} on {dst.device}"
            )
        dst.copy_(result)

    return write


def _register(name: str, reverse: Callable[..., Any], plain: Callable[..., Any]) -> None:
    op = getattr(ops, name).default

    def differentiate(*args: Any) -> Any:
        tensors = [arg for arg in args if isinstance(arg, Tensor)]
        recorded = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
        if (recorded and torch._C._are_functorch_transforms_active()) or any(
            forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
        ):
            # The plain form checks nothing, so let the op see the arguments' shapes first.
            check_arguments(op, args)
            result = plain(*args)
            return result if op._schema.returns else None
        return reverse(*args) if recorded else _without_autograd(op, *args)

    library.impl(name, with_defaults(name, differentiate), "Autograd")


_register("grid_sample", GridSample.apply, reference.grid_sample)
_register("threshold", Threshold.apply, reference.threshold)
_register("threshold_", _threshold_in_place, partial(reference.threshold, inplace=True))
_register("threshold_cv", ThresholdCv.apply, reference.cv_threshold)
_register("threshold_cv_into", *[_writing_to_dst(ops.threshold_cv)] * 2)
_register("rotate", Rotate.apply, plain_rotate)
_register("rotate_into", *[_writing_to_dst(ops.rotate)] * 2)
_register("background_replace", BackgroundReplace.apply, reference.background_replace)
_register(
    "roiaware_pool3d",
    partial(RoiawarePool3d.apply, ops.roiaware_pool3d.default),
    _plain_roiaware_pool3d,
)
_register(
    "roiaware_pool3d_with_indices",
    partial(RoiawarePool3d.apply, ops.roiaware_pool3d_with_indices.default),
    _plain_roiaware_pool3d_with_indices,
)
# Integers in and out: there is nothing to differentiate.
_register("threshold_level", *[partial(_without_autograd, ops.threshold_level.default)] * 2)
