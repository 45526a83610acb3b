"""The paths and boundaries of the sampler's backward kernel. tests/contract has its rules."""

import contextlib
from functools import partial

import pytest
import torch

import sim
from tests.contract.sampling import (
    both_ranks,
    dense_remap,
    dense_warp,
    every_mode,
    own_positions,
    random_matrix,
    scattered_positions,
    smooth_flow,
)
from tests.contract.support import INF, NAN, assert_equal, assert_same_bits, name
from tests.contract.test_sampling_gradients import check, check_grid, gradients, random_grid
from torch_ascend_ops import grid_sample, remap, warp

CORE_COUNTS = [1, 40, 48]
OF_INPUT, OF_POINTS = (True, False), (False, True)


@pytest.fixture
def use_cores(monkeypatch):
    return lambda count: monkeypatch.setenv("ASCEND_SIM_CORES", str(count))


@contextlib.contextmanager
def deterministic_algorithms():
    # torch would also fill every new tensor, with a built-in op.
    fills = torch.utils.deterministic.fill_uninitialized_memory
    torch.utils.deterministic.fill_uninitialized_memory = False
    # The flag that use_deterministic_algorithms sets, without its slow import of the compiler.
    torch.set_deterministic_debug_mode("error")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode("default")
        torch.utils.deterministic.fill_uninitialized_memory = fills


def check_warp(input, flow, matrix, **how):
    check("npu", partial(warp, **how), partial(dense_warp, **how), input, flow, matrix)


@pytest.mark.parametrize("cores", CORE_COUNTS)
@pytest.mark.parametrize(
    ("shape", "size", "mode", "padding", "dtype"),
    [
        ((2, 1, 9, 17, 33), (7, 19, 37), "bilinear", "zeros", torch.float32),
        ((1, 3, 65, 129), (67, 71), "bicubic", "reflection", torch.float32),
        ((1, 35, 5, 9, 9), (3, 17, 21), "bilinear", "border", torch.float16),
        ((3, 67, 17, 17), (1, 701), "nearest", "zeros", torch.bfloat16),
    ],
    ids=name,
)
def test_many_tiles_on_any_core_count(use_cores, cores, shape, size, mode, padding, dtype):
    use_cores(cores)
    grid = random_grid(shape[0], size, 1.2)
    check_grid("npu", torch.rand(shape).to(dtype), grid, mode, padding, align=True)


@pytest.mark.parametrize("cores", CORE_COUNTS)
@both_ranks
def test_tiles_that_overlap_count_each_point_once(use_cores, cores, rank):
    use_cores(cores)
    size = {2: (29, 83), 3: (5, 11, 41)}[rank]
    matrix = random_matrix(rank, 2) / 4  # The oracle's time grows with the reach of the positions.
    input = torch.rand(2, 2, *(3, 5, 7)[-rank:])
    check_warp(input, smooth_flow(2, size), matrix, padding_mode="wrap", indexing="ij")


@both_ranks
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("padding", ["border", "reflection", "symmetric", "wrap"])
def test_margins_fold_into_the_shortest_axes(rank, mode, padding):
    input = torch.rand(1, 2, *(1, 3, 2)[-rank:])
    positions = scattered_positions(1, (2, 5, 9)[-rank:], input, reach=3)
    how = {"mode": mode, "padding_mode": padding}
    check("npu", partial(remap, **how), partial(dense_remap, **how), input, positions)


@pytest.mark.parametrize("shape", [(1, 1, 2, 9001), (1, 17, 3, 531), (2, 5, 431, 3)], ids=name)
def test_rows_longer_and_shorter_than_a_run(shape):
    input = torch.rand(shape).half()
    grid = random_grid(shape[0], (9, 31))
    check_grid("npu", input, grid, "bicubic", "border", align=True, wanted=OF_INPUT)


@both_ranks
@pytest.mark.parametrize(
    ("mode", "dtype"), [("bilinear", torch.float32), ("bicubic", torch.float16)], ids=name
)
def test_boxes_cells_and_packing_give_the_points_the_same_bits(rank, mode, dtype):
    size = {2: (20, 40), 3: (3, 5, 32)}[rank]
    input = torch.randn(1, 9, *{2: (301, 323), 3: (43, 45, 51)}[rank]).to(dtype)
    smooth = own_positions(size).float() + 3 * torch.rand(1, *size, rank) - 3
    upstream = torch.randn(1, 9, *size).to(dtype)
    sample = partial(remap, mode=mode, fill=range(9))

    def of_points(input, positions, upstream):
        return gradients("npu", sample, [input, positions], upstream, OF_POINTS)[0]

    by_boxes = of_points(input, smooth, upstream)
    channels_last = input.movedim(1, -1).contiguous().movedim(-1, 1)
    assert_same_bits(of_points(channels_last, smooth, upstream), by_boxes)
    # Between points from all over the image, no box holds them.
    mixed = torch.stack([smooth, scattered_positions(1, size, input, reach=0)], -2).flatten(-3, -2)
    assert_same_bits(
        of_points(input, mixed, upstream.repeat_interleave(2, -1))[..., ::2, :], by_boxes
    )


@both_ranks
@pytest.mark.parametrize(
    ("mode", "channels"), [("nearest", 1), ("bilinear", 1), ("bilinear", 35), ("bicubic", 1)]
)
def test_deterministic_algorithms_give_the_same_bits(use_cores, rank, mode, channels):
    """The simulator lands atomic copies in a new order at each launch."""
    size = {2: (21, 50), 3: (3, 7, 50)}[rank]
    input = torch.rand(1, channels, *(5, 9, 43)[-rank:])
    tensors = [input, 2 * torch.randn(1, rank, *size), random_matrix(rank, projective=True)]
    upstream = torch.randn(1, channels, *size)
    sample = partial(warp, mode=mode, padding_mode="symmetric" if channels == 1 else "constant")
    unordered = gradients("npu", sample, tensors, upstream)
    results = []
    for cores in CORE_COUNTS:
        use_cores(cores)
        with deterministic_algorithms():
            results.append(gradients("npu", sample, tensors, upstream))
    torch.testing.assert_close(results[0][0], unordered[0], rtol=1e-5, atol=1e-4)
    for result in results:
        for actual, expected in zip(result, [results[0][0], *unordered[1:]], strict=True):
            assert_same_bits(actual, expected)


def test_only_deterministic_algorithms_order_the_points_on_a_few_pixels(use_cores):
    tensors = torch.rand(1, 1, 4, 4), torch.rand(1, 40, 100, 2) / 2
    run = partial(gradients, "npu", grid_sample, tensors, torch.randn(1, 1, 40, 100), OF_INPUT)
    assert not run()[0].equal(run()[0])
    with deterministic_algorithms():
        (expected,) = run()
        for cores in CORE_COUNTS:
            use_cores(cores)
            assert_same_bits(run()[0], expected)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("channels", [1, 64])
def test_a_wild_upstream_reaches_only_its_own_taps(mode, channels):
    input = torch.rand(1, channels, 12, 12)
    positions = torch.tensor([[[[2.5, 2.5], [-9, 3], [NAN, 3], [8.5, 8.5]]]])
    upstream = torch.tensor([INF, NAN, INF, 1]).expand(1, channels, 1, 4)
    sample = partial(remap, mode=mode, fill=NAN)
    actual = gradients("npu", sample, [input, positions], upstream)
    tame = gradients("npu", sample, [input, positions], upstream.nan_to_num(0, 0))
    taps = slice(2, 4) if mode == "bilinear" else slice(1, 5)
    assert actual[0][..., taps, taps].isinf().all()
    actual[0][..., taps, taps] = 0
    assert_equal(actual[0], tame[0])
    assert actual[1][0, 0, 1:3].eq(0).all() and actual[1][0, 0, 3].equal(tame[1][0, 0, 3])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name)
def test_a_large_batch_that_shares_its_flow_and_matrix(dtype):
    matrix = torch.tensor([[1, 0.25, 0.125], [-0.25, 1, 0.375]], dtype=dtype)
    check_warp(torch.rand(300, 1, 3, 4).to(dtype), smooth_flow(1, (2, 3), 1).to(dtype), matrix)
    positions = scattered_positions(1, (70, 91), torch.empty(1, 1, 3, 4)).to(dtype)
    check("npu", remap, dense_remap, torch.rand(3, 1, 3, 4).to(dtype), positions)


@every_mode
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
@pytest.mark.parametrize("layout", ["channels last", "sliced", "expanded", "empty"])
def test_no_built_in_op_runs_and_nothing_goes_to_the_host(mode, dtype, layout):
    size = (0, 6) if layout == "empty" else (5, 6)
    input = torch.rand(2, 7, 9, 8).to(dtype).npu().movedim(-1, 1).requires_grad_()
    flow = torch.rand(1, *size, 2).to(dtype).npu().movedim(-1, 1).requires_grad_()
    matrix = random_matrix(2).to(dtype).npu().requires_grad_()
    output = warp(input, flow, matrix, mode=mode, fill=1)
    memory = torch.rand(2, 11, 11, 11).to(dtype).npu()
    strides = {"channels last": (240, 1, 48, 8), "expanded": (0, 1, 0, 0)}
    upstream = memory.as_strided(output.shape, strides.get(layout, memory.stride()), 1)
    with sim.profile() as profile:
        torch.autograd.grad(output, [input, flow, matrix], upstream)
    assert profile.launches and profile.builtins == [] and profile.host_bytes == 0


def test_only_the_wanted_gradient_is_computed():
    input, grid = torch.rand(1, 1, 64, 64).npu(), random_grid(1, (1, 16)).npu()
    upstream = torch.rand(1, 1, 1, 16).npu()
    output = grid_sample(input, grid.requires_grad_(), align_corners=False)
    with sim.profile() as profile:
        torch.autograd.grad(output, grid, upstream)
    assert profile.bytes_written == grid.nbytes


@pytest.mark.slow
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("along", [0, 1])
def test_an_axis_beyond_2_to_the_24(along, deterministic):
    length = 2**24 + 6
    places = torch.tensor([0.5, 2**24 + 4, 2**24 + 6, 2**24 - 1, 0.5])
    positions = torch.zeros(1, 1, 5, 2)
    positions[..., along] = places
    input = torch.zeros(1, 1, *(length, 1)[:: 1 if along else -1], dtype=torch.half)
    sample = partial(remap, mode="nearest" if along else "bilinear")
    with deterministic_algorithms() if deterministic else contextlib.nullcontext():
        (actual,) = gradients("npu", sample, [input, positions], wanted=OF_INPUT)
    expected = torch.zeros(length, dtype=torch.half)
    expected[[0, 1, 2**24 + 4, 2**24 - 1]] = torch.tensor([1.0 + along, 1 - along, 1, 1]).half()
    assert_equal(actual.flatten(), expected)
