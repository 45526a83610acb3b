"""The three methods of the Ascend C kernel and their edges. tests/contract has the op's rules."""

import pytest
import torch

from tests.contract.support import name, random_bits
from torch_ascend_ops import rot90

# Lanes of 1, 2 and 4 bytes: one to a pixel, a few, and the most that are transposed.
NARROW_PIXEL_BYTES = [1, 3, 5, 23, 2, 6, 46, 4, 8, 12, 60]


def check(outer, height, mid, width, pixel_bytes):
    image = random_bits((outer, height, mid, width, pixel_bytes), torch.uint8)
    on_npu = image.npu()
    for turns in (1, 2, 3):
        assert torch.equal(rot90(on_npu, turns, (1, 3)).cpu(), torch.rot90(image, turns, (1, 3)))


@pytest.mark.parametrize("pixel_bytes", [1, 3, 2, 6, 4, 8, 128])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 1), (700, 7, 1, 5), (61, 2, 3, 9), (9, 1, 2, 33)], ids=name
)
def test_small_images_are_gathered(shape, pixel_bytes):
    check(*shape, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [1, 2, 4])
def test_sizes_around_the_largest_gathered_image(pixel_bytes):
    most_lanes = {1: 11760, 2: 9408, 4: 6720}[pixel_bytes]
    for height in (most_lanes // 48, most_lanes // 48 + 1):
        check(3, height, 1, 48, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", NARROW_PIXEL_BYTES)
@pytest.mark.parametrize("shape", [(1, 128, 1, 128), (2, 129, 1, 97), (1, 79, 2, 113)], ids=name)
def test_narrow_pixels_are_transposed(shape, pixel_bytes):
    check(*shape, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [1, 3, 4])
@pytest.mark.parametrize("short_side", [1, 15, 17, 33])
def test_strips_leave_most_of_a_tile_empty(short_side, pixel_bytes):
    long_side = 12001 // short_side + 40
    check(1, short_side, 1, long_side, pixel_bytes)
    check(1, long_side, 1, short_side, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [25, 50, 63, 64, 100, 128])
def test_wide_pixels_are_placed_by_dma(pixel_bytes):
    check(2, 37, 2, 35, pixel_bytes)
    check(1, 1, 1, 1100, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [16385, 32768, 32769, 70001])
def test_a_pixel_may_outgrow_a_tile(pixel_bytes):
    check(1, 3, 2, 2, pixel_bytes)


@pytest.mark.parametrize("cores", [1, 40, 48])
@pytest.mark.parametrize(
    "shape",
    [(2, 401, 1, 523, 3), (3, 401, 1, 523, 2), (2999, 9, 1, 11, 6), (1, 131, 1, 127, 96)],
    ids=name,
)
def test_many_tiles_on_any_core_count(monkeypatch, shape, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    check(*shape)
