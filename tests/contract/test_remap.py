import random

import pytest
import torch
from scipy.ndimage import map_coordinates

from tests.contract.sampling import (
    MODES,
    PADDINGS,
    assert_sampled,
    both_ranks,
    dense_remap,
    every_mode,
    every_padding,
    own_positions,
    random_image,
    scattered_positions,
    smooth_flow,
)
from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_same_bits,
    awkward_size,
    name,
    random_bits,
    restrided,
    run,
)
from torch_ascend_ops import remap

SCIPY_PADDINGS = {
    "constant": "grid-constant",
    "border": "nearest",
    "reflection": "mirror",
    "symmetric": "reflect",
    "wrap": "grid-wrap",
}
PIXELS = [*FLOATS, torch.uint8, torch.int8, torch.int16, torch.uint16]
LABELS = [torch.bool, *PIXELS[4:], torch.int32, torch.uint32, torch.int64]


def check(device, input, positions, **options):
    actual = run(device, remap, input, positions, **options)
    exact = dense_remap(input, positions, **options)
    assert_sampled(actual, exact, input.dtype, options.get("mode"))


def along_row(device, row, xs, dtype=torch.float32, **options):
    positions = torch.tensor([[[[x, 0.0] for x in xs]]])
    return run(device, remap, torch.tensor([[[row]]], dtype=dtype), positions, **options).flatten()


@both_ranks
@every_padding
@pytest.mark.parametrize("order", [0, 1])
def test_matches_scipy(device, rank, padding, order):
    input = torch.rand(1, 1, *(5, 7, 9)[-rank:])
    # SciPy rounds ties up, so the positions keep clear of them.
    positions = scattered_positions(1, (3, 6, 11)[-rank:], input, "ij", reach=2.5) + 1 / 256
    options = {"mode": MODES[order], "padding_mode": padding, "fill": 0.75, "indexing": "ij"}
    expected = map_coordinates(
        input[0, 0].double().numpy(),
        positions[0].movedim(-1, 0).double().numpy(),
        order=order,
        mode=SCIPY_PADDINGS[padding],
        cval=0.75,
    )
    actual = run(device, remap, input, positions, **options)
    assert_sampled(actual, torch.from_numpy(expected)[None, None], input.dtype, MODES[order])


@both_ranks
@every_mode
@every_padding
@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8], ids=name)
def test_every_filter_and_padding(device, rank, mode, padding, dtype):
    input = random_image(dtype, 2, 3, *(5, 7, 9)[-rank:])
    positions = scattered_positions(2, (3, 6, 11)[-rank:], input, reach=2.5)
    check(device, input, positions, mode=mode, padding_mode=padding, fill=(1, 0, 2))


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    rank, dtype, indexing = rng.choice([2, 3]), PIXELS[seed % 8], rng.choice(["xy", "ij"])
    largest = {2: 70, 3: 14}[rank]
    batch, channels = rng.randint(1, 3), awkward_size(rng, rng.choice([4, 20]))
    sizes = [awkward_size(rng, largest) for _ in range(rank)]
    input = random_image(dtype, batch, channels, *sizes)
    size, shared = [awkward_size(rng, largest // 2) for _ in range(rank)], rng.choice([1, batch])
    smooth = own_positions(size, indexing) + smooth_flow(shared, size).movedim(1, -1)
    positions = rng.choice([smooth, scattered_positions(shared, size, input, indexing)])
    wide = torch.float64 if dtype == torch.float64 else torch.float32
    positions = positions.to(rng.choice([dtype, wide] if dtype.is_floating_point else FLOATS))
    options = {"mode": rng.choice(MODES), "padding_mode": rng.choice(PADDINGS), "fill": seed % 2}
    check(device, restrided(input, rng), restrided(positions, rng), indexing=indexing, **options)


def test_worked_examples(device):
    assert along_row(device, [10, 20], [-1, -0.5, 0], fill=255).tolist() == [255, 132.5, 10]
    assert along_row(device, [10, 20], [-0.5], padding_mode="zeros").tolist() == [5]
    assert along_row(device, [1, 2, 3, 4], [3.5], padding_mode="wrap").tolist() == [2.5]
    ties = along_row(device, [10, 11, 12, 13], [-0.5, 0.5, 1.5, 2.5, 3.5], mode="nearest")
    assert ties.tolist() == [10, 10, 12, 12, 0]


def test_integers_are_rounded_and_saturated(device):
    assert along_row(device, [0, 3], [0.125, 0.25, 0.875], torch.uint8).tolist() == [0, 1, 3]
    step = [0, 0, 0, 255, 255, 255]
    assert along_row(device, step, [1.5, 3.5], torch.uint8, mode="bicubic").tolist() == [0, 255]
    for fill, pixel in [(300, 255), (-4, 0), (6.6, 7)]:
        assert along_row(device, [1], [-1, -0.5], torch.uint8, fill=fill).tolist() == [
            pixel,
            (pixel + 1) // 2 if pixel else 0,
        ]


@both_ranks
@pytest.mark.parametrize("dtype", LABELS, ids=name)
def test_nearest_moves_labels_exactly(device, rank, dtype):
    labels = random_bits((2, 3, *(5, 7, 9)[-rank:]), dtype)
    positions = scattered_positions(2, (3, 6, 11)[-rank:], labels, reach=0.2)
    numbers = torch.arange(1, labels.numel() + 1).view(labels.shape)
    chosen = dense_remap(numbers, positions, "nearest").long()
    expected = torch.cat([torch.ones(1, dtype=dtype), labels.flatten()]).numpy()[chosen.numpy()]
    actual = run(device, remap, labels, positions, mode="nearest", fill=1)
    assert_same_bits(actual, torch.from_numpy(expected))


@pytest.mark.parametrize("fill", [2**24 + 1, -(2**31), 2**31 - 1])
def test_a_label_maps_fill_is_exact(device, fill):
    assert along_row(device, [5], [7, 0], torch.int32, mode="nearest", fill=fill).tolist() == [
        fill,
        5,
    ]


@both_ranks
@every_mode
@every_padding
def test_non_finite_and_huge_positions(device, rank, mode, padding):
    input = 1 + torch.rand(1, 2, *(3, 5, 7)[-rank:])
    alike = {"constant": [-9] * 7, "border": [0, -9, 19, -9, 19, -9, 19]}.get(padding, [0] * 7)
    for axis in range(rank):
        wild = torch.full((1, *[1] * (rank - 1), 8, rank), 1.25)
        tame = wild.clone()
        wild[..., axis] = torch.tensor([NAN, -INF, INF, -3e38, 3e38, -1e10, 1e10, 0.75])
        tame[..., axis] = torch.tensor([*alike, 0.75])
        actual = run(device, remap, input, wild, mode=mode, padding_mode=padding, fill=0.3)
        expected = dense_remap(input, tame, mode, padding, 0.3).float()
        if padding == "constant":
            assert_equal(actual[..., :7], expected[..., :7])
        elif padding != "border":  # any value of the image will do; a cubic overshoots a little
            assert ((actual[..., 3:7] - 1.5).abs() <= (1 if mode == "bicubic" else 0.5)).all()
            expected[..., 3:7] = actual[..., 3:7]
        torch.testing.assert_close(actual, expected)


@every_mode
def test_a_fill_of_nan_marks_only_what_reads_it(device, mode):
    input = torch.rand(1, 1, 6, 6)
    positions = torch.tensor([[[[2.25, 2.5], [-3, 2], [2, NAN]]]])
    actual = run(device, remap, input, positions, mode=mode, fill=NAN)
    assert actual.isnan().flatten().tolist() == [False, True, True]
    centres = torch.cartesian_prod(torch.arange(6.0), torch.arange(6.0)).flip(1).view(1, 6, 6, 2)
    torch.testing.assert_close(run(device, remap, input, centres, mode=mode, fill=NAN), input)


@every_mode
@every_padding
def test_no_position_reads_out_of_bounds(device, mode, padding):
    for rank in (2, 3):
        positions = random_bits((1, *[7] * rank, rank), torch.float32)
        input = torch.ones(1, 2, *[5] * rank)
        actual = run(device, remap, input, positions, mode=mode, padding_mode=padding, fill=1)
        torch.testing.assert_close(actual, torch.ones_like(actual))


@pytest.mark.parametrize(
    ("input", "positions"),
    [
        ((0, 2, 3, 3), (1, 4, 5, 2)),
        ((1, 0, 3, 3), (1, 4, 5, 2)),
        ((2, 2, 3, 3, 3), (2, 0, 5, 2, 3)),
    ],
)
def test_empty(device, input, positions):
    actual = run(device, remap, torch.rand(input), torch.rand(positions))
    assert actual.shape == (*input[:2], *positions[1:-1])


@pytest.mark.parametrize(
    ("positions", "options", "message"),
    [
        ((3, 3, 2), {}, r"positions must be \(N,H,W,2\) .* \[3, 3, 2\]"),
        ((3, 2, 3, 3), {}, r"positions must be \(N,H,W,2\)"),
        ((2, 3, 3, 2), {}, r"positions must have a batch size of 1 or that of input \(3\)"),
        ((3, 3, 3, 2), {"mode": "linear"}, "mode must be one of .* got 'linear'"),
        ((3, 3, 3, 2), {"padding_mode": "edge"}, "padding_mode must be one of .* got 'edge'"),
        ((3, 3, 3, 2), {"indexing": "yx"}, "indexing must be one of 'xy', 'ij', but got 'yx'"),
        ((3, 3, 3, 2), {"fill": (1, 2, 3)}, r"fill must be .* the 2 channels, but got \[1, 2, 3\]"),
    ],
)
def test_bad_arguments(device, positions, options, message):
    with pytest.raises((RuntimeError, ValueError), match=f"remap: {message}"):
        run(device, remap, torch.rand(3, 2, 4, 4), torch.rand(positions), **options)


def test_bad_fill_that_needs_a_gradient():
    fill = torch.ones((), requires_grad=True)
    for given in (fill, [fill, 0]):
        with pytest.raises(TypeError, match="cannot require grad"):
            remap(torch.rand(1, 2, 3, 3), torch.rand(1, 3, 3, 2), fill=given)


def test_bad_dtypes(device):
    input, positions = torch.rand(1, 1, 3, 3), torch.rand(1, 3, 3, 2)
    with pytest.raises(RuntimeError, match="input is int64; use mode 'nearest'"):
        run(device, remap, input.long(), positions)
    with pytest.raises(RuntimeError, match=r"positions must have the dtype of input.* got int64"):
        run(device, remap, input, positions.long())
    with pytest.raises(ValueError, match="fill must be a number that uint8 can hold, but got nan"):
        run(device, remap, input.byte(), positions, fill=NAN)
