"""The vector loop's tails, the integer comparison of 16-bit floats, and the histogram's tables."""

import math

import cv2
import numpy as np
import pytest
import torch

from torch_ascend_ops import cv, threshold

INTEGERS = [torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.half, torch.bfloat16, torch.float32, torch.float64]


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS, ids=str)
def test_every_tail_stays_inside_its_tensors(dtype, fenced):
    for size in range(1, 130 // dtype.itemsize):
        values = torch.arange(size) * 37 % 100
        result = fenced(torch.ones(size).to(dtype))
        cv.threshold(fenced(values.to(dtype)), 50, 0, cv.THRESH_TOZERO, result)
        assert result.tolist() == [value if value > 50 else 0 for value in values.tolist()]


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16], ids=str)
@pytest.mark.parametrize("level", [0.0, -0.0, 2**-24, 1.5, -1.5, math.inf, -math.inf, math.nan])
def test_every_16_bit_float_compares_as_in_float32(dtype, level):
    bits = torch.arange(-(2**15), 2**15).to(torch.int16)
    x = bits.view(dtype)
    kept_unless_below = threshold(x, level, 0).view(torch.int16)
    assert torch.equal(kept_unless_below, torch.where(x.float() <= level, 0, bits))
    kept_if_above = cv.threshold(x, level, 0, cv.THRESH_TOZERO)[1].view(torch.int16)
    assert torch.equal(kept_if_above, torch.where(x.float() > level, bits, 0))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize("width", [1, 21, 22, 85, 86, 250])
def test_a_crop_is_read_row_by_row_or_copied_first(dtype, width, thread_count):
    crop = torch.randint(100, (3, 301, 260, 3)).to(dtype)[:, 1:, 7 : 7 + width]
    assert torch.equal(threshold(crop, 50, 7), torch.where(crop <= 50, 7, crop))


def test_offsets_beyond_32_bits(far_apart):
    rows = far_apart(torch.randint(100, (3, 1000), dtype=torch.uint8))
    assert torch.equal(threshold(rows, 50, 7), torch.where(rows <= 50, 7, rows))


@pytest.mark.parametrize("offset", [0, 2, 17, 30])
def test_a_result_that_bypasses_the_cache_may_start_anywhere(offset, thread_count):
    values = torch.arange(-50, 51, dtype=torch.int16).repeat(63_001)  # over 12 MiB
    memory = bytearray(values.nbytes + 32)
    result = torch.frombuffer(memory, dtype=torch.int16, count=len(values), offset=offset)
    cv.threshold(values, 20, 0, cv.THRESH_TRUNC, result)
    assert np.array_equal(result, values.clamp(max=20))
    assert not any(memory[:offset] + memory[offset + values.nbytes :])


def test_threads_meet_inside_a_vector(thread_count):
    # In place and not idempotent, so an element that two threads take is as wrong as a missed one.
    pixels = np.random.default_rng(0).integers(0, 256, 1_000_003, dtype=np.uint8)
    expected = np.where(pixels > 100, 0, 200)
    cv.threshold(pixels, 100, 200, cv.THRESH_BINARY_INV, pixels)
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("size", [7, 2047, 2048, 2055, 65535, 65536, 400_003])
def test_otsu_on_each_side_of_the_histograms_paths(dtype, size, thread_count):
    # Sorted, so that each thread sees other levels and none of their counts can be lost unnoticed.
    shades = np.sort(np.random.default_rng(size).beta(2, 5, (1, size)))
    pixels = (shades * np.iinfo(dtype).max).astype(dtype)
    expected, _ = cv2.threshold(pixels, 0, 1, cv2.THRESH_OTSU)
    assert cv.threshold(pixels, 0, 1, cv.THRESH_OTSU)[0] == expected


@pytest.mark.parametrize("from_end", range(1, 17))
def test_histogram_counts_a_single_pixel_in_every_table_and_the_tail(from_end, fenced):
    pixels = torch.full((1, 4096 + 7), 200, dtype=torch.uint8)
    pixels[0, -from_end] = 40
    assert cv.threshold(fenced(pixels), 0, 1, cv.THRESH_OTSU)[0] == 40
