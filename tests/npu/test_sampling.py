"""The paths and boundaries of the sampler's Ascend C kernel. tests/contract has the ops' rules."""

import pytest
import torch

import sim
from tests.contract import sampling
from tests.contract.support import INF, NAN, assert_equal, assert_same_bits, name, run
from tests.contract.test_grid_sample import (
    both_ranks,
    check,
    deformation,
    every_mode,
)
from torch_ascend_ops import grid_sample, reference, remap, warp

# No channel of these fits UB, so a grid that covers one at random is sampled by cells.
LARGE = {2: (301, 323), 3: (43, 45, 51)}
CHANNEL_GROUPS = [
    (4, torch.float32),
    (9, torch.float32),
    (17, torch.float16),
    (56, torch.bfloat16),
    (131, torch.float32),
]


@pytest.fixture
def one_core(monkeypatch):
    """Gives a small problem the largest tiles, and many tasks in a row."""
    monkeypatch.setenv("ASCEND_SIM_CORES", "1")


def sample(input, grid, *options):
    return grid_sample(input.npu(), grid.npu(), *options).cpu()


def scattered(batch, size, reach=1.1):
    return (torch.rand(batch, *size, len(size)) * 2 - 1) * reach


def has_packed(report, input):
    """Only packing writes as much as the input; in these tests the result is smaller."""
    return report.bytes_written > input.nbytes


def with_non_finite_pixels(input):
    chance = torch.rand(input.shape)
    return input.masked_fill(chance < 0.01, INF).masked_fill(chance > 0.99, NAN)


@both_ranks
@every_mode
@pytest.mark.parametrize(
    ("padding", "dtype"),
    [("zeros", torch.float32), ("border", torch.float32), ("reflection", torch.bfloat16)],
    ids=name,
)
def test_boxes_cells_and_packing_give_the_same_bits(rank, mode, padding, dtype):
    size = {2: (60, 70), 3: (12, 14, 33)}[rank]
    input = with_non_finite_pixels(torch.randn(1, 1, *LARGE[rank])).to(dtype)
    corner = deformation(1, size, 0.05) * 0.3 + torch.tensor([0.8, -0.8, 0.8][:rank])
    grid = torch.cat([corner, -corner], 1)
    by_boxes = sample(input, grid, mode, padding).flatten()

    # Two clusters could still get a box each, so every second point goes anywhere.
    order = torch.randperm(by_boxes.numel())[:4000]
    mixed = scattered(1, (1, 80, 100)[-rank:])
    mixed.view(-1, rank)[::2] = grid.view(-1, rank)[order]
    assert_same_bits(sample(input, mixed, mode, padding).flatten()[::2], by_boxes[order])

    many = input.expand(1, 8, *LARGE[rank]).contiguous()
    with sim.profile() as report:
        packed = sample(many, mixed, mode, padding)
    assert has_packed(report, many)
    assert_same_bits(packed[0, -1].flatten()[::2], by_boxes[order])


@both_ranks
@pytest.mark.parametrize("channels", [3, 20])
def test_the_core_count_changes_no_bit(monkeypatch, rank, channels):
    input = torch.randn(2, channels, *{2: (90, 101), 3: (17, 19, 35)}[rank])
    grid = deformation(2, {2: (37, 75), 3: (7, 9, 43)}[rank])
    results = []
    for cores in ("1", "40", "48"):
        monkeypatch.setenv("ASCEND_SIM_CORES", cores)
        results.append(sample(input, grid))
    assert_same_bits(results[0], results[1])
    assert_same_bits(results[0], results[2])


@pytest.mark.usefixtures("one_core")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
@pytest.mark.parametrize(
    "size",
    [
        (1, 1),
        (1, 4099),
        (4099, 1),
        (700, 3),
        (67, 31),
        (65, 33),
        (41, 129),
        (1, 1, 1),
        (300, 1, 1),
        (90, 5, 3),
        (9, 1, 130),
        (11, 13, 33),
        (3, 50, 47),
    ],
    ids=name,
)
def test_every_point_of_a_ragged_or_narrow_grid_is_written(size, dtype):
    input = torch.rand(2, 2, *(9, 20, 23)[-len(size) :]).to(dtype)
    check("npu", input, scattered(2, size).to(dtype))


@pytest.mark.usefixtures("one_core")
@both_ranks
@pytest.mark.parametrize("zoom", [0.1, 1.5, 2, 4, 9])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_a_box_that_grows_takes_one_bay_and_then_splits_its_tile(rank, zoom, dtype):
    shape, size = {2: ((500, 600), (45, 80)), 3: ((50, 70, 200), (6, 7, 47))}[rank]
    scale = zoom * torch.tensor(size) / torch.tensor(shape)
    grid = deformation(1, size, 0.1) * scale.flip(0) + 0.4
    check("npu", torch.rand(1, 3, *shape).to(dtype), grid)


@pytest.mark.usefixtures("one_core")
@both_ranks
@every_mode
@pytest.mark.parametrize("stray", [-0.99, 7.0, NAN])
@pytest.mark.parametrize(("count", "dtype"), [(1, torch.float32), (3000, torch.bfloat16)], ids=name)
def test_stray_points_in_a_smooth_grid(rank, mode, stray, count, dtype):
    size = {2: (50, 70), 3: (7, 9, 50)}[rank]
    input = with_non_finite_pixels(torch.rand(1, 2, *LARGE[rank])).to(dtype)
    smooth = deformation(1, size) * 0.2 + 0.7
    strays = torch.randperm(smooth[..., 0].numel())[:count]
    grid = smooth.clone()
    grid.view(-1, rank)[strays] = stray

    expected = sample(input, smooth, mode)
    lone = torch.full((1, *[1] * rank, rank), stray)
    expected.flatten(2)[..., strays] = sample(input, lone, mode).flatten(2)
    assert_same_bits(sample(input, grid, mode), expected)


@every_mode
@pytest.mark.parametrize(
    "shape", [(1, 60_000), (60_000, 1), (1, 230, 250), (230, 1, 250), (230, 250, 1)], ids=name
)
def test_cells_of_an_image_one_pixel_thick(shape, mode):
    check("npu", torch.rand(1, 2, *shape), scattered(1, (1, 3, 200)[-len(shape) :]), mode)


@both_ranks
@every_mode
@pytest.mark.parametrize(("channels", "dtype"), CHANNEL_GROUPS, ids=name)
def test_channel_groups_of_any_width_from_channels_last(rank, mode, channels, dtype):
    input = torch.rand(2, *{2: (19, 29), 3: (5, 7, 17)}[rank], channels).to(dtype)
    check("npu", input.movedim(-1, 1), scattered(2, (3, 7, 13)[-rank:]), mode)


@pytest.mark.parametrize(("channels", "dtype"), CHANNEL_GROUPS, ids=name)
def test_channel_groups_of_any_width_from_planes(channels, dtype):
    input = torch.rand(2 if channels < 20 else 1, channels, 19, 43, 47).to(dtype)
    with sim.profile() as report:
        check("npu", input, scattered(len(input), (3, 23, 29)))
    assert has_packed(report, input)


@both_ranks
@pytest.mark.parametrize("cores", ["1", "48"])
def test_the_cores_vote_to_pack_only_for_an_irregular_grid(monkeypatch, rank, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", cores)
    input, size = torch.rand(1, 9, *LARGE[rank]), {2: (70, 90), 3: (9, 17, 40)}[rank]
    for grid, irregular in ((deformation(1, size) * 0.4, False), (scattered(1, size), True)):
        with sim.profile() as report:
            check("npu", input, grid)
        assert has_packed(report, input) == irregular


def check_remap(input, positions, mode, **options):
    """Against the reference, which the contract holds to an oracle too slow for these sizes."""
    actual = run("npu", remap, input, positions, mode=mode, **options)
    exact = reference.remap(input.double(), positions.double(), mode=mode, **options)
    sampling.assert_sampled(actual, exact, input.dtype, mode)
    return actual


def near_corner(size, corner):
    """Smooth positions that cross all the edges which meet at a pixel, given as (x, y[, z])."""
    own = sampling.own_positions(size).float() + sampling.smooth_flow(1, size).movedim(1, -1)
    return own + torch.tensor(corner) - torch.tensor(size[::-1]) // 2


@pytest.mark.usefixtures("one_core")
@both_ranks
@sampling.every_padding
@pytest.mark.parametrize(
    ("mode", "dtype"),
    [("nearest", torch.int16), ("bilinear", torch.uint8), ("bicubic", torch.float32)],
    ids=name,
)
def test_every_way_pads_each_tap_alike(rank, padding, mode, dtype):
    size = {2: (24, 70), 3: (5, 6, 33)}[rank]
    input = sampling.random_image(dtype, 1, 2, *LARGE[rank])
    options = {"mode": mode, "padding_mode": padding, "fill": [3, 7]}
    positions = torch.cat([near_corner(size, [0] * rank), near_corner(size, LARGE[rank][::-1])], 1)
    by_boxes = check_remap(input, positions, **options).flatten(2)

    order = torch.randperm(by_boxes.shape[-1])[:300]
    listed = positions.view(-1, rank)[order].view(1, *[1] * (rank - 1), -1, rank)
    elsewhere = sampling.scattered_positions(1, listed.shape[1:-1], input, reach=0)
    mixed = torch.stack([listed, elsewhere], -2).flatten(-3, -2)
    by_cells = run("npu", remap, input, mixed, **options).flatten(2)
    assert_same_bits(by_cells[..., ::2], by_boxes[..., order])


@both_ranks
@sampling.every_padding
@pytest.mark.parametrize(
    ("mode", "dtype"),
    [("nearest", torch.int16), ("bilinear", torch.uint16), ("bicubic", torch.float16)],
    ids=name,
)
def test_a_packed_flow_is_padded_and_filled_like_a_planar_one(rank, padding, mode, dtype):
    size = (3, 7, 21)[-rank:]
    input = sampling.random_image(dtype, 2, *(4, 5, 6)[-rank:], 19).movedim(-1, 1)
    flow = 2 * sampling.smooth_flow(2, size)
    options = {"mode": mode, "padding_mode": padding}
    packed = run("npu", warp, input, flow, fill=list(range(19)), **options)
    planar = run("npu", warp, input[:, -2:].contiguous(), flow, fill=[17, 18], **options)
    assert_same_bits(packed[:, -2:], planar)


@both_ranks
@pytest.mark.parametrize(("mode", "dtype"), [("nearest", torch.uint8), ("bicubic", torch.int8)])
def test_packed_bytes(rank, mode, dtype):
    input = sampling.random_image(dtype, 1, 17, *LARGE[rank])
    positions = sampling.scattered_positions(1, (1, 59, 70)[-rank:], input, reach=0)
    with sim.profile() as report:
        check_remap(input, positions, mode, fill=5)
    assert has_packed(report, input)


@pytest.mark.usefixtures("one_core")
@both_ranks
@pytest.mark.parametrize("count", [3, 40, 150], ids=["few", "many", "too many"])
@pytest.mark.parametrize(
    ("mode", "padding", "dtype"),
    [
        ("bilinear", "constant", torch.float32),
        ("bicubic", "symmetric", torch.uint8),
        ("bilinear", "wrap", torch.float16),
    ],
    ids=name,
)
def test_strays_anywhere_get_cells_beside_the_box(rank, count, mode, padding, dtype):
    size = {2: (16, 64), 3: (4, 6, 32)}[rank]
    input = sampling.random_image(dtype, 1, 2, *LARGE[rank])
    positions = near_corner(size, [20] * rank)
    strays = sampling.scattered_positions(1, size, input, reach=0.1).view(-1, rank)[:count]
    positions.view(-1, rank)[torch.randperm(positions[..., 0].numel())[:count]] = strays
    check_remap(input, positions, mode, padding_mode=padding, fill=1)


@pytest.mark.usefixtures("one_core")
@pytest.mark.parametrize(
    ("padding", "centre", "stray", "share", "components"),
    [
        ("border", [200, 140], NAN, 0.3, 1),
        ("border", [200, 140], 5.0, 0.002, 1),
        ("constant", [200, 140], NAN, 0.1, 2),
        ("wrap", [0, 0], 0.0, 0, 1),
    ],
    ids=["holes", "outliers", "holes in one component", "seams"],
)
def test_far_points_do_not_send_their_tile_to_cells(padding, centre, stray, share, components):
    input, positions = torch.rand(1, 1, *LARGE[2]), near_corner((64, 64), centre)
    is_stray = torch.rand(1, 64, 64, components) < share
    is_stray[:, 16::32, 32] = False  # Each tile's middle point stands for its majority.
    with sim.profile() as report:
        check_remap(input, positions.masked_fill(is_stray, stray), "bilinear", padding_mode=padding)
    assert report.instructions["mte2"] < 64 * 64 / 20


@both_ranks
@pytest.mark.parametrize("projective", [False, True])
def test_the_core_count_changes_no_bit_under_a_matrix(monkeypatch, rank, projective):
    input = torch.randn(3, 1, *{2: (70, 101), 3: (9, 13, 45)}[rank])
    matrix = sampling.random_matrix(rank, 3, projective=projective) * (1 + torch.rand(1) / 7)
    results = []
    for cores in ("1", "40", "48"):
        monkeypatch.setenv("ASCEND_SIM_CORES", cores)
        results.append(run("npu", warp, input, None, matrix, padding_mode="reflection"))
    assert_same_bits(results[0], results[1])
    assert_same_bits(results[0], results[2])


@pytest.mark.parametrize(("width", "error"), [(8192, 0.002), (300_000, 3 / 32)])  # 3 ulps
@pytest.mark.parametrize("rows", [2, 3])
def test_a_matrix_keeps_all_its_digits(rows, width, error):
    """The image is a triangle wave with a slope of 1, which shows a position's error."""
    input = (torch.arange(16) - 8).abs().float().view(1, 1, 1, 16)
    matrix = torch.eye(3).repeat(4, 1, 1)
    matrix[:, 0] += (torch.rand(4, 3) - 1) * torch.tensor([0.1, 1, 30])
    matrix[:, 2] += torch.rand(4, 3) * torch.tensor([0.1 / width, 0.01, 0.01])
    x = sampling.warped_positions(None, matrix[:, :rows], (1, width))[..., 0]
    options = {"size": (1, width), "padding_mode": "wrap"}
    actual = run("npu", warp, input.expand(4, -1, -1, -1), None, matrix[:, :rows], **options)
    torch.testing.assert_close(actual[:, 0].double(), (x % 16 - 8).abs(), rtol=0, atol=error)


def test_a_few_points_of_many_channels():
    check("npu", torch.rand(1, 101, 60, 70), scattered(1, (1, 5)))


@pytest.mark.parametrize(("mode", "padding"), [("bilinear", "zeros"), ("nearest", "border")])
@pytest.mark.parametrize("wide_dim", [2, 3])
def test_an_axis_longer_than_floats_count(wide_dim, mode, padding):
    """Above 2^23 every position is a whole number, so float32 says which pixel to expect."""
    length = 2**24 + 6
    row = torch.arange(251, dtype=torch.float16).repeat(length // 251 + 1)[:length]
    xs = torch.cat([torch.linspace(0.1, 1, 300), 1 + torch.arange(-4, 5) * 2**-23])
    grid = torch.zeros(1, 1, len(xs), 2)
    grid[..., 3 - wide_dim] = xs
    pixels = ((xs + 1) * (length / 2) - 0.5).long()
    if padding == "border":
        pixels = pixels.clamp(max=length - 2)  # the last position that is a float
    expected = row[pixels.clamp(max=length - 1)] * (pixels < length)
    input = row.view(1, 1, 1, -1).transpose(wide_dim, 3).contiguous()
    assert_equal(sample(input, grid, mode, padding).flatten(), expected)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 1, 2**16, 2**15 + 2**10), (3, 1, 2**15, 2**15)], ids=name)
def test_more_than_2_to_the_31_elements(shape):
    batch, _, height, width = shape
    input = torch.empty(shape, dtype=torch.float16, device="npu")
    last_rows = torch.rand(64, width).half()
    input[-1, 0, -64:] = last_rows.npu()
    rows = torch.randint(64, (1, 512))
    for columns in (torch.randint(width, (1, 512)), width - torch.randint(1, 65, (1, 512))):
        x, y = (2 * columns + 1) / width - 1, (2 * (height - 64 + rows) + 1) / height - 1
        grid = torch.stack([x, y], -1).repeat(batch, 1, 1, 1)
        actual = grid_sample(input, grid.npu(), "nearest")
        assert_equal(actual.cpu()[-1, 0], last_rows[rows, columns])
