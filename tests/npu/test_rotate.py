"""The two Ascend C kernels that turn images, and their edges. tests/contract has the op's rules."""

import random

import pytest
import torch

import sim
from tests.contract.support import assert_same_bits, awkward_size, name, on, random_bits, restrided
from torch_ascend_ops import rot90


def check(outer, height, mid, width, pixel_bytes):
    image = random_bits((outer, height, mid, width, pixel_bytes), torch.uint8)
    on_npu = image.npu()
    for turns in (1, 2, 3):
        assert torch.equal(rot90(on_npu, turns, (1, 3)).cpu(), torch.rot90(image, turns, (1, 3)))


@pytest.mark.parametrize("pixel_bytes", [1, 3, 2, 6, 4, 8, 128])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 1), (700, 7, 1, 5), (61, 2, 3, 9), (9, 1, 2, 33)], ids=name
)
def test_small_images(shape, pixel_bytes):
    check(*shape, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [1, 2, 4])
@pytest.mark.parametrize("shape", [(1, 192, 1, 192), (2, 193, 1, 225), (1, 271, 2, 209)], ids=name)
def test_planes_are_transposed(shape, pixel_bytes):
    check(*shape, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [3, 5, 6, 8, 25, 46, 60, 64, 100])
def test_wider_pixels(pixel_bytes):
    check(2, 65, 1, 49, pixel_bytes)
    check(1, 37, 2, 35, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [1, 3, 4])
@pytest.mark.parametrize("short_side", [1, 2, 3, 15, 33])
def test_strips(short_side, pixel_bytes):
    long_side = 24577 // short_side
    check(1, short_side, 1, long_side, pixel_bytes)
    check(1, long_side, 1, short_side, pixel_bytes)


@pytest.mark.parametrize("pixel_bytes", [16385, 32768, 70001])
def test_a_pixel_may_outgrow_a_tile(pixel_bytes):
    check(1, 3, 2, 2, pixel_bytes)


@pytest.mark.parametrize("cores", [1, 40])
@pytest.mark.parametrize(
    "shape", [(1, 201, 1, 323, 3), (2, 401, 1, 523, 2), (999, 9, 1, 11, 6)], ids=name
)
def test_many_tiles_on_any_core_count(monkeypatch, shape, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    check(*shape)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.half, torch.float32], ids=name)
def test_any_strides_are_read_without_a_built_in_copy(dtype):
    rng = random.Random(0)
    for rank, largest in [(2, 300), (3, 50), (4, 20), (5, 9), (12, 3)] * 4:
        shape = [awkward_size(rng, largest) for _ in range(rank)]
        distinct = [rng.choice([1, size, size, size]) for size in shape]
        image = restrided(random_bits(distinct, dtype), rng).expand(shape)
        turns, dims, on_npu = rng.randint(1, 3), rng.sample(range(rank), 2), on("npu", image)
        with sim.profile() as profile:
            turned = rot90(on_npu, turns, dims)
        assert profile.builtins == []
        assert_same_bits(turned.cpu().view(-1), torch.rot90(image, turns, dims).flatten())
