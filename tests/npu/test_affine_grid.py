"""The tiles of affine_grid's Ascend C kernels. tests/contract has the op's rules."""

import pytest
import torch
import torch.nn.functional as F

from tests.contract.support import assert_equal, assert_rounded_once, assert_same_bits, name
from torch_ascend_ops import affine_grid


def grid_and_gradient(function, theta, size, upstream):
    theta = theta.clone().requires_grad_()
    grid = function(theta, (len(theta), 1, *size), False)
    grid.backward(upstream)
    return grid.detach().cpu(), theta.grad.cpu()


@pytest.mark.parametrize(
    ("size", "dtype"),
    [
        ((2, 2), torch.float16),
        ((3, 4999), torch.float32),  # Pieces of a row.
        ((71, 97), torch.bfloat16),  # Rows.
        ((2, 67, 45), torch.float32),
        ((101, 5, 7), torch.float16),  # Planes.
    ],
    ids=name,
)
def test_any_tile_on_any_number_of_cores(monkeypatch, size, dtype):
    rank = len(size)
    theta, upstream = torch.randn(3, rank, rank + 1), torch.randn(3, *size, rank)
    theta, upstream = theta.to(dtype), upstream.to(dtype)
    results = []
    for cores in ("1", "40", "48"):
        monkeypatch.setenv("ASCEND_SIM_CORES", cores)
        results.append(grid_and_gradient(affine_grid, theta.npu(), size, upstream.npu()))
    grid, gradient = grid_and_gradient(F.affine_grid, theta.double(), size, upstream.double())
    assert_rounded_once(results[0][0], grid, dtype, 2e-6)
    assert_rounded_once(results[0][1], gradient, dtype, 2e-4)
    for result in results[1:]:
        assert_same_bits(result[0], results[0][0])
        assert_same_bits(result[1], results[0][1])


def test_a_large_batch_sums_several_tiles_at_a_time():
    theta, upstream = torch.randn(481, 2, 3), torch.randn(481, 3, 1105, 2)
    _, actual = grid_and_gradient(affine_grid, theta.npu(), (3, 1105), upstream.npu())
    _, exact = grid_and_gradient(F.affine_grid, theta.double(), (3, 1105), upstream.double())
    assert_rounded_once(actual, exact, torch.float32, 2e-4)


@pytest.mark.parametrize("width", [42, 48, 56, 1921, 8192])
def test_aligned_corners_are_exact(width):
    grid = affine_grid(torch.eye(2, 3)[None].npu(), (1, 1, 2, width), True).cpu()
    assert_equal(grid[0, :, :: width - 1, 0], torch.tensor([[-1.0, 1.0]] * 2))
