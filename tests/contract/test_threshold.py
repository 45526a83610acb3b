import math
import random

import cv2
import pytest
import torch
import torch.nn.functional as F

from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_same_bits,
    awkward_size,
    name,
    on,
    random_bits,
    restrided,
    run,
)
from torch_ascend_ops import cv, threshold

INTEGERS = [torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32, torch.int64]
every_type = pytest.mark.parametrize("type", range(5))
every_integer = pytest.mark.parametrize("dtype", INTEGERS, ids=name)
every_float = pytest.mark.parametrize("dtype", FLOATS, ids=name)


def cv_rule(x, level, maxval, type):
    """OpenCV's documented formulas, on Python numbers."""
    return [
        maxval if x > level else 0,
        maxval if x <= level else 0,
        level if x > level else x,
        x if x > level else 0,
        x if x <= level else 0,
    ][type]


def levels_and_neighbours(dtype):
    limits = torch.iinfo(dtype)
    levels = [
        limits.min,
        limits.min // 2 + 1,
        0,
        1,
        limits.max // 2 + 2,
        limits.max - 1,
        limits.max,
    ]
    values = [min(max(n + step, limits.min), limits.max) for n in levels for step in (-1, 0, 1)]
    return levels, values + random_bits((200,), dtype).tolist()


@every_integer
def test_integers_are_exact_over_their_whole_range(device, dtype):
    levels, values = levels_and_neighbours(dtype)
    value = torch.iinfo(dtype).max - 2
    for level in levels:
        actual = run(device, threshold, torch.tensor(values, dtype=dtype), level, value)
        assert actual.dtype == dtype
        assert actual.tolist() == [value if x <= level else x for x in values]


@every_integer
@every_type
def test_cv_integers_are_exact_over_their_whole_range(device, dtype, type):
    levels, values = levels_and_neighbours(dtype)
    maxval = torch.iinfo(dtype).max - 2
    for level in levels:
        _, actual = run(
            device, cv.threshold, torch.tensor(values, dtype=dtype), level, maxval, type
        )
        assert actual.tolist() == [cv_rule(x, level, maxval, type) for x in values]


def floats_of_every_kind(dtype):
    if dtype.itemsize == 2:
        return torch.arange(-(2**15), 2**15).short().view(dtype)
    special = torch.tensor([NAN, INF, -INF, 0.0, -0.0, 0.1, -0.1, 1e-40, 1], dtype=dtype)
    return torch.cat([special, random_bits((2000,), dtype)])


@every_float
@pytest.mark.parametrize("level", [0, 0.1, -0.1, 1, 1e-9, -1e-9, 1e30, -1e30, INF, -INF, NAN])
def test_floats_are_compared_in_float32_and_nan_passes(device, dtype, level):
    input = floats_of_every_kind(dtype)
    wide = input.to(torch.promote_types(dtype, torch.float32))
    assert_equal(
        run(device, threshold, input, level, -7.3), F.threshold(wide, level, -7.3).to(dtype)
    )


@every_float
@pytest.mark.parametrize("value", [NAN, -INF, -0.0])
def test_any_value_can_be_written(device, dtype, value):
    actual = run(device, threshold, torch.tensor([-1, -0.0, 1], dtype=dtype), -0.5, value)
    assert_equal(actual, torch.tensor([value, 0, 1], dtype=dtype))
    assert actual[1].signbit() and (math.isnan(value) or actual[0].signbit())


def test_integer_arguments_are_truncated_toward_zero(device):
    input = torch.tensor([-2, -1, 0, 1, 2], dtype=torch.int16)
    assert run(device, threshold, input, -1.9, 7.9).tolist() == [7, 7, 0, 1, 2]
    assert run(device, threshold, input, 1.9, -7.9).tolist() == [-7, -7, -7, -7, 2]


def test_a_threshold_may_lie_outside_an_integers_range(device):
    input = torch.tensor([0, 255], dtype=torch.uint8)
    assert run(device, threshold, input, -1, 9).tolist() == [0, 255]
    assert run(device, threshold, input, 300, 9).tolist() == [9, 9]


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    dtype = (INTEGERS + FLOATS)[seed % 10]
    shape = [
        awkward_size(rng, largest)
        for largest in rng.choice([[], [300_000], [70, 300], [5, 9, 70, 4]])
    ]
    input = restrided((torch.rand(shape) * 100).to(dtype), rng)
    expected = F.threshold(input.double(), 50, 3).to(dtype)
    assert_equal(run(device, threshold, input, 50, 3), expected)

    in_place = on(device, input)
    assert threshold(in_place, 50, 3, inplace=True) is in_place
    assert_equal(in_place.cpu(), expected)


def test_in_place_on_a_slice_leaves_its_neighbours(device):
    for region in (slice(3, 70), slice(1, None, 2)):
        whole = torch.zeros(100, dtype=torch.uint8).to(device)
        threshold(whole[region], 0, 9, inplace=True)
        expected = torch.zeros(100, dtype=torch.uint8)
        expected[region] = 9
        assert_equal(whole.cpu(), expected)


def test_a_dense_layout_is_kept_and_any_other_becomes_contiguous(device):
    input = on(device, torch.rand(2, 3, 4, 6).contiguous(memory_format=torch.channels_last))
    assert threshold(input, 0.5, 0).stride() == input.stride()
    assert cv.threshold(input, 0.5, 1, cv.THRESH_BINARY)[1].stride() == input.stride()
    assert threshold(input[..., ::2], 0.5, 0).is_contiguous()


def test_empty(device):
    assert run(device, threshold, torch.empty(0, 3), 0, 1).shape == (0, 3)
    assert run(device, cv.threshold, torch.empty(3, 0), 0, 1, cv.THRESH_TRUNC)[1].shape == (3, 0)


@every_type
@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.uint16, torch.int16, torch.float32, torch.float64], ids=name
)
def test_matches_opencv(device, dtype, type):
    image = (torch.rand(33, 47, 3) * 255).round().to(dtype)
    for thresh, maxval in [(127, 255), (1.9, 2.5), (100.5, 3.5), (-0.5, 300), (255, -4), (1e5, 9)]:
        expected_retval, expected = cv2.threshold(image.numpy(), thresh, maxval, type)
        retval, actual = run(device, cv.threshold, image, thresh, maxval, type)
        assert isinstance(retval, float) and retval == expected_retval
        assert_equal(actual, torch.from_numpy(expected))


@every_float
@every_type
def test_cv_floats(device, dtype, type):
    image = floats_of_every_kind(dtype)[:: 7 if dtype.itemsize == 2 else 1]
    level = 0.1 if dtype == torch.float64 else torch.tensor(0.1).item()
    expected = [cv_rule(x, level, 2.3, type) for x in image.tolist()]  # NaN gives 0 but in TRUNC
    retval, actual = run(device, cv.threshold, image, 0.1, 2.3, type)
    assert retval == 0.1
    assert_equal(actual, torch.tensor(expected, dtype=torch.float64).to(dtype))


@every_integer
@every_type
def test_cv_thresh_outside_the_range(device, dtype, type):
    limits = torch.iinfo(dtype)
    values = [limits.min, 5, limits.max]
    for thresh in (-1e30, 1e30, -INF):
        retval, actual = run(
            device, cv.threshold, torch.tensor(values, dtype=dtype), thresh, 1e30, type
        )
        assert retval == thresh
        assert actual.tolist() == [
            max(cv_rule(x, thresh, limits.max, type), limits.min) for x in values
        ]


@pytest.fixture
def opencv_without_ipp():
    """OpenCV's x86 builds hand 8-bit Otsu to Intel's IPP, which settles exact ties otherwise."""
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    yield
    cv2.ipp.setUseIPP(before)


def histogram_images(dtype):
    top = torch.iinfo(dtype).max
    rng = random.Random(0)
    yield (torch.rand(97, 131) * top).to(dtype)
    yield (
        torch.cat([torch.randn(40, 50) * 0.04 + 0.3, torch.randn(20, 50) * 0.04 + 0.7])
        .mul(top)
        .to(dtype)
    )
    yield (torch.rand(50, 60) ** 4 * top).to(dtype)
    yield ((1 - torch.rand(50, 60) ** 4) * top).to(dtype)
    for constant in (0, 7, top):
        yield torch.full((4, 5), constant, dtype=dtype)
    for _ in range(40):  # a few evenly spaced levels in equal numbers: ties
        start, gap, count = rng.randrange(50), rng.randint(1, 40), rng.randint(2, 6)
        yield (
            (start + gap * torch.arange(count))
            .repeat(rng.randint(1, 9), rng.randint(1, 5))
            .to(dtype)
        )


@pytest.mark.parametrize(
    ("dtype", "flag"),
    [
        (torch.uint8, cv.THRESH_OTSU),
        (torch.uint16, cv.THRESH_OTSU),
        (torch.uint8, cv.THRESH_TRIANGLE),
    ],
    ids=name,
)
def test_automatic_levels_match_opencv(device, dtype, flag, opencv_without_ipp):
    for index, image in enumerate(histogram_images(dtype)):
        expected_retval, expected = cv2.threshold(image.numpy(), 0, 255, flag | index % 5)
        retval, actual = run(device, cv.threshold, image, 0, 255, flag | index % 5)
        assert retval == expected_retval
        assert_equal(actual, torch.from_numpy(expected))


def test_automatic_levels_keep_the_shape_of_a_strided_image(device):
    image = random_bits((40, 50, 3), torch.uint8)[:, :, 1:2]
    retval, actual = run(device, cv.threshold, image, 0, 255, cv.THRESH_OTSU)
    assert retval == cv2.threshold(image.numpy(), 0, 255, cv2.THRESH_OTSU)[0]
    assert actual.shape == (40, 50, 1)


def test_dry_run(device):
    image = torch.tensor([[10, 20, 200, 220]], dtype=torch.uint8)
    assert run(device, cv.threshold, image, 0, 255, cv.THRESH_OTSU | cv.THRESH_DRYRUN) == (20, None)
    assert run(device, cv.threshold, image, 1.9, 255, cv.THRESH_DRYRUN) == (1, None)


def test_dst_may_be_strided_the_source_or_overlap_it(device):
    values = torch.arange(3000).short()
    expected = values.clamp(max=1500)
    whole = on(device, values.repeat(3))
    for dst in (whole[3000::2], whole[7:3007], whole[:3000]):
        whole[:3000].copy_(values)
        assert cv.threshold(whole[:3000], 1500, 0, cv.THRESH_TRUNC, dst)[1] is dst
        assert_equal(dst.cpu(), expected)


@pytest.mark.parametrize(
    ("shape", "dtype", "type", "message"),
    [
        ((4, 4), torch.uint8, 5, "type must be .* got 5"),
        ((4, 4), torch.uint8, 32, "type must be .* got 32"),
        ((4, 4), torch.uint8, -1, "type must be .* got -1"),
        ((4, 4), torch.uint8, cv.THRESH_OTSU | cv.THRESH_TRIANGLE, "type must be .* at most one"),
        ((4, 4, 3), torch.uint8, cv.THRESH_OTSU, r"src must be .* one channel .* \[4, 4, 3\]"),
        ((4, 4), torch.float32, cv.THRESH_OTSU, "src must be uint8 or uint16 .* got float32"),
        ((4, 4), torch.uint16, cv.THRESH_TRIANGLE, "src must be uint8 for THRESH_TRIANGLE"),
        ((4, 4), torch.bool, cv.THRESH_BINARY, "src must be uint8, .* got bool"),
    ],
)
def test_bad_cv_arguments(device, shape, dtype, type, message):
    with pytest.raises((RuntimeError, ValueError), match=f"cv.threshold: {message}"):
        run(device, cv.threshold, torch.zeros(shape, dtype=dtype), 0, 255, type)


def test_bad_arguments_change_nothing(device):
    before = random_bits((8,), torch.uint8)
    input = on(device, before)
    with pytest.raises(RuntimeError, match=r"threshold: value must fit .*uint8.* got 300"):
        threshold(input, 255, 300, inplace=True)
    with pytest.raises(RuntimeError, match=r"threshold: threshold must be a number .* got nan"):
        threshold(input, NAN, 0, inplace=True)
    with pytest.raises(RuntimeError, match=r"dst must have the result's shape \[4\]"):
        cv.threshold(input[:4], 0, 0, cv.THRESH_BINARY, input)
    with pytest.raises(RuntimeError, match="dst must have the dtype"):
        cv.threshold(torch.zeros(8).to(device), 0, 0, cv.THRESH_BINARY, input)
    assert_same_bits(input.cpu(), before)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=name)
def test_numbers_beyond_int64_are_torchs(device, dtype):
    input = torch.tensor([-1, 3e4, 1e19, INF]).to(dtype)
    for numbers in [(2**63 + 5, 1), *[(0, 2**64 - 1)] * (dtype != torch.float16)]:
        assert_same_bits(run(device, threshold, input, *numbers), F.threshold(input, *numbers))
    assert_same_bits(run(device, threshold, input, -(2**70), 1), input)
    assert run(device, cv.threshold, input, 2**70, 9, 0)[1].equal(input.isinf().to(dtype) * 9)
