"""Gradients on each device, against torch's autograd of the op it replaces, in float64."""

import pytest
import torch
import torch.nn.functional as F

import torch_ascend_ops as ops
from tests.contract.scenes import pool_by_loop, random_scene
from tests.contract.support import INF, NAN, name

narrow_and_wide = pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)


def gradients(function, device, *inputs):
    leaves = [input.to(device).requires_grad_() for input in map(torch.clone, inputs)]
    output = function(*leaves)
    upstream = (torch.arange(output.numel()) % 7 - 3).view(output.shape).to(output.dtype)
    return [grad.cpu() for grad in torch.autograd.grad(output, leaves, upstream.to(device))]


def check(device, ours, theirs, *inputs):
    expected = gradients(theirs, "cpu", *(input.double() for input in inputs))
    for input, actual, exact in zip(
        inputs, gradients(ours, device, *inputs), expected, strict=True
    ):
        assert actual.dtype == input.dtype
        torch.testing.assert_close(
            actual.double(), exact, rtol=torch.finfo(input.dtype).eps, atol=5e-5
        )


@narrow_and_wide
@pytest.mark.parametrize("inplace", [False, True])
def test_threshold(device, inplace, dtype):
    input = torch.tensor([-1, 0.25, 0.5, 0.75, 9, NAN], dtype=dtype)
    ours, theirs = (
        lambda x, f=f: f(x.clone(), 0.5, 2, inplace) for f in (ops.threshold, F.threshold)
    )
    check(device, ours, theirs, input)


@pytest.mark.parametrize(
    ("type", "slope"), list(enumerate([[0, 0, 0], [0, 0, 0], [1, 1, 0], [0, 0, 1], [1, 1, 0]]))
)
def test_cv_threshold(device, type, slope):
    input = torch.tensor([1.0, 2, 3])
    check(
        device,
        lambda x: ops.cv.threshold(x, 2, 9, type)[1],
        lambda x: x * torch.tensor(slope),
        input,
    )


@pytest.mark.parametrize("k", range(4))
def test_rotate(device, k):
    check(
        device,
        lambda x: ops.rot90(x, k, (2, 0)),
        lambda x: torch.rot90(x, k, (2, 0)),
        torch.rand(2, 3, 4),
    )


@narrow_and_wide
@pytest.mark.parametrize(
    ("background", "mask"), [((4, 5, 3), (4, 5, 3)), ((3,), (4, 5)), ((), (5, 1))]
)
def test_background_replace(device, background, mask, dtype):
    def formula(background, source, mask):
        mask = mask[..., None] if mask.shape == (4, 5) else mask
        return source * mask + background * (1 - mask)

    images = torch.rand(background).to(dtype), torch.rand(4, 5, 3).to(dtype)
    check(device, ops.background_replace, formula, *images, torch.rand(mask))


@narrow_and_wide
@pytest.mark.parametrize("mode", ["max", "avg"])
@pytest.mark.parametrize("return_indices", [False, True])
def test_roiaware_pool3d(device, mode, return_indices, dtype):
    rois, pts = random_scene(4, 300, (2, 2, 2))
    features = torch.randint(3, (300, 2)).to(dtype)  # with ties
    features[::5] = -INF if mode == "max" else 1

    def ours(features):
        arguments = rois.to(device), pts.to(device), features, 2, 4, mode
        result = ops.roiaware_pool3d(*arguments, return_indices=return_indices)
        return result[0] if return_indices else result

    check(device, ours, lambda f: pool_by_loop(rois, pts, f, (2, 2, 2), 4, mode)[0], features)
