"""The sampler's ways for many small images, thin ones, interleaved bytes and foreseen boxes.

Each is held to the bits of the plain way, which the contract holds to its oracles.
"""

import math

import pytest
import torch
import torch.nn.functional as F

import sim
from tests.contract import sampling
from tests.contract.support import INF, NAN, assert_same_bits, name, run
from tests.contract.test_grid_sample import both_ranks, check, every_mode
from torch_ascend_ops import cv, grid_sample, remap, warp

BATCH = 9
MODE_AND_DTYPE = pytest.mark.parametrize(
    ("mode", "dtype"),
    [("nearest", torch.int16), ("bilinear", torch.uint8), ("bicubic", torch.float32)],
    ids=name,
)


@pytest.fixture
def on_cores(monkeypatch):
    """A batch is stacked only if it has more images than there are cores."""

    def call(cores, function, *arguments, **options):
        monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
        return run("npu", function, *arguments, **options)

    return call


def windows(shape, size, spread):
    """Positions within `spread` pixels of some point in or beside each image."""
    extents = torch.tensor(shape[::-1])
    centres = (torch.rand(BATCH, *[1] * len(size), len(size)) * 1.2 - 0.1) * extents
    return centres + (torch.rand(BATCH, *size, len(size)) * 2 - 1) * spread


@both_ranks
@sampling.every_padding
@MODE_AND_DTYPE
@pytest.mark.parametrize(
    ("side", "spread"), [(3, 2), (45, 2), (45, 40)], ids=["one box", "own boxes", "cells"]
)
def test_a_stack_gives_the_bits_of_single_images(
    on_cores, rank, padding, mode, dtype, side, spread
):
    shape = {2: (4 * side, 5 * side), 3: (side - 1, side, side + 1)}[rank]
    input = sampling.random_image(dtype, BATCH, 2, *shape)
    positions = windows(shape, (3, 5, 5)[-rank:], spread)
    options = {"mode": mode, "padding_mode": padding, "fill": [3, 7]}
    assert_same_bits(*(on_cores(cores, remap, input, positions, **options) for cores in (1, 48)))


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 9), (16, 32)], ids=name)
@pytest.mark.parametrize("points", ["own", "shared", "planar", "half"])
def test_a_stack_reads_any_grid(monkeypatch, size, points):
    monkeypatch.setenv("ASCEND_SIM_CORES", "2")
    input = torch.rand(151, 3, 6, 16)
    grid = torch.rand(len(input), *size, 2) * 2.4 - 1.2
    if points == "shared":
        grid = grid[:1].expand_as(grid)
    elif points == "planar":
        grid = grid.movedim(-1, 1).contiguous().movedim(1, -1)
    elif points == "half":
        input, grid = input.half(), grid.half()
    with sim.profile() as report:
        check("npu", input, grid)
    assert report.instructions["mte3"] < 2 * len(input)


@every_mode
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (30, 1, 1)], ids=name)
def test_a_line(shape, mode, padding):
    grid = torch.rand(1, *(1, 5, 60)[-len(shape) :], len(shape)) * 6 - 3
    check("npu", torch.randn(1, 5, *shape), grid, mode, padding)


def test_a_row_keeps_the_bits_of_the_sum_over_both_rows_of_taps():
    """A channels-last input is packed, and that way skips no row."""
    input = torch.tensor([-0.0, -1, 3, INF, 2, NAN, 1]).repeat(1, 8, 1, 1)
    positions = torch.cartesian_prod(torch.arange(-3, 16) / 2, torch.arange(-5, 6) / 3)[None, None]
    packed = input.movedim(1, -1).contiguous().movedim(-1, 1)
    assert_same_bits(*(run("npu", remap, x, positions, fill=-0.0) for x in (input, packed)))


def turn(rank, degrees, zoom=1.0, shift=0.0):
    cos, sin = zoom * math.cos(math.radians(degrees)), zoom * math.sin(math.radians(degrees))
    matrix = torch.eye(rank, rank + 1)
    matrix[:2, :2] = torch.tensor([[cos, -sin], [sin, cos]])
    matrix[:, -1] = shift
    return matrix


@both_ranks
@sampling.every_padding
@MODE_AND_DTYPE
def test_a_foreseen_box_holds_every_tap(rank, padding, mode, dtype):
    """A flow of zeros changes no position, but has its corners padded and bounded."""
    size = {2: (70, 101), 3: (7, 19, 41)}[rank]
    matrices = torch.stack(
        [turn(rank, 0, 1, shift) for shift in (0, 0.5, -1.5, 5e5, -3e9, NAN)]
        + [turn(rank, 33, 0.6, 9.3), turn(rank, -100, 1.2, 30), turn(rank, 5, 40), turn(rank, 0, 0)]
    )
    input = sampling.random_image(dtype, len(matrices), 1, *size)
    options = {"mode": mode, "padding_mode": padding, "fill": 3}
    flow = torch.zeros(1, rank, *size)
    assert_same_bits(*(run("npu", warp, input, f, matrices, **options) for f in (None, flow)))


@both_ranks
@pytest.mark.parametrize("width", [1, 3, 17, 33, 65, 161])
@pytest.mark.parametrize("channels", [1, 16], ids=["planar", "packed"])
def test_a_transform_of_any_width(on_cores, rank, width, channels):
    """The same pixels, as the start of rows whose tiles are the usual ones."""
    size = {2: (150, width), 3: (9, 21, width)}[rank]
    input = torch.rand(1, *(9, 30, 40)[-rank:], channels).movedim(-1, 1)
    flow = sampling.smooth_flow(1, (*size[:-1], 192))
    matrix = (turn(rank, 20, 0.3, 2) * 64).round() / 64
    expected = on_cores(48, warp, input, flow, matrix)[..., :width]
    assert_same_bits(on_cores(2, warp, input, flow[..., :width].contiguous(), matrix), expected)


@every_mode
@sampling.every_padding
@pytest.mark.parametrize("channels", [2, 3, 4, 5])
def test_interleaved_bytes_give_the_bits_of_planes(on_cores, mode, padding, channels):
    image = torch.randint(256, (201, 223, channels), dtype=torch.uint8)
    smooth = sampling.own_positions((40, 75)).float() * 1.1 - 3.3
    strays = smooth.where(torch.rand(1, 40, 75, 1) > 0.01, torch.rand(1, 40, 75, 2) * 230 - 9)
    positions = torch.cat([strays, torch.rand(1, 9, 75, 2) * 230 - 9, smooth + 160], 1)
    fill = [1.0, 2.0, 3.0, 4.0, 1.0][:channels]
    planes = image.permute(2, 0, 1)[None].contiguous()
    options = {"mode": mode, "padding_mode": padding, "fill": fill}
    floats = on_cores(1, remap, planes.float(), positions, **options)
    expected = floats.round().clamp(0, 255).to(torch.uint8)
    interleaved = on_cores(
        1,
        torch.ops.torch_ascend_ops._warp_cv,
        image,
        positions[0],
        None,
        None,
        [],
        mode,
        padding,
        fill,
    )
    assert_same_bits(interleaved, expected[0].permute(1, 2, 0))


@pytest.mark.parametrize(("channels", "period"), [(3, 3), (64, 64), (70, 4), (70, 70)])
def test_a_fill_and_a_matrix_travel_with_the_launch(channels, period):
    input = torch.rand(1, channels, 5, 6).npu().requires_grad_()
    flow = torch.zeros(1, 2, 5, 6).npu().requires_grad_()
    fill = [float(channel % period) for channel in range(channels)]
    upstream = torch.ones(input.shape).npu()
    with sim.profile() as report:
        result = warp(input, flow, [[1, 0, 0.5], [0, 1, 0]], fill=fill)
        _, of_flow = torch.autograd.grad(result, (input, flow), upstream)
    edge = input.detach().cpu()[0, :, :, -1]
    step = torch.tensor(fill)[:, None] - edge
    torch.testing.assert_close(result.detach().cpu()[0, :, :, -1], edge + step / 2)
    torch.testing.assert_close(of_flow.cpu()[0, 0, :, -1], step.sum(0))
    assert report.builtins == []
    assert (report.host_bytes == 0) == (period <= 64)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=name)
def test_an_interleaved_image_and_two_maps_take_no_built_in_op(dtype):
    image = sampling.random_image(dtype, 20, 30, 3)
    xs, ys = sampling.own_positions((20, 30))[0].float().unbind(-1)
    on_npu = [tensor.contiguous().npu() for tensor in (image, 29 - xs, ys)]
    with sim.profile() as report:
        result = cv.remap(*on_npu, cv.INTER_LINEAR, borderValue=(1, 2, 3))
    assert (report.builtins, report.host_bytes) == ([], 0)
    assert_same_bits(result.cpu(), image.flip(1))


@pytest.mark.parametrize("marker", [0.1, -1.0, NAN])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_the_padding_of_a_point_list_is_fetched_once_for_many_points(marker, dtype):
    input = torch.rand(1, 20, 30, 24).to(dtype).movedim(-1, 1)
    grid = torch.rand(1, 1, 20_000, 2) * 2 - 1
    grid[:, :, 500:] = marker
    with sim.profile() as report:
        result = run("npu", grid_sample, input, grid)
    assert report.instructions["mte2"] < 2000
    few = run("npu", grid_sample, input.contiguous()[:, :3], grid[:, :, :501])
    assert_same_bits(result[:, :3], few[..., torch.arange(20_000).clamp(max=500)])


@pytest.mark.parametrize(
    ("shape", "size", "live"),
    [
        ((151, 3, 6, 16), (9, 9), 81),
        ((151, 37, 2, 3, 4), (1, 1, 5), 5),
        ((1, 48, 30, 1), (5000, 1), 5000),
        ((2, 3, 4, 5, 6), (1, 1, 5000), 300),
    ],
    ids=["stack", "stack of groups", "copies of the sums", "padded list"],
)
@pytest.mark.parametrize("padding", ["zeros", "reflection"])
def test_the_gradient_of_small_images(monkeypatch, shape, size, live, padding):
    monkeypatch.setenv("ASCEND_SIM_CORES", "7")
    grid = torch.rand(shape[0], *size, len(size)) * 2.4 - 1.2
    grid.flatten(1, -2)[:, live:] = 0.3
    upstream = torch.randn(*shape[:2], *size)
    input = torch.zeros(shape).npu().requires_grad_()
    result = grid_sample(input, grid.npu(), padding_mode=padding)
    (actual,) = torch.autograd.grad(result, input, upstream.npu())
    exact = torch.zeros(shape, dtype=torch.float64, requires_grad=True)
    result = F.grid_sample(exact, grid.double(), padding_mode=padding, align_corners=False)
    (expected,) = torch.autograd.grad(result, exact, upstream.double())
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=1e-5, atol=2e-4)
