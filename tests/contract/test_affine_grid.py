import random

import pytest
import torch
import torch.nn.functional as F

from tests.contract.support import FLOATS, assert_rounded_once, name, on, restrided, run
from torch_ascend_ops import affine_grid

SIZES = [
    (2, 3, 5, 7),
    (3, 1, 1, 1),
    (1, 1, 67, 131),
    (1, 1, 300, 1),
    (2, 1, 9, 1, 33),
    (1, 2, 7, 23, 29),
]
every_case = pytest.mark.parametrize(
    ("size", "dtype"),
    [(size, torch.float32) for size in SIZES]
    + [(size, dtype) for size in (SIZES[0], SIZES[-1]) for dtype in FLOATS[1:]],
    ids=name,
)
both_alignments = pytest.mark.parametrize("align", [False, True])
unit_sizes_are_meant = pytest.mark.filterwarnings("ignore:Since version 1.3.0")


def random_theta(size):
    return torch.rand(size[0], len(size) - 2, len(size) - 1) * 2 - 1


@every_case
@both_alignments
@unit_sizes_are_meant
def test_matches_torch_in_float64(device, size, dtype, align):
    theta = restrided(random_theta(size).to(dtype), random.Random(sum(size)))
    actual = run(device, affine_grid, theta, size, align)
    assert actual.is_contiguous()
    assert_rounded_once(actual, F.affine_grid(theta.double(), size, align), dtype, 1e-6)


@every_case
@both_alignments
@unit_sizes_are_meant
def test_gradient(device, size, dtype, align):
    theta = random_theta(size).to(dtype)
    exact, leaf = theta.double().clone().requires_grad_(), theta.to(device).requires_grad_()
    grids = F.affine_grid(exact, size, align), affine_grid(leaf, size, align)
    upstream = restrided(torch.randn(grids[0].shape).to(dtype), random.Random(sum(size) + align))
    torch.autograd.backward(grids, (upstream.double(), on(device, upstream)))
    assert_rounded_once(leaf.grad.cpu(), exact.grad, dtype, 2e-6 * upstream[0].numel() ** 0.5)


def test_empty(device):
    assert run(device, affine_grid, torch.rand(0, 2, 3), (0, 1, 4, 5)).shape == (0, 4, 5, 2)
    theta = torch.rand(1, 3, 4).to(device).requires_grad_()
    grid = affine_grid(theta, (1, 1, 4, 0, 5))
    grid.sum().backward()
    assert grid.shape == (1, 4, 0, 5, 3) and theta.grad.cpu().eq(0).all()


@pytest.mark.parametrize(
    ("theta", "size", "message"),
    [
        (torch.eye(2, 3), (1, 1, 4, 5), r"theta must be \(N,2,3\) .* \[2, 3\]"),
        (torch.ones(1, 2, 3), (1, 1, 4, 5, 6), r"theta must be \(N,3,4\)"),
        (torch.ones(1, 2, 3), (2, 1, 4, 5), r"theta must have the batch size of size \(2\)"),
        (torch.ones(1, 2, 3), (4, 5), r"size must be \(N,C,H,W\) .* \[4, 5\]"),
        (torch.ones(1, 2, 3), (1, 1, -4, 5), "size must not be negative"),
        (torch.ones(1, 2, 3).int(), (1, 1, 4, 5), "theta must be float32.* got int32"),
    ],
)
def test_bad_arguments(device, theta, size, message):
    with pytest.raises((RuntimeError, ValueError), match=f"affine_grid: {message}"):
        run(device, affine_grid, theta, size)
