import random

import pytest
import torch
import torch.nn.functional as F

from tests.contract.sampling import assert_sampled, coarse, dense_grid_sample, random_image
from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_rounded_once,
    assert_same_bits,
    awkward_size,
    name,
    random_bits,
    restrided,
    run,
)
from torch_ascend_ops import grid_sample

PADDINGS = ["zeros", "border", "reflection"]
every_padding = pytest.mark.parametrize("padding", PADDINGS)
every_mode = pytest.mark.parametrize("mode", ["bilinear", "nearest"])
both_alignments = pytest.mark.parametrize("align", [False, True])
both_ranks = pytest.mark.parametrize("rank", [2, 3])


def deformation(batch, size, strength=0.2):
    """A smooth grid that leaves the image near its edges."""
    axes = torch.meshgrid(*(torch.linspace(-1, 1, n) for n in size), indexing="ij")
    identity = torch.stack(axes[::-1], -1).expand(batch, *size, len(size))
    return identity + strength * torch.sin(3 * identity.roll(1, -1) + 6 * torch.rand(len(size)))


def check(device, input, grid, mode="bilinear", padding="zeros", align=False):
    """Compares with torch in float64."""
    actual = run(device, grid_sample, input, grid, mode, padding, align)

    def oracle(shift=0):
        return F.grid_sample(input.double(), grid.double() + shift, mode, padding, align)

    exact = oracle()
    if mode == "nearest":  # within float32's rounding of a tie, either pixel is right
        for shift in torch.eye(grid.shape[-1], dtype=torch.float64) * 2e-6:
            exact = exact.where(oracle(shift) == oracle(-shift), actual.double())
        assert_equal(actual, exact.to(input.dtype))
    else:  # a position is known to a few float32 ulps of the size, and pixels differ by up to 1
        assert_rounded_once(actual, exact, input.dtype, 1e-6 + 3e-7 * sum(input.shape[2:]))


@both_ranks
@every_mode
@every_padding
@both_alignments
@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_matches_torch_in_float64(device, rank, mode, padding, align, dtype):
    input = torch.rand(2, 3, *(5, 7, 9)[-rank:]).to(dtype)
    grid = (torch.rand(2, *(3, 6, 11)[-rank:], rank) * 7 - 3.5).to(dtype)
    check(device, input, grid, mode, padding, align)


@pytest.mark.parametrize("seed", range(60))
def test_any_shape_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    rank, dtype = rng.choice([2, 3]), rng.choice(FLOATS)
    largest = {2: 130, 3: 20}[rank]
    batch, channels = rng.randint(1, 3), awkward_size(rng, rng.choice([4, 40]))
    input = torch.rand(batch, channels, *(awkward_size(rng, largest) for _ in range(rank)))
    size = [awkward_size(rng, largest // 2) for _ in range(rank)]
    grid = rng.choice([deformation(batch, size), torch.rand(batch, *size, rank) * 2.4 - 1.2])
    grid_dtype = rng.choice([dtype, torch.promote_types(dtype, torch.float32)])
    options = rng.choice(["bilinear", "bilinear", "nearest"]), rng.choice(PADDINGS), seed % 2 == 0
    input, grid = restrided(input.to(dtype), rng), restrided(grid.to(grid_dtype), rng)
    check(device, input, grid, *options)


@every_padding
@pytest.mark.parametrize(
    "shape", [(1, 3, 201, 333), (2, 1, 31, 45, 53), (1, 33, 9, 21, 23)], ids=name
)
def test_smooth_deformation_over_many_tiles(device, shape, padding):
    check(device, torch.rand(shape), deformation(shape[0], shape[2:]), padding=padding)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name)
def test_float32_grid_keeps_its_precision_beside_a_narrow_input(device, dtype):
    check(device, torch.rand(1, 1, 4, 1920).to(dtype), torch.rand(1, 3, 500, 2) * 2 - 1)


def test_half_is_right_at_sizes_where_torch_is_not(device):
    check(device, torch.rand(1, 1, 300, 300).half(), deformation(1, (60, 70)).half())


@every_padding
@both_alignments
@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_bicubic(device, padding, align, dtype):
    grid = torch.rand(2, 6, 11, 2) * 3 - 1.5
    check(device, torch.rand(2, 3, 7, 9).to(dtype), grid.to(dtype), "bicubic", padding, align)


@every_padding
@both_alignments
def test_tricubic(device, padding, align):
    arguments = torch.rand(2, 3, 5, 7, 9), coarse(torch.rand(2, 3, 6, 11, 3) * 5 - 2.5)
    arguments += "bicubic", padding, align
    actual = run(device, grid_sample, *arguments)
    assert_sampled(actual, dense_grid_sample(*arguments), torch.float32, "bicubic")


@both_ranks
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.uint16], ids=name)
def test_integer_images(device, rank, mode, dtype):
    input = random_image(dtype, 2, 3, *(5, 7, 9)[-rank:])
    arguments = input, coarse(torch.rand(2, *(3, 6, 11)[-rank:], rank) * 3 - 1.5), mode
    actual = run(device, grid_sample, *arguments)
    assert_sampled(actual, dense_grid_sample(*arguments, "zeros", False), dtype, mode)


@every_padding
@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int32, torch.int64], ids=name)
def test_label_maps(device, padding, dtype):
    labels, grid = random_bits((1, 2, 5, 7, 9), dtype), coarse(torch.rand(1, 3, 6, 11, 3) * 3 - 1.5)
    numbers = torch.arange(1.0, labels.numel() + 1).view(labels.shape)
    chosen = F.grid_sample(numbers, grid, "nearest", padding, False).long()
    expected = torch.cat([labels.new_zeros(1), labels.flatten()])[chosen]
    assert_same_bits(run(device, grid_sample, labels, grid, "nearest", padding), expected)


def along_x(rank, row, xs):
    input = torch.tensor(row).view(1, 1, *[1] * (rank - 1), -1)
    grid = torch.zeros(1, *[1] * (rank - 1), len(xs), rank)
    grid[..., 0] = torch.tensor(xs)
    return input, grid


@both_ranks
def test_nearest_rounds_ties_to_even(device, rank):
    input, grid = along_x(rank, [10.0, 11, 12, 13], [-1, -0.5, 0, 0.5, 1])
    assert run(device, grid_sample, input, grid, "nearest").flatten().tolist() == [
        10,
        10,
        12,
        12,
        0,
    ]


@both_ranks
@every_mode
@pytest.mark.parametrize("edge", [INF, NAN])
@pytest.mark.parametrize("channels", [1, 17])
def test_outside_corners_add_exactly_zero(device, rank, mode, edge, channels):
    input = torch.full((1, channels, *[4] * rank), edge)
    grid = torch.zeros(1, *[1] * (rank - 1), 4 * rank, rank)
    for axis in range(rank):
        grid[..., 4 * axis : 4 * axis + 4, axis] = torch.tensor([-1.3, 1.3, -50, 50])
    assert run(device, grid_sample, input, grid, mode).eq(0).all()


@both_ranks
def test_an_infinite_edge_pixel_stays_infinite_beside_the_padding(device, rank):
    input = torch.full((1, 1, *[4] * rank), INF)
    grid = (
        torch.tensor([-0.9, 0.9]).view(1, *[1] * (rank - 1), 2, 1).repeat(*[1] * (rank + 1), rank)
    )
    assert run(device, grid_sample, input, grid).flatten().tolist() == [INF, INF]


@pytest.mark.parametrize(
    ("rank", "mode"),
    [(2, "bilinear"), (2, "nearest"), (2, "bicubic"), (3, "bilinear"), (3, "nearest")],
)
@every_padding
@both_alignments
def test_non_finite_and_huge_coordinates(device, rank, mode, padding, align):
    input = 1 + torch.rand(1, 2, *(3, 5, 7)[-rank:])
    for axis in range(rank):
        grid = torch.full((1, *[1] * (rank - 1), 8, rank), 0.23)
        tame = grid.clone()
        grid[..., axis] = torch.tensor([NAN, -INF, INF, -3e38, 3e38, -1e10, 1e10, 0.1])
        tame[..., axis] = torch.tensor(
            {
                "zeros": [9, 9, 9, 9, 9, 9, 9, 0.1],
                "border": [-1, -9, 9, -9, 9, -9, 9, 0.1],
                "reflection": [-1, -1, -1, 0, 0, 0, 0, 0.1],
            }[padding]
        )
        actual = run(device, grid_sample, input, grid, mode, padding, align)
        expected = F.grid_sample(input, tame, mode, padding, align)
        if padding == "reflection":  # any value of the image will do; bicubic overshoots a little
            slack = 0.5 if mode == "bicubic" else 0
            assert ((actual[..., 3:7] >= 1 - slack) & (actual[..., 3:7] <= 2 + slack)).all()
            expected[..., 3:7] = actual[..., 3:7]
        torch.testing.assert_close(actual, expected)


@both_ranks
@every_mode
def test_non_finite_coordinates_give_zero_on_an_axis_of_one_pixel(device, rank, mode):
    input, grid = along_x(rank, [5.0], [NAN, INF, -INF, 0.5])
    actual = run(device, grid_sample, input, grid, mode, "zeros", True)
    assert actual.flatten().tolist() == [0, 0, 0, 5]


@every_mode
@every_padding
@both_ranks
def test_no_grid_value_reads_out_of_bounds(device, mode, padding, rank):
    grid = torch.randint(-(2**31), 2**31, (1, *[9] * rank, rank), dtype=torch.int32).view(
        torch.float32
    )
    actual = run(device, grid_sample, torch.rand(1, 2, *[5] * rank), grid, mode, padding)
    assert ((actual >= 0) & (actual <= 1)).all()


def test_positions_past_float32s_integers_are_addressed_exactly(device):
    input = torch.zeros(1, 1, 4100, 4101)  # more than 2^24 pixels
    input[0, 0, -2:, -3:] = torch.arange(6.0).view(2, 3)
    rows, columns = torch.meshgrid(
        torch.arange(4098, 4100), torch.arange(4098, 4101), indexing="ij"
    )
    grid = torch.stack([(2 * columns + 1) / 4101 - 1, (2 * rows + 1) / 4100 - 1], -1)[None]
    actual = grid_sample(input.to(device), grid.to(device), "nearest")
    assert actual.cpu().flatten().tolist() == [0, 1, 2, 3, 4, 5]


def test_a_grid_or_input_shared_by_the_batch(device):
    input, grid = torch.rand(3, 2, 9, 11), deformation(3, (7, 8))
    check(device, input, grid[:1].expand_as(grid))
    check(device, input[:1, :1].expand_as(input), grid)


@pytest.mark.parametrize("channels", [3, 24])
def test_layout_changes_neither_the_bits_nor_the_contiguity(device, channels):
    input, grid = torch.rand(2, channels, 9, 11), deformation(2, (7, 8))
    channels_last = input.contiguous(memory_format=torch.channels_last)
    actual = run(device, grid_sample, channels_last, grid)
    assert actual.is_contiguous()
    assert_same_bits(actual, run(device, grid_sample, input, grid))


@pytest.mark.parametrize(
    ("input", "grid"),
    [
        ((0, 2, 3, 3), (0, 4, 5, 2)),
        ((1, 0, 3, 3), (1, 4, 5, 2)),
        ((1, 2, 3, 3, 3), (1, 0, 5, 2, 3)),
    ],
)
def test_empty(device, input, grid):
    actual = run(device, grid_sample, torch.rand(input), torch.rand(grid))
    assert actual.shape == (*input[:2], *grid[1:-1])


@pytest.mark.parametrize(
    ("input", "grid", "options", "message"),
    [
        ((2, 3, 3), (2, 3, 2), {}, r"input must be 4-D .* \[2, 3, 3\]"),
        ((1, 1, 3, 3), (1, 1, 3, 3, 3), {}, "grid must be 4-D"),
        ((2, 1, 3, 3), (1, 3, 3, 2), {}, r"grid must have the batch size of input \(2\)"),
        ((1, 1, 3, 3), (1, 3, 3, 3), {}, "grid must have 2 coordinates"),
        ((1, 1, 0, 3), (1, 3, 3, 2), {}, "input must have non-empty spatial dims"),
        ((1, 1, 3, 3), (1, 3, 3, 2), {"mode": "cubic"}, "mode must be one of .* got 'cubic'"),
        ((1, 1, 3, 3), (1, 3, 3, 2), {"padding_mode": "wrap"}, "padding_mode must be .* 'wrap'"),
    ],
)
def test_bad_arguments(device, input, grid, options, message):
    with pytest.raises((RuntimeError, ValueError), match=f"grid_sample: {message}"):
        run(device, grid_sample, torch.rand(input), torch.rand(grid), **options)


def test_bad_dtypes(device):
    input, grid = torch.rand(1, 1, 3, 3), torch.rand(1, 3, 3, 2)
    for labels in (input.int(), input.bool()):
        with pytest.raises(RuntimeError, match=r"input is (int32|bool); use mode 'nearest'"):
            run(device, grid_sample, labels, grid)
    with pytest.raises(RuntimeError, match=r"grid must be float32.* got int32"):
        run(device, grid_sample, input.byte(), grid.int())
    with pytest.raises(RuntimeError, match=r"grid must have the dtype of input.* got float16"):
        run(device, grid_sample, input, grid.half())
