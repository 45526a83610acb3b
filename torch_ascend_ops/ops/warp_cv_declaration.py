"""The op behind warp_cv.py: its gradient, its reference and its samples."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._declaration import Gradient, Gradients, Op, Sample, random_image
from .._native import ops
from .._registration import declare
from .._registration.autograd import gradient_of
from ..reference._warp_cv import (
    as_image,
    as_planes,
    beside,
    inverse,
    map_positions,
    matrix_of,
    warp_cv,
)
from . import _sampling_onnx
from ._sampling import IMAGE_DTYPES, sample_positions
from .remap import remap_reference
from .warp_cv import INTER_LINEAR, remap, warpAffine, warpPerspective

_reference = partial(warp_cv, remap_reference)
_by_reference = gradient_of(_reference)


def _backward(ctx: Any, upstream: Tensor) -> Gradients:
    src, map1, map2, matrix, *_, background = ctx.saved_tensors
    filter, padding, fill, numbers, invert, relative = ctx.options[5:11]
    if filter == "lanczos" or background is not None:  # which the sampler's kernels lack
        return _by_reference.backward(ctx, upstream)
    wanted, images = ctx.needs_input_grad, (as_planes(upstream), as_planes(src))
    options = filter, padding, fill, "xy"
    of_map1 = of_map2 = of_matrix = None
    of_warp = wanted[0], False, wanted[3]
    if matrix is not None:

        def prepared(matrix: Tensor) -> Tensor:
            return beside(matrix_of(matrix, (), invert), src)

        of_src, _, of_matrix = ops._warp_backward(
            *images, None, prepared(matrix), *options, of_warp
        )
        if of_matrix is not None:
            (of_matrix,) = torch.func.vjp(prepared, matrix)[1](of_matrix)
    elif numbers:
        numbers = inverse(numbers) if invert else numbers
        of_src = ops._warp_backward(*images, None, None, *options, of_warp, numbers)[0]
    else:
        positions = map_positions(map1, map2, filter, relative)
        of_src, of_maps = ops._remap_backward(
            *images, positions, *options, (wanted[0], wanted[1] or wanted[2])
        )
        if of_maps is not None and map2 is None:
            of_map1 = of_maps[0]
        elif of_maps is not None:
            of_map1, of_map2 = (along.view(map1.shape) for along in of_maps[0].unbind(2))
    return None if of_src is None else as_image(of_src, src), of_map1, of_map2, of_matrix


def _image_and_maps(size: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    sizes, positions = sample_positions(size, 2)
    x, y = positions.flatten(0, 1).movedim(-1, 0).contiguous()
    return random_image(dtype, *sizes, 3), x, y


def _shear_to_dst(src: Tensor) -> Tensor:
    return warpAffine(src, [[1, 0.25, -0.625], [-0.25, 1, 0.375]], None, torch.empty_like(src))


def _tilt_on_colour(src: Tensor) -> Tensor:
    tilt = [[1, 0.125, -0.375], [-0.25, 1, 0.625], [1 / 512, 1 / 1024, 1]]
    return warpPerspective(src, tilt, None, borderValue=(1, 0, 0.75))


declare(
    Op(
        "_warp_cv",
        reference=_reference,
        onnx=partial(warp_cv, _sampling_onnx.remap),
        gradient=Gradient(_by_reference.save, _backward),
        writing_form="_warp_cv_into",
        samples=[
            Sample(
                "cv.remap RGB",
                lambda src, x, y: remap(src, x, y, INTER_LINEAR),
                _image_and_maps,
                IMAGE_DTYPES,
                timed=513,
            ),
            Sample(
                "cv.warpAffine to dst",
                _shear_to_dst,
                lambda size, dtype: (random_image(dtype, size, size + 2),),
                IMAGE_DTYPES,
            ),
            Sample(
                "cv.warpPerspective RGB on a colour",
                _tilt_on_colour,
                lambda size, dtype: (random_image(dtype, size, size + 2, 3),),
                IMAGE_DTYPES,
            ),
        ],
    )
)
