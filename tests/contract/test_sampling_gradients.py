"""The gradients of grid_sample, remap and warp, against autograd in float64."""

import itertools
import random
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from tests.contract.sampling import (
    MODES,
    PADDINGS,
    both_ranks,
    coarse,
    dense_grid_sample,
    dense_remap,
    dense_warp,
    every_mode,
    every_padding,
    own_positions,
    random_matrix,
    scattered_positions,
    smooth_flow,
)
from tests.contract.support import FLOATS, INF, NAN, awkward_size, on, random_bits, restrided
from torch_ascend_ops import affine_grid, grid_sample, remap, warp

GRID_PADDINGS = ["zeros", "border", "reflection"]
every_grid_padding = pytest.mark.parametrize("padding", GRID_PADDINGS)
both_alignments = pytest.mark.parametrize("align", [False, True])


def gradients(device, function, tensors, upstream=None, wanted=None):
    """On the CPU, for the tensors that `wanted` marks. The default upstream gradient is a sum's."""
    leaves = [x if x is None else on(device, x) for x in tensors]
    flags = wanted or [x is not None for x in leaves]
    varied = [x.requires_grad_() for x in itertools.compress(leaves, flags)]
    output = function(*leaves)
    if upstream is None:
        upstream = torch.ones((), dtype=output.dtype).expand(output.shape)
    return [x.cpu() for x in torch.autograd.grad(output, varied, on(device, upstream))]


def check(device, ours, oracle, *tensors, wanted=None, rng=None, error=5e-6):
    """`error` is float32's, relative to a gradient's largest value."""
    wide = [x if x is None else x.double() for x in tensors]
    upstream = coarse(torch.randn(oracle(*wide).shape)).to(tensors[0].dtype)
    upstream = restrided(upstream, rng) if rng else upstream
    expected = gradients("cpu", oracle, wide, upstream.double(), wanted)
    for actual, exact in zip(
        gradients(device, ours, tensors, upstream, wanted), expected, strict=True
    ):
        computed_in_float64 = tensors[0].dtype == actual.dtype == torch.float64
        atol = (1e-12 if computed_in_float64 else error) * max(exact.abs().max().item(), 1)
        rtol = torch.finfo(actual.dtype).eps / 2
        torch.testing.assert_close(actual.double(), exact, rtol=rtol, atol=atol)


def check_grid(device, input, grid, mode="bilinear", padding="zeros", align=False, **options):
    how = {"mode": mode, "padding_mode": padding, "align_corners": align}
    torch_has_it = mode != "bicubic" or input.dim() == 4
    oracle = partial(F.grid_sample if torch_has_it else dense_grid_sample, **how)
    check(device, partial(grid_sample, **how), oracle, input, grid, **options)


def random_grid(batch, size, reach=1.5):
    """Its positions are exact in float32, so no rounding moves one across a kink."""
    return coarse((torch.rand(batch, *size, len(size)) * 2 - 1) * reach)


@both_ranks
@every_mode
@every_grid_padding
@both_alignments
def test_grid_sample(device, rank, mode, padding, align):
    input, grid = torch.rand(2, 3, *(5, 7, 9)[-rank:]), random_grid(2, (3, 6, 11)[-rank:], 3.5)
    check_grid(device, input, grid, mode, padding, align)


@both_ranks
@every_grid_padding
@both_alignments
def test_grid_sample_on_centres_and_edges_in_both_modes(device, rank, padding, align):
    input = torch.rand(1, 2, *[4 + align] * rank)
    grid = torch.randint(-14, 15, (1, *(3, 6, 11)[-rank:], rank)) / 4
    check_grid(device, input, grid, "bilinear", padding, align)

    def sample(grid):
        return grid_sample(input.to(device), grid, "bilinear", padding, align)

    tangent = torch.rand_like(grid)
    (reverse,) = gradients(device, sample, [grid])
    forward = torch.func.jvp(sample, (grid.to(device),), (tangent.to(device),))[1]
    torch.testing.assert_close(forward.cpu().sum(1), (reverse * tangent).sum(-1))


@both_ranks
@every_mode
@every_padding
def test_remap(device, rank, mode, padding):
    input = torch.rand(2, 3, *(5, 7, 9)[-rank:])
    positions = scattered_positions(2, (3, 6, 11)[-rank:], input, reach=1.5)
    positions[0, 0] = positions[0, 0].round()
    how = {"mode": mode, "padding_mode": padding, "fill": (1, 0, 2)}
    check(device, partial(remap, **how), partial(dense_remap, **how), input, positions)


@both_ranks
@pytest.mark.parametrize("indexing", ["xy", "ij"])
@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize("source", ["flow", "affine", "projective", "projective and flow"])
def test_warp(device, rank, indexing, mode, source):
    input, size = torch.rand(2, 3, *(5, 7, 9)[-rank:]), (4, 6, 11)[-rank:]
    flow = smooth_flow(2, size) if "flow" in source else None
    matrix = None if source == "flow" else random_matrix(rank, 2, projective=source != "affine")
    if matrix is not None:
        matrix[:, :rank, rank] += 1 / 256  # or the first pixel could read at a kink, but inexactly
    how = {"size": size, "mode": mode, "indexing": indexing, "fill": 0.5}
    error = 2e-5 if "projective" in source else 5e-6
    check(
        device, partial(warp, **how), partial(dense_warp, **how), input, flow, matrix, error=error
    )


@pytest.mark.parametrize("seed", range(48))
def test_any_source_shape_layout_dtype_and_choice_of_gradients(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    rank, dtype, mode = rng.choice([2, 3]), FLOATS[seed % 4], rng.choice([*MODES, "bilinear"])
    largest = {2: 50, 3: 12}[rank]
    batch, channels = rng.randint(1, 3), awkward_size(rng, rng.choice([4, 40]))
    input = torch.rand(batch, channels, *(awkward_size(rng, largest) for _ in range(rank)))
    input = restrided(input.to(dtype), rng)
    size, shared = [awkward_size(rng, largest // 2) for _ in range(rank)], rng.choice([1, batch])
    points_dtype = rng.choice([dtype, torch.promote_types(dtype, torch.float32)])
    wanted = rng.choice([(True, True), (True, False), (False, True)])
    how = {"mode": mode, "padding_mode": rng.choice(PADDINGS), "indexing": rng.choice(["xy", "ij"])}
    if seed % 3 == 0:
        grid = restrided(random_grid(batch, size).to(points_dtype), rng)
        options = mode, rng.choice(GRID_PADDINGS), rng.random() < 0.5
        check_grid(device, input, grid, *options, wanted=wanted, rng=rng)
    elif seed % 3 == 1:
        positions = scattered_positions(shared, size, input, how["indexing"]).to(points_dtype)
        functions = partial(remap, **how), partial(dense_remap, **how)
        check(device, *functions, input, restrided(positions, rng), wanted=wanted, rng=rng)
    else:
        flow = restrided(smooth_flow(shared, size).to(points_dtype), rng)
        matrix = random_matrix(rank, *rng.choice([(), (1,), (batch,)])).to(rng.choice(FLOATS))
        wanted = rng.choice([(*wanted, False), (*wanted, True), (False, False, True)])
        functions = partial(warp, **how), partial(dense_warp, **how)
        check(device, *functions, input, flow, restrided(matrix, rng), wanted=wanted, rng=rng)


@pytest.mark.parametrize(
    "shape", [(1, 3, 65, 257), (2, 1, 17, 33, 33), (1, 19, 9, 17, 17)], ids=str
)
def test_a_smooth_grid_over_many_tiles(device, shape):
    positions = own_positions(shape[2:]) + smooth_flow(shape[0], shape[2:]).movedim(1, -1)
    grid = positions * 2 / (torch.tensor(shape[:1:-1]) - 1) - 1
    check_grid(device, torch.rand(shape), grid.float(), align=True)


@both_ranks
@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
def test_every_point_on_one_pixel(device, rank, dtype):
    """Summed in half, the input's gradient would stop growing at 2048."""
    grid = torch.full((1, *(7, 21, 43)[-rank:], rank), 0.125).repeat_interleave(5, 1)
    input = torch.rand(1, 2, *[4] * rank).to(dtype)
    actual = gradients(device, grid_sample, [input, grid])
    exact = gradients(
        "cpu", partial(F.grid_sample, align_corners=False), [input.double(), grid.double()]
    )
    torch.testing.assert_close(actual, [exact[0].to(dtype), exact[1].float()])


@both_ranks
@every_mode
@pytest.mark.parametrize(
    ("function", "padding"),
    [
        (partial(grid_sample, align_corners=align), x)
        for x in GRID_PADDINGS
        for align in (False, True)
    ]
    + [(remap, padding) for padding in PADDINGS],
)
def test_non_finite_points(device, rank, mode, function, padding):
    sample = partial(function, mode=mode, padding_mode=padding)
    for width in (4, 1):
        input = torch.rand(1, 1, *[4] * (rank - 1), width)
        points = torch.full((1, *[1] * (rank - 1), 4, rank), 0.1)
        points[..., 0] = torch.tensor([NAN, INF, -INF, 0.2])
        upstream = torch.tensor([-3.0, -2, -1, 1]).view(1, 1, *points.shape[1:-1])
        of_input, of_points = gradients(device, sample, [input, points], upstream)
        # The op is linear in its input, so its own results for unit inputs give that gradient.
        units = torch.eye(input.numel()).view(1, -1, *input.shape[2:])
        expected = sample(units, points).view(-1, 4) @ upstream.flatten()
        torch.testing.assert_close(of_input.flatten(), expected)
        assert of_points.isfinite().all() and of_points[..., :3, 0].eq(0).all()


@every_mode
@every_padding
def test_no_position_writes_out_of_bounds(device, mode, padding):
    for rank in (2, 3):
        tensors = torch.rand(1, 2, *[5] * rank), random_bits((1, *[7] * rank, rank), torch.float32)
        of_input, of_positions = gradients(
            device, partial(remap, mode=mode, padding_mode=padding), tensors
        )
        assert of_input.isfinite().all() and of_positions.isfinite().all()
        if padding != "constant":  # each point hands out weights that add up to 1
            assert of_input.sum() == pytest.approx(2 * 7**rank, rel=1e-5)


@pytest.mark.parametrize("overflow", [INF, NAN])
@pytest.mark.parametrize("rows", [2, 3])
def test_an_overflow_upstream_reaches_every_gradient(device, rows, overflow):
    """Loss scaling looks for it there."""
    tensors = torch.rand(1, 1, 6, 6), torch.full((1, 2, 6, 6), 0.25), torch.eye(3)[:rows]
    upstream = torch.ones(1, 1, 6, 6)
    upstream[0, 0, 2, 3] = overflow
    assert not any(x.isfinite().all() for x in gradients(device, warp, tensors, upstream))


@every_padding
def test_a_point_on_the_horizon_adds_nothing_to_the_matrix(device, padding):
    input, horizon = torch.rand(1, 1, 9, 9), torch.tensor([[0, 0, 3.25], [0, 0, 2.5], [1, 0, 0]])
    sample = partial(warp, size=(1, 2), padding_mode=padding)
    (actual,) = gradients(device, sample, [input, None, horizon], wanted=(False, False, True))
    position = torch.tensor([[[[3.25, 2.5]]]])
    x, y = gradients("cpu", dense_remap, [input, position])[1].flatten()
    expected = torch.outer(torch.stack([x, y, -3.25 * x - 2.5 * y]), torch.tensor([1.0, 0, 1]))
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize(
    ("input", "size"), [((0, 2, 3, 3), (4, 5)), ((2, 0, 3, 3), (4, 5)), ((2, 2, 3, 3), (0, 5))]
)
def test_empty(device, input, size):
    input, points = torch.rand(input), torch.rand(input[0], *size, 2)
    for function, *tensors in [
        (grid_sample, input, points),
        (remap, input, torch.rand(1, *size, 2)),
        (warp, input, points.movedim(-1, 1), torch.eye(3)),
    ]:
        for gradient, tensor in zip(gradients(device, function, tensors), tensors, strict=True):
            assert gradient.equal(torch.zeros_like(tensor))


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.usefixtures("npu_with_every_kernel")
def test_a_backward_pass_stays_in_our_kernels_on_the_npu(device, mode, dtype):
    sim = pytest.importorskip("sim")
    input, grid = torch.rand(2, 3, 5, 7, 9).to(dtype), random_grid(2, (3, 6, 11))
    for function, *tensors in [
        (partial(grid_sample, mode=mode), input, grid),
        (partial(remap, mode=mode, fill=1), input[:, :, 0], grid[:, 0, ..., :2]),
        (partial(warp, mode=mode), input, grid.movedim(-1, 1), random_matrix(3, 2)),
        (partial(affine_grid, size=input.shape), random_matrix(3, 2).to(dtype)),
    ]:
        leaves = [on(device, tensor).requires_grad_() for tensor in tensors]
        output = function(*leaves)
        of_a_sum = torch.ones((), dtype=dtype).to(device).expand(output.shape)
        with sim.profile() as profile:
            torch.autograd.grad(output, leaves, of_a_sum)
        assert profile.launches and not profile.builtins and profile.host_bytes == 0
