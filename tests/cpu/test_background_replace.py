"""Groups, chunks, buffers and conversions. The kernel must give exactly the bits expected."""

import itertools
import math

import pytest
import torch

from torch_ascend_ops import background_replace
from torch_ascend_ops._native import INSTRUCTION_SET

DTYPES = [torch.uint8, torch.half, torch.bfloat16, torch.float32, torch.float64]
MASK_DTYPES = [torch.bool, torch.uint8, torch.half, torch.bfloat16, torch.float32]


def noise(shape, dtype):
    values = torch.rand(shape)
    if dtype == torch.bool:
        return values > 0.5
    return (values * 256 if dtype == torch.uint8 else values).to(dtype)


def check(background, source, mask):
    real = torch.float64 if source.dtype == torch.float64 else torch.float32
    weight = mask.to(real) / 255 if mask.dtype == torch.uint8 else mask.to(real)
    expected = source.to(real) * weight + background.to(real) * (1 - weight)
    if source.dtype == torch.uint8:
        if INSTRUCTION_SET != "default":  # a fused multiply-add rounds the exact blend
            expected = background + (source.double() - background) * weight.double()
        expected = expected.nan_to_num(0).round().clamp(0, 255)
    result = background_replace(background, source, mask)
    torch.testing.assert_close(result, expected.to(source.dtype), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7, 8, 43, 128, 129])
def test_sizes_around_a_group_and_a_chunk_stay_inside_their_tensors(dtype, channels, fenced):
    for pixels in [1, 15, 16, 31, 32, 33, 127, 128, 385, 513, 1537]:
        background, source = (fenced(noise((pixels, channels), dtype)) for _ in range(2))
        check(background, source, fenced(noise((pixels, 1), torch.float32)))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("mask_dtype", MASK_DTYPES, ids=str)
def test_masks_are_converted_up_to_their_last_element(dtype, mask_dtype, fenced):
    for pixels, channels in itertools.product([5, 64, 601], [3, 4, 19]):
        background, source = noise((2, pixels, channels), dtype)
        check(background, source, fenced(noise((pixels, 1), mask_dtype)))
        check(background, source, fenced(noise((pixels, channels), mask_dtype)))


@pytest.mark.parametrize("shape", [(3, 20_011, 3), (3, 3, 20_011)], ids=["interleaved", "planar"])
def test_buffers_follow_every_broadcast_across_threads(shape, thread_count):
    source = noise(shape, torch.uint8)
    forms = [
        [size if form >> dim & 1 else 1 for dim, size in enumerate(shape)] for form in range(8)
    ]
    for form in forms:
        check(noise(form, torch.uint8), source, noise(forms[3], torch.float32))
        check(noise(shape, torch.uint8), source, noise(form, torch.half))
        check(noise(shape, torch.uint8), source, noise(form, torch.float32))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_strided_operands(dtype):
    rgb_of_rgba = noise((9, 700, 4), dtype)[..., :3]
    planar = noise((3, 9, 700), dtype).permute(1, 2, 0)
    alpha = noise((9, 700, 4), torch.uint8)[..., 3:]
    check(planar, rgb_of_rgba, alpha)
    check(rgb_of_rgba, planar, alpha)
    narrow_crops = noise((3, 30, 60), dtype)[..., 5:50]
    check(*narrow_crops)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("solid", [0.0, 1.0])
@pytest.mark.parametrize("odd_one", [0.0, 0.5, 1.0, 1e30])
def test_one_pixel_anywhere_decides_how_its_group_is_blended(channels, solid, odd_one):
    mask = torch.full((65 * 64 + 5, 1), solid)
    mask[::65] = odd_one
    check(*noise((2, len(mask), channels), torch.uint8), mask)


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16], ids=str)
@pytest.mark.parametrize("weight", [0.5, 0.3, 1.0, 3.0])
def test_every_16_bit_float_is_rounded_as_torch_does(dtype, weight):
    source = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    check(source.roll(1), source, torch.tensor([weight]))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "weight",
    [0.5, 0.3, 1e-42, -0.0, -0.004, 0.9999999, 1.004, 2.0, 1e6, -1e6, 1e30, math.inf, math.nan],
)
def test_every_pair_of_bytes_is_rounded_and_saturated(channels, weight):
    pairs = torch.cartesian_prod(*[torch.arange(256, dtype=torch.uint8)] * 2).T
    background, source = pairs.repeat(1, channels).view(2, -1, channels)
    check(background, source, torch.full((256 * 256, 1), weight))


def test_any_nonzero_byte_of_a_bool_mask_is_true():
    mask = torch.arange(256, dtype=torch.uint8).view(torch.bool)
    result = background_replace(torch.zeros(256), torch.ones(256), mask)
    assert result.tolist() == [0] + [1] * 255


def test_offsets_beyond_32_bits(far_apart):
    background, source, mask = (far_apart(x) for x in noise((3, 2, 100, 3), torch.uint8))
    check(background, source, mask)
    check(background[:, 0], source[:, 0], mask[:, 0, :1])
