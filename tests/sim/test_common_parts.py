"""The copies and roundings of op_kernel/common/ do the same on a chip without DataCopyPad."""

import math
import random
from pathlib import Path

import pytest
import torch

import sim
from builder.ninja_build import ROOT

LOAD, STORE, FILL, ROUND, STORE_ENDS = range(5)
BLOCK = 32


@pytest.fixture(scope="module", params=["910b", "310p"])
def launch(request):
    path = Path(__file__).parent / "kernels/common_parts.cpp"
    kernel = sim.compile(path, "common_parts", [ROOT], chip=request.param)

    def run(key, x, y, rows, start=0, size=0, zeros=(0, 0), cores=1):
        numbers = torch.tensor([*rows, start, size, *zeros], dtype=torch.int32)
        kernel.launch(x, y, numbers, block_dim=cores, tiling_key=key, explicit_sync=True)

    return run


def random_rows(draw):
    """Their count, length, and pitches in GM and UB. UB has a block to spare for leading zeros."""
    length = draw.choice([draw.randint(1, 40), draw.randint(1, 200), 32, 64])
    count = draw.choice([1, 2, 4, draw.randint(1, 70), 300])
    ub_pitch = (math.ceil(length / BLOCK) + draw.choice([1, 2, 256] if count < 5 else [1])) * BLOCK
    return count, length, length + draw.choice([0, draw.randint(0, 70), -length % BLOCK]), ub_pitch


def test_rows_come_in_from_any_byte_with_their_zeros(launch):
    draw = random.Random(0)
    for _ in range(400):
        rows = count, length, gm_pitch, ub_pitch = random_rows(draw)
        start, after, lead = (draw.choice([0, draw.randrange(BLOCK)]) for _ in range(3))
        follow = draw.randint(0, 1)
        size = start + (count - 1) * gm_pitch + length + after
        x = (torch.arange(size) % 251 + 1).byte()
        ub = torch.empty(count, ub_pitch, dtype=torch.uint8)
        launch(LOAD, x, ub, rows, start, size, (lead, follow))
        trail = -(lead + length) % BLOCK * follow
        wanted = x.as_strided((count, length), (gm_pitch, 1), start)
        wanted = torch.nn.functional.pad(wanted, (lead, trail))
        assert torch.equal(ub[:, : wanted.shape[1]], wanted), (rows, start, after, lead, follow)


def test_rows_go_out_to_any_byte_and_nothing_else_changes(launch):
    draw = random.Random(1)
    for _ in range(400):
        rows = count, length, gm_pitch, ub_pitch = random_rows(draw)
        start = draw.randrange(BLOCK)
        ub = (torch.arange(count * ub_pitch) % 251 + 1).byte().view(count, -1)
        y = torch.zeros(start + count * gm_pitch, dtype=torch.uint8)
        wanted = y.clone()
        wanted.as_strided((count, length), (gm_pitch, 1), start).copy_(ub[:, :length])
        launch(STORE, ub, y, rows, start)
        assert torch.equal(y, wanted), (rows, start)


@pytest.mark.parametrize("length", [1, 2, 17, 31])
def test_cores_store_the_short_ends_of_their_rows_side_by_side(launch, length):
    ub = torch.arange(3 * 2 * BLOCK).byte().view(3, -1)
    y = torch.empty(3, 8 * (BLOCK + length), dtype=torch.uint8)
    launch(STORE_ENDS, ub, y, (3, length, y.stride(0), ub.stride(0)), cores=8)
    assert torch.equal(y, ub[:, : BLOCK + length].repeat(1, 8))


@pytest.mark.parametrize("size", [1, 31, 33, 512, 513, 543, 544, 1025, 4099, 20001])
def test_all_cores_fill_exactly_the_bytes_of_a_tensor(launch, size):
    y = torch.ones(3 + size + 3, dtype=torch.uint8)
    launch(FILL, None, y, (1, 0, 0, 256), start=3, size=size, cores=8)
    assert y.tolist() == [1] * 3 + [0] * size + [1] * 3


def test_floor_and_round_take_values_beyond_int32(launch):
    small = [0, 0.5, 0.49999997, 1.5, 2.5, 1e-30, 8388607.5, 2**24 + 2]
    large = [2**30, 2**30 + 128, 2**31, 3e9, 1e15, 2**53 + 2**30, math.inf, math.nan]
    x = torch.tensor(small + large)
    x = torch.cat([x, -x])
    y = torch.empty(2, len(x))
    launch(ROUND, x, y, (3, 0, 0, x.nbytes), size=len(x))
    wanted = torch.stack([x.floor(), x.round()])
    torch.testing.assert_close(y, wanted, rtol=0, atol=0, equal_nan=True)
