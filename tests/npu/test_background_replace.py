"""How the Ascend C kernel broadcasts and tiles. tests/contract has the op's rules."""

import itertools

import pytest
import torch

from tests.contract.support import assert_equal, name
from torch_ascend_ops import background_replace

DTYPES = [torch.uint8, torch.half, torch.bfloat16, torch.float32]


def pixels(shape, dtype):
    return torch.randint(256, shape).to(dtype)


def check(background_shape, shape, mask_shape, dtype=torch.float32):
    """With weights in 64ths float32 is exact, so the one right answer is that of float64."""
    background, source = pixels(background_shape, dtype), pixels(shape, dtype)
    mask = torch.randint(65, mask_shape) / 64
    exact = source.double() * mask + background.double() * (1 - mask)
    actual = background_replace(background.npu(), source.npu(), mask.half().npu())
    assert_equal(actual.cpu(), (exact.round() if dtype == torch.uint8 else exact).to(dtype))


def broadcast_shapes(shape):
    return list(itertools.product(*((1, size) for size in shape)))


@pytest.mark.parametrize("shape", [(2, 2500, 3), (2, 3, 5001), (2, 301, 20)], ids=name)
def test_every_pair_of_broadcasts(monkeypatch, shape):
    monkeypatch.setenv("ASCEND_SIM_CORES", "2")  # so that a core meets tiles that share values
    for background_shape, mask_shape in itertools.product(broadcast_shapes(shape), repeat=2):
        check(background_shape, shape, mask_shape)


@pytest.mark.parametrize("channels", [2, 3, 4, 5, 6, 7, 8, 9, 64, 511, 512, 513])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=name)
def test_a_mask_and_a_colour_over_interleaved_channels(monkeypatch, dtype, channels):
    monkeypatch.setenv("ASCEND_SIM_CORES", "1")  # for the longest tiles
    for count in (2, 127, 129, 20000 // channels):
        check((channels,), (count, channels), (count, 1), dtype)


@pytest.mark.parametrize("cores", [1, 40, 48])
@pytest.mark.parametrize("dtype", DTYPES, ids=name)
def test_odd_planes_on_any_core_count(monkeypatch, dtype, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    check((3, 211, 199), (5, 3, 211, 199), (5, 1, 211, 199), dtype)
    check((211, 199, 3), (5, 211, 199, 3), (5, 211, 199, 1), dtype)


@pytest.mark.parametrize("rank", [4, 5, 6, 8])
def test_more_dims_than_the_kernel_takes(rank):
    shape = (2, 3) * (rank // 2) + (600,) * (rank % 2)
    even = tuple(size if dim % 2 == 0 else 1 for dim, size in enumerate(shape))
    odd = tuple(size if dim % 2 == 1 else 1 for dim, size in enumerate(shape))
    check(even, shape, odd)


def test_bytes_are_rounded_once():
    """Through half, 100.5 + 1/256 would first become the tie 100.5, and then 100."""
    background, source = torch.tensor([[100], [101]], dtype=torch.uint8)
    mask = torch.tensor([0.5 + 1 / 256])
    assert background_replace(background.npu(), source.npu(), mask.npu()).item() == 101


@pytest.mark.parametrize("mask_dtype", [torch.bool, *DTYPES], ids=name)
@pytest.mark.parametrize(
    ("background_shape", "shape", "mask_shape"),
    [
        ((3,), (4, 32, 48, 3), (4, 32, 48, 1)),
        ((32, 48, 3), (4, 32, 48, 3), (4, 32, 48)),
        ((3, 1, 1), (4, 3, 32, 48), (4, 1, 32, 48)),
        ((3, 32, 48), (4, 3, 32, 48), (1, 1, 32, 48)),
    ],
    ids=name,
)
def test_usual_forms_are_not_expanded(background_shape, shape, mask_shape, mask_dtype):
    inputs = [pixels(size, torch.uint8).npu() for size in (background_shape, shape)]
    inputs.append(torch.zeros(mask_shape, dtype=mask_dtype).npu())
    torch.npu.reset_peak_memory_stats()
    before = torch.npu.memory_allocated()
    result = background_replace(*inputs)
    assert torch.npu.max_memory_allocated() - before < 1.5 * result.nbytes
    assert_equal(result.cpu(), inputs[0].cpu().expand(shape))
