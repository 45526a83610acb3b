"""The CPU kernel's own paths: vector tails, buffers, tiles, layouts, conversions and addressing."""

import pytest
import torch
import torch.nn.functional as F

from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_rounded_once,
    assert_same_bits,
    name,
)
from torch_ascend_ops import grid_sample

every_dtype = pytest.mark.parametrize("dtype", FLOATS, ids=name)
both_modes = pytest.mark.parametrize("mode", ["bilinear", "nearest"])
both_ranks = pytest.mark.parametrize("size", [(4, 8), (2, 4, 8)], ids=name)
narrow_dtypes = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name)


def sample(input, grid, mode="bilinear", padding="zeros"):
    return grid_sample(input, grid, mode, padding, align_corners=False)


def exact_grid(*shape, dtype=torch.float32, reach=1.25):
    """Multiples of 1/64: every dtype holds them, and float32 maps them to pixels exactly."""
    steps = round(64 * reach)
    return (torch.randint(-steps, steps + 1, shape) / 64).to(dtype)


def points_grid(batch, points, axes, **options):
    return exact_grid(batch, *[1] * (axes - 1), points, axes, **options)


def channels_last(tensor, place=lambda dense: dense):
    return place(tensor.movedim(1, -1).contiguous()).movedim(-1, 1)


def check(input, grid, mode="bilinear", padding="zeros"):
    exact = F.grid_sample(input.double(), grid.double(), mode, padding, align_corners=False)
    assert_rounded_once(sample(input, grid, mode, padding), exact, input.dtype, 2e-6)


@every_dtype
@both_modes
@both_ranks
def test_every_tail_of_a_vector_buffer_and_tile(size, mode, dtype, fenced):
    input = torch.randn(2, 9, *size).to(dtype)
    for layout in (fenced(input), channels_last(input, fenced)):
        for points in (*range(1, 10), 63, 65, 255, 256, 257, 513):
            check(layout, fenced(points_grid(2, points, len(size), dtype=dtype)), mode)


@every_dtype
@both_modes
@both_ranks
def test_every_tail_of_the_channels(size, mode, dtype, fenced):
    grid = points_grid(1, 70, len(size), dtype=dtype)
    for channels in (*range(1, 10), 63, 64, 65, 71, 257, 264):
        input = torch.randn(1, channels, *size).to(dtype)
        interleaved = channels_last(input, fenced)
        check(interleaved, grid, mode)
        assert_same_bits(sample(fenced(input), grid, mode), sample(interleaved, grid, mode))


@every_dtype
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("size", [(1, 1), (2, 1), (1, 2), (2, 2), (1, 1, 1), (2, 1, 2)], ids=name)
def test_a_cell_stays_inside_an_image_of_one_or_two_pixels(size, padding, dtype, fenced):
    input = fenced(torch.randn(1, 1, *size).to(dtype))
    check(input, points_grid(1, 200, len(size), dtype=dtype, reach=3), padding=padding)


@every_dtype
@both_ranks
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_a_point_does_not_depend_on_its_neighbours_in_the_vector(size, layout, dtype):
    """One lost point sends its whole vector from the unmasked path to the masked one."""
    input = layout(torch.randn(1, 8, *size).to(dtype))
    inner = points_grid(1, 128, len(size), dtype=dtype, reach=0.4)
    check(input, inner)
    mixed = inner.clone()
    mixed[..., ::2, 0] = NAN
    assert_same_bits(sample(input, mixed)[..., 1::2], sample(input, inner)[..., 1::2])


@pytest.mark.parametrize("channels", [1, 8])
def test_the_inner_side_of_a_moved_cell_adds_nothing(channels):
    """Half a pixel beyond either end, the cell is moved inward, over the infinite pixel."""
    row = channels_last(torch.tensor([4.0, INF, 8.0]).expand(1, channels, 1, 3))
    grid = torch.tensor([[[[-1.0, 0.0], [1.0, 0.0]]]])
    assert_equal(sample(row, grid), torch.tensor([2.0, 4.0]).expand(1, channels, 1, 2))
    assert_equal(sample(row, grid[:, :, 1:], padding="border"), row[..., 2:])


@every_dtype
@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda grid: grid.movedim(-1, 1).contiguous().movedim(1, -1), id="planar"),
        pytest.param(lambda grid: grid[:, :, :, 1:], id="short rows"),
        pytest.param(lambda grid: grid[:, :, 1:], id="short slices"),
        pytest.param(lambda grid: grid[:, :, 1:, 1:], id="both"),
        pytest.param(lambda grid: grid[:, :, :, :1], id="column"),
        pytest.param(lambda grid: grid[:, :, :1].expand(-1, -1, 3, -1, -1), id="repeated"),
        pytest.param(lambda grid: grid.transpose(1, 3), id="transposed"),
    ],
)
def test_tiles_that_span_the_rows_of_a_strided_grid(view, dtype):
    check(torch.randn(2, 1, 2, 4, 8).to(dtype), view(exact_grid(2, 5, 7, 19, 3, dtype=dtype)))


@every_dtype
@both_modes
@pytest.mark.parametrize("shape", [(2, 2, 401, 399), (2, 31, 17, 15, 19)], ids=name)
def test_a_scattered_grid_over_large_planes(shape, mode, dtype, fenced):
    """The channels are taken in several passes."""
    input = fenced(torch.randn(shape).to(dtype))
    check(input, points_grid(2, 1500, len(shape) - 2, dtype=dtype), mode)


@both_modes
@pytest.mark.parametrize(("channels", "points"), [(1, 50_001), (600, 100), (9, 5000)])
def test_the_thread_count_changes_no_bit(channels, points, mode, thread_count):
    input, grid = torch.randn(1, channels, 64, 64), torch.randn(1, 1, points, 2)
    threaded = sample(input, grid, mode)
    torch.set_num_threads(1)
    assert_same_bits(threaded, sample(input, grid, mode))


@both_modes
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("far_dim", [0, 1, 2, 3])
def test_pixels_beyond_element_2_to_the_31(far_dim, padding, mode, far_apart):
    input, grid = torch.randn(2, 8, 5, 6).half(), torch.randn(2, 3, 7, 2)
    spread = far_apart(channels_last(input).movedim(far_dim, 0).contiguous()).movedim(0, far_dim)
    assert_same_bits(sample(spread, grid, mode, padding), sample(input, grid, mode, padding))


@pytest.mark.parametrize("far_dim", [0, 1, 2, 3])
def test_coordinates_beyond_element_2_to_the_31(far_dim, far_apart):
    grid = exact_grid(2, 3, 7, 2, dtype=torch.float16)
    spread = far_apart(grid.movedim(far_dim, 0).contiguous()).movedim(0, far_dim)
    check(torch.randn(2, 1, 4, 8).half(), spread)


@narrow_dtypes
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("fraction", [0, 0.25, 0.5, 0.75])
def test_every_16_bit_value_is_widened_and_rounded_as_torch_does(fraction, layout, dtype):
    """Blends each value with the next, which gives ties, subnormals, inf and NaN."""
    values = torch.arange(2**16).to(torch.int16).view(dtype)
    input = layout(torch.stack([values, values.roll(-1)], -1).view(1, -1, 1, 2))
    grid = torch.tensor([fraction - 0.5, 0]).view(1, 1, 1, 2)
    expected = input[..., :1].float() * (1 - fraction) + input[..., 1:].float() * fraction
    assert_equal(sample(input, grid), expected.to(dtype))


def around_every_tie(width, align_corners, dtype):
    """Coordinates halfway between two pixels, also far outside, and three floats to either side."""
    ties = torch.arange(-2 * width - 1, 3 * width + 1, dtype=torch.float64) + 0.5
    exact = 2 * ties / max(width - 1, 1) - 1 if align_corners else (2 * ties + 1) / width - 1
    below, above = [exact.to(dtype)], [exact.to(dtype)]
    for _ in range(3):
        below.append(below[-1].nextafter(torch.tensor(-INF, dtype=dtype)))
        above.append(above[-1].nextafter(torch.tensor(INF, dtype=dtype)))
    return torch.cat(below + above[1:])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("axes", [2, 3])
def test_nearest_picks_torchs_pixel_around_every_tie(axes, padding, align_corners, dtype):
    for width in range(1, 131):
        axis = width % axes
        along = around_every_tie(width, align_corners, dtype)
        dense = torch.zeros(1, *[1] * (axes - 1), len(along), axes, dtype=dtype)
        dense[..., axis] = along
        planar = dense.movedim(-1, 1).contiguous().movedim(1, -1)
        labels = torch.arange(1, width + 1, dtype=dtype).view(*[1] * (axes + 1), width)
        labels = labels.movedim(-1, -1 - axis)
        expected = F.grid_sample(labels, dense, "nearest", padding, align_corners)
        for grid in (dense, planar):
            assert_equal(grid_sample(labels, grid, "nearest", padding, align_corners), expected)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_nearest_picks_torchs_pixel_on_an_axis_of_9_million(padding):
    labels = torch.arange(9e6).view(1, 1, 1, -1)
    grid = torch.randn(1, 1, 5000, 2) * torch.tensor([1, 0])
    expected = F.grid_sample(labels, grid, "nearest", padding, align_corners=False)
    assert_equal(sample(labels, grid, "nearest", padding), expected)


def with_wild_values(tensor):
    wild = torch.tensor([NAN, INF, -INF, 1e30, -1e30, -1, 1])
    chosen = wild[torch.randint(len(wild), tensor.shape)]
    return torch.where(torch.rand(tensor.shape) < 0.02, chosen, tensor)


@both_modes
@pytest.mark.parametrize("padding", ["zeros", "border"])
@pytest.mark.parametrize(
    ("batch", "size", "points"),
    [
        (200, (2, 2), 4),
        (70, (1, 22), 9),
        (11, (6, 16), 81),
        (3, (13, 7), 257),
        (2, (28, 27), 9001),
        (1, (300, 301), 700),
        (2, (9, 11), 8),
        (3, (1, 90), 13),
        (331, (23, 29), 81),
        (19, (130, 131), 1023),
        (3, (200, 151), 7001),
    ],
)
def test_few_channels_have_the_bits_of_many(batch, size, points, padding, mode, fenced):
    """Sixteen channels take the general way."""
    input = with_wild_values(torch.randn(batch, 16, *size))
    grid = with_wild_values(points_grid(batch, points, 2) + torch.randint(2, (points, 1)) / 999)
    expected = sample(input, grid, mode, padding)
    for channels in (1, 2, 7, 15):
        planes = input[:, :channels].contiguous()
        for layout in (fenced(planes), fenced(planes.mT.contiguous()).mT):
            assert_equal(sample(layout, fenced(grid), mode, padding), expected[:, :channels])


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int32], ids=name)
def test_label_maps_of_every_width_of_element(dtype, fenced):
    labels = torch.randint(1, 100, (2, 1, 8, 16), dtype=dtype)
    for points in (64, 65, 79, 8200):
        grid = points_grid(2, points, 2)
        expected = F.grid_sample(labels.float(), grid, "nearest", align_corners=False)
        assert_equal(sample(fenced(labels), fenced(grid), "nearest"), expected.to(dtype))


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)
@pytest.mark.parametrize("size", [(91, 93), (19, 21, 23)], ids=name)
def test_planes_that_are_interleaved_first_keep_their_bits(size, dtype, mode, fenced, thread_count):
    grid = points_grid(1, 20_000, len(size), dtype=dtype)
    input = torch.randn(1, 19, *size, dtype=dtype)
    expected = sample(channels_last(input), grid, mode)
    for channels in (3, 4, 19):
        assert_same_bits(sample(fenced(input[:, :channels]), grid, mode), expected[:, :channels])


@both_modes
@pytest.mark.parametrize("channels", [1, 3])
def test_one_grid_for_the_whole_batch(channels, mode):
    input, grid = torch.randn(10, 4, 8, 16), exact_grid(1, 9, 31, 2).expand(5, -1, -1, -1)
    for images in (input[::2, :channels], input[:5, :channels].contiguous()):
        check(images, grid, mode)


def test_a_transposed_view_goes_down_narrow_strips():
    input = torch.randn(1, 6, 150, 256).mT
    grid = F.affine_grid(1.1 * torch.eye(2, 3)[None], [1, 6, 40, 150], align_corners=False)
    assert_same_bits(sample(input, grid), sample(input.contiguous(), grid))
