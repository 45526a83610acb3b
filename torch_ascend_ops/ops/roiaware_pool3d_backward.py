"""The gradient of roiaware_pool3d. It keeps the inputs, and finds each voxel's points again."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from .._declaration import Gradient, Gradients, Op
from .._native import ops
from .._registration import declare
from ..reference._precision import widened
from ..reference.roiaware_pool3d import roiaware_pool3d_backward


def _save(ctx: Any, rois: Tensor, pts: Tensor, pts_feature: Tensor, *others: Any) -> None:
    *ctx.options, rois_batch, pts_batch = others
    # In the dtypes that the kernels read, so that the backward pass on an NPU has nothing to cast.
    scenes = (None if numbers is None else numbers.long() for numbers in (rois_batch, pts_batch))
    ctx.save_for_backward(widened(rois), widened(pts), pts_feature, *scenes)
    ctx.set_materialize_grads(False)  # or autograd would make zeros for the index outputs


def _backward(ctx: Any, upstream: Tensor | None, *_: Any) -> Gradients:
    if upstream is None:
        return ()
    rois, pts, pts_feature, *scenes = ctx.saved_tensors
    wanted = ctx.needs_input_grad[:3]
    gradients = ops._roiaware_pool3d_backward.default(
        upstream, rois, pts, pts_feature, *ctx.options, *scenes, wanted[0] or wanted[1]
    )
    return tuple(x if is_wanted else None for x, is_wanted in zip(gradients, wanted, strict=True))


GRADIENT = Gradient(_save, _backward)

declare(Op("_roiaware_pool3d_backward", reference=roiaware_pool3d_backward))
