"""The compared forms and the tiles of the Ascend C kernel. tests/contract has the op's rules."""

import pytest
import torch

from tests.contract.support import assert_same_bits, name, random_bits, run
from torch_ascend_ops import cv, threshold

SMALL_DTYPES = [torch.uint8, torch.int8, torch.uint16, torch.int16, torch.half, torch.bfloat16]
TILE_BYTES = 16384


def every_value(dtype):
    patterns = torch.arange(256**dtype.itemsize)
    return patterns.to(torch.uint8 if dtype.itemsize == 1 else torch.int16).view(dtype)


def where(condition, if_true, if_false):
    """Picks bits, so that the payload of a NaN survives."""
    integer = {1: torch.uint8, 2: torch.int16, 4: torch.int32}[if_true.element_size()]
    return torch.where(condition, if_true.view(integer), if_false.view(integer)).view(if_true.dtype)


def check_both_comparisons(x, level):
    exact, level_tensor = x.double(), torch.tensor(level).to(x.dtype)
    assert level_tensor.item() == level
    assert_same_bits(run("npu", threshold, x, level, level), where(exact <= level, level_tensor, x))
    _, kept = run("npu", cv.threshold, x, level, 0, cv.THRESH_TOZERO)
    assert_same_bits(kept, where(exact > level, x, torch.zeros_like(x)))


@pytest.mark.parametrize("dtype", SMALL_DTYPES, ids=name)
def test_every_value_of_a_small_dtype(dtype):
    x = every_value(dtype)
    ordered = x.double()[x.double().isfinite()].sort().values
    middle = len(ordered) // 2
    for position in (0, 1, middle - 2, middle - 1, middle, middle + 1, -2, -1):
        level = ordered[position].item()
        check_both_comparisons(x, level if dtype.is_floating_point else int(level))


@pytest.mark.parametrize("level", [-(2**31), -(2**24) - 1, -1, 0, 2**24 + 1, 2**31 - 2])
def test_int32_next_to_the_threshold_and_far_from_it(level):
    near = (level + torch.arange(-3, 4)).clamp(-(2**31), 2**31 - 1).int()
    check_both_comparisons(torch.cat([near, random_bits((999,), torch.int32)]), level)


@pytest.mark.parametrize("cores", [1, 40, 48])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32], ids=name)
def test_tiles_and_tails_on_any_core_count(monkeypatch, dtype, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    tile = TILE_BYTES // dtype.itemsize
    for count in (tile - 1, tile, tile + 1, 3 * cores * tile + 129):
        check_both_comparisons(random_bits((count,), dtype), 100)
