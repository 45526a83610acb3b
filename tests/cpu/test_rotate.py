"""Blocks, tiles, segments and the lanes that reach past a pixel, against NumPy."""

import itertools
import random

import numpy as np
import pytest
import torch

from torch_ascend_ops import cv, rot90

TURNS = {cv.ROTATE_90_CLOCKWISE: -1, cv.ROTATE_180: 2, cv.ROTATE_90_COUNTERCLOCKWISE: 1}
VECTOR_PIXEL_BYTES = [1, 2, 3, 4, 6, 8, 12, 16]


def noise(*shape):
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8))


def check_every_turn(x, dims=(0, 1)):
    for turns in TURNS.values():
        expected = np.rot90(x.numpy(), turns, dims)
        assert np.array_equal(rot90(x, turns, dims), expected), (x.shape, x.stride(), turns, dims)


@pytest.mark.parametrize("pixel_bytes", [*VECTOR_PIXEL_BYTES, 5, 40])
def test_sizes_around_a_block_stay_inside_their_tensors(pixel_bytes, fenced):
    for shape in itertools.product([1, 2, 3, 5, 6, 9, 10, 11, 16, 17, 32, 35], repeat=2):
        image = fenced(noise(*shape, pixel_bytes))
        for code, turns in TURNS.items():
            expected = np.rot90(image.numpy(), turns)
            result = fenced(torch.zeros(expected.shape, dtype=torch.uint8))
            cv.rotate(image, code, result)
            assert np.array_equal(result, expected), (shape, code)


@pytest.mark.parametrize("pixel_bytes", VECTOR_PIXEL_BYTES)
def test_threads_share_several_tiles_and_planes(pixel_bytes, thread_count):
    check_every_turn(noise(3, 261, 283, pixel_bytes), (1, 2))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("channels", [2, 3, 4, 19])
def test_channels_last_is_split_into_planes(dtype, channels, fenced, thread_count):
    for size in [(2, 3), (33, 5), (5, 33), (70, 131)]:
        check_every_turn(fenced(noise(2, *size, channels).to(dtype)).permute(0, 3, 1, 2), (2, 3))


@pytest.mark.parametrize("pixel_bytes", [3, 5, 6, 12])
def test_pixels_of_several_bytes_are_split_into_planes(pixel_bytes, fenced):
    check_every_turn(fenced(noise(37, 41, 2, pixel_bytes)).permute(2, 0, 1, 3), (1, 2))


@pytest.mark.parametrize("shape", [(70_001, 19), (23_003, 7, 3), (2, 2, 70_001)])
def test_long_rows_are_cut_into_segments(shape, thread_count):
    check_every_turn(noise(*shape))


@pytest.mark.parametrize("seed", range(4))
def test_any_strides(seed):
    rng = random.Random(seed)
    for _ in range(60):
        rank = rng.randint(2, 4)
        shape = [rng.choice([1, 2, 3, 4]) for _ in range(rank - 2)] + rng.sample(range(1, 70), 2)
        dtype = rng.choice([torch.uint8, torch.int16, torch.int32, torch.int64])
        x = noise(*rng.sample(shape, rank)).to(dtype).permute(rng.sample(range(rank), rank))
        x = x[
            tuple(
                slice(rng.randrange(min(size, 2)), None, rng.choice([1, 1, 1, 2]))
                for size in x.shape
            )
        ]
        x = x.expand([rng.choice([1, 40]) if size == 1 else size for size in x.shape])
        check_every_turn(x, rng.sample(range(rank), 2))


@pytest.mark.parametrize("pixel_bytes", [1, 3, 5])
def test_offsets_beyond_32_bits(pixel_bytes, far_apart):
    check_every_turn(far_apart(noise(40, 40, pixel_bytes)))
