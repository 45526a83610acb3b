"""One small call of every public op, for the tests that apply a torch feature to them all."""

import pytest
import torch

import torch_ascend_ops as ops
from tests.contract.scenes import random_scene


def _threshold_in_place(x):
    y = x * 2
    ops.threshold(y[1:], 1, 3, inplace=True)
    return y


def _into(function, *arguments):
    def call(x):
        dst = torch.zeros_like(x)
        function(x, *arguments, dst)
        return dst

    return call


def _pooling(mode, indices=False):
    def call(features, rois, pts):
        result = ops.roiaware_pool3d(rois, pts, features, 2, 4, mode, return_indices=indices)
        return result[0] if indices else result

    return call, lambda n: (torch.rand(10 * n, 2), *random_scene(n, 10 * n, (2, 2, 2)))


def _sampling(rank, *options):
    return (
        lambda input, grid: ops.grid_sample(input, grid, *options),
        lambda n: (torch.rand(2, 2, *[n] * rank), torch.rand(2, *[2] * rank, rank) * 2.4 - 1.2),
    )


def _square(n):
    return (torch.rand(n, n),)


# name: (function, inputs for a size)
CALLS = {
    "grid_sample 2-D": _sampling(2),
    "grid_sample 3-D": _sampling(3, "bilinear", "reflection", True),
    "grid_sample bicubic": _sampling(2, "bicubic", "border"),
    "threshold": (lambda x: ops.threshold(x, 0.5, 2), _square),
    "threshold in place": (_threshold_in_place, _square),
    "cv.threshold": (lambda x: ops.cv.threshold(x, 0.5, 1, ops.cv.THRESH_TRUNC)[1], _square),
    "cv.threshold dst": (_into(ops.cv.threshold, 0.5, 1, ops.cv.THRESH_TOZERO), _square),
    "rot90": (lambda x: ops.rot90(x, 1, (0, -1)), lambda n: (torch.rand(n, 2, n + 1),)),
    "cv.rotate dst": (_into(ops.cv.rotate, ops.cv.ROTATE_90_CLOCKWISE), _square),
    "background_replace": (
        ops.background_replace,
        lambda n: (torch.rand(2), torch.rand(n, n + 1, 2), torch.rand(n, n + 1)),
    ),
    "roiaware_pool3d max": _pooling("max"),
    "roiaware_pool3d avg": _pooling("avg", indices=True),
}
every_call = pytest.mark.parametrize(("function", "make_inputs"), CALLS.values(), ids=CALLS)


def leaves(tensors, dtype=torch.float32):
    return [tensor.to(dtype).clone().requires_grad_() for tensor in tensors]


def output_and_gradients(function, tensors):
    inputs = leaves(tensors)
    output = function(*inputs)
    return output, torch.autograd.grad(output.square().sum(), inputs)
