"""grid_sample's second derivatives, against torch's derivative of the forward pass's plain form."""

import random
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.autograd import gradgradcheck
from torch.autograd.functional import hessian
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import torch_ascend_ops as ops
from tests.contract.sampling import both_ranks, every_mode
from tests.contract.support import (
    INF,
    NAN,
    assert_rounded_once,
    assert_same_bits,
    name,
    restrided,
)
from tests.integration.calls import our_ops_called

double_backward = torch.ops.torch_ascend_ops._grid_sample_double_backward
torch_sample = partial(F.grid_sample, align_corners=False)
torch_has_them = pytest.mark.skipif(torch.__version__ < "2.13", reason="torch may refuse")


@pytest.fixture
def on_host(device):
    if device != "cpu":
        pytest.skip("the reference serves the NPU, with ops of torch's that are not simulated")


def problem(shape, size, dtype=torch.float64):
    """An upstream gradient, an input and a grid, and a factor for each of the two gradients."""
    grid = torch.rand(shape[0], *size, len(size)) * 2.6 - 1.3
    tensors = torch.randn(*shape[:2], *size), torch.randn(shape), grid
    return [x.to(dtype) for x in (*tensors, torch.randn(shape), torch.randn_like(grid))]


def second_derivatives(sample, upstream, input, grid, *factors):
    """A factor of None leaves that gradient out."""
    leaves = [x.detach().requires_grad_() for x in (upstream, input, grid)]
    first = torch.autograd.grad(sample(*leaves[1:]), leaves[1:], leaves[0], create_graph=True)
    pairs = zip(first, factors, strict=True)
    used = [(x, factor) for x, factor in pairs if factor is not None and x.requires_grad]
    outputs, factors = zip(*used, strict=True)
    return torch.autograd.grad(outputs, leaves, factors, allow_unused=True)


@both_ranks
@every_mode
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [False, True])
def test_every_option(on_host, rank, mode, padding_mode, align_corners):
    tensors = problem((2, 3, *(4, 5, 6)[:rank]), (3, 7, 2)[:rank])
    how = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    actual = second_derivatives(partial(ops.grid_sample, **how), *tensors)
    expected = second_derivatives(partial(ops.reference.grid_sample, **how), *tensors)
    for ours, exact in zip(actual, expected, strict=True):
        assert_close(ours, torch.zeros_like(ours) if exact is None else exact)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((70, 2, 2, 3), (1, 5)),
        ((1, 1, 40, 50), (41, 53)),
        ((2, 19, 9, 1), (5, 61)),
        ((1, 2, 3, 4, 2), (9, 31, 33)),
    ],
    ids=name,
)
def test_tiles_channel_groups_and_strides(on_host, shape, size, dtype):
    upstream, input, grid, _, direction = problem(shape, size, dtype)
    grid = ((grid * 64).floor() + 0.25) / 64  # exact in both dtypes, and clear of the kinks
    rng = random.Random(sum(shape))
    tensors = [restrided(x, rng) for x in (upstream, input, grid, direction)]
    actual = second_derivatives(ops.grid_sample, *tensors[:3], None, tensors[3])
    wide = [x.double() for x in tensors]
    expected = second_derivatives(ops.reference.grid_sample, *wide[:3], None, wide[3])
    for ours, exact in zip(actual, expected, strict=True):
        assert_rounded_once(ours, exact, dtype, 1e-5 * exact.abs().max().item())


def test_a_worked_example(on_host):
    """Between the four pixels the sample is x * y, and the grid has two units to a pixel."""
    image, centre = torch.tensor([[[[0.0, 0], [0, 1]]]]), torch.zeros(1, 1, 1, 2)
    found = hessian(lambda grid: ops.grid_sample(image, grid, align_corners=True).sum(), centre)
    assert found.view(2, 2).tolist() == [[0, 0.25], [0.25, 0]]


def test_a_wild_point_adds_nothing_and_a_nan_factor_is_not_lost(on_host):
    upstream, input, grid, _, direction = problem((1, 1, 4, 4), (1, 3))
    grid[0, 0] = torch.tensor([[NAN, 0], [0, INF], [0.1, 0.1]])
    found = second_derivatives(ops.grid_sample, upstream, input, grid, None, direction)
    assert found[1].count_nonzero() == 4 and found[1].isfinite().all()
    assert not found[0][..., :2].any() and not found[2][0, 0, :2].any()
    direction[0, 0, 2, 0] = NAN
    found = second_derivatives(ops.grid_sample, upstream, input, grid, None, direction)
    assert found[1].isnan().sum() == 4


@pytest.mark.parametrize("shape", [(1, 1, 30, 31, 32), (1, 9, 5, 6, 7)], ids=name)
def test_the_thread_count_changes_no_bit(shape):
    tensors = problem(shape, (1, 100, 101), torch.float32)
    before, results = torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            results.append(second_derivatives(ops.grid_sample, *tensors))
    finally:
        torch.set_num_threads(before)
    for pair in zip(*results, strict=True):
        assert_same_bits(*pair)


def test_third_derivatives():
    def slopes(*leaves):
        output = ops.grid_sample(*leaves, mode="bicubic").square().sum()
        return torch.autograd.grad(output, leaves, create_graph=True)

    leaves = [x.requires_grad_() for x in problem((1, 1, 3, 3), (1, 2))[1:3]]
    assert gradgradcheck(slopes, leaves, fast_mode=True)


@pytest.mark.parametrize(
    "way",
    [
        pytest.param(lambda f, x: torch.func.jacrev(torch.func.jacrev(f))(x), id="vmap"),
        pytest.param(partial(hessian, vectorize=True), id="vectorize"),
    ],
)
def test_a_batch_of_directions(way):
    _, input, grid, *_ = problem((2, 2, 4, 5), (1, 3))
    actual, expected = (
        way(lambda x, sample=sample: sample(input, x).square().sum(), grid)
        for sample in (ops.grid_sample, ops.reference.grid_sample)
    )
    assert_close(actual, expected)


def test_a_direction_of_the_wrong_shape():
    upstream, input, grid, _, direction = problem((1, 1, 3, 3), (1, 2))
    with pytest.raises(RuntimeError, match=r"direction must have the shape of grid \[1, 1, 2, 2\]"):
        double_backward(direction[0], upstream, input, grid, "bilinear", "zeros", False, [True] * 3)


@torch_has_them
@pytest.mark.parametrize(
    ("rank", "mode"), [(2, "bilinear"), (3, "bilinear"), (2, "bicubic"), (2, "nearest")]
)
@pytest.mark.parametrize("left_out", [None, 3, 4])
def test_the_drop_in_gives_what_torch_does(rank, mode, left_out):
    """That includes which derivatives are None."""
    tensors = problem((2, 3, *(4, 5, 6)[:rank]), (3, 7, 2)[:rank])
    if left_out:
        tensors[left_out] = None
    run = partial(second_derivatives, partial(torch_sample, mode=mode), *tensors)
    assert_close(ops.patch()(run)(), run())
    is_ours = "_grid_sample_double_backward" in our_ops_called(ops.patch()(run))
    assert is_ours == (mode != "nearest" and left_out != 4)
    assert not our_ops_called(run)


@torch_has_them
def test_torch_recomputes_a_checkpoint_that_the_drop_in_recorded():
    def eikonal(input, grid):
        (slopes,) = torch.autograd.grad(torch_sample(input, grid).sum(), grid, create_graph=True)
        return slopes.square().sum()

    leaves = [x.requires_grad_() for x in problem((1, 2, 4, 5), (3, 7))[1:3]]
    with ops.patch():
        loss = checkpoint(eikonal, *leaves, use_reentrant=False)
    assert_close(torch.autograd.grad(loss, leaves), torch.autograd.grad(eikonal(*leaves), leaves))
