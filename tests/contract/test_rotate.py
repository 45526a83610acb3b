import itertools
import random

import cv2
import pytest
import torch

from tests.contract.support import (
    assert_same_bits,
    awkward_size,
    name,
    on,
    random_bits,
    restrided,
    run,
)
from torch_ascend_ops import cv, rot90

DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
]
rotate = torch.ops.torch_ascend_ops.rotate


def check(device, input, k, dims):
    actual = run(device, rot90, input, k, dims)
    positions = torch.rot90(torch.arange(input.numel()).view(input.shape), k, dims)
    # torch 2.7 cannot index uint16.
    flat = input.flatten().view(torch.int16 if input.dtype == torch.uint16 else input.dtype)
    assert_same_bits(actual, flat[positions].view(input.dtype))
    assert actual.is_contiguous()


@pytest.mark.parametrize("dtype", DTYPES, ids=name)
@pytest.mark.parametrize("k", [1, 2, 3])
def test_bits_are_moved_not_converted(device, dtype, k):
    check(device, random_bits((37, 53), dtype), k, (0, 1))


@pytest.mark.parametrize("k", range(-5, 6))
def test_any_k_and_any_two_dims(device, k):
    input = random_bits((2, 3, 4, 5), torch.int16)
    for dims in [*itertools.permutations(range(4), 2), (-1, -3), (-2, 3)]:
        check(device, input, k, dims)


@pytest.mark.parametrize("seed", range(80))
def test_any_shape_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    limits, dims = rng.choice(
        [
            ([300, 300], (0, 1)),
            ([150, 150, 5], (0, 1)),
            ([2, 3, 100, 100], (2, 3)),
            ([3, 40, 40, 70], (1, 2)),
            ([3, 40, 4, 40, 3], (1, 3)),
        ]
    )
    input = random_bits([awkward_size(rng, limit) for limit in limits], rng.choice(DTYPES[:-1]))
    check(device, restrided(input, rng) if seed % 2 else input, rng.randint(1, 3), dims)


@pytest.mark.parametrize("code", range(3))
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.float32], ids=name)
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 700), (700, 1), (283, 517), (283, 517, 3), (131, 77, 4)], ids=name
)
def test_matches_opencv(device, shape, dtype, code):
    image = random_bits(shape, dtype)
    expected = torch.from_numpy(cv2.rotate(image.numpy(), code))
    assert_same_bits(run(device, cv.rotate, image, code), expected)


def test_the_op_turns_clockwise(device):
    input = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.int32)
    assert run(device, rotate, input, 90, (0, 1)).tolist() == [[4, 1], [5, 2], [6, 3]]
    assert run(device, rotate, input, 180, (0, 1)).tolist() == [[6, 5, 4], [3, 2, 1]]
    assert run(device, rotate, input, 270, (0, 1)).tolist() == [[3, 6], [2, 5], [1, 4]]


@pytest.mark.parametrize("k", range(4))
def test_channels_last_expanded_and_empty_inputs(device, k):
    check(device, torch.rand(2, 3, 33, 47).contiguous(memory_format=torch.channels_last), k, (2, 3))
    check(device, torch.rand(1, 7, 1).expand(5, 7, 3), k, (0, 1))
    check(device, torch.rand(0, 3, 2), k, (0, 1))


def test_no_turn_still_copies(device):
    input = torch.rand(2, 2).to(device)
    assert rot90(input, 4).data_ptr() != input.data_ptr()


def test_dst_may_be_strided_or_the_source(device):
    image = random_bits((40, 40, 3), torch.uint8)
    src = on(device, image)
    for dst in (on(device, image), on(device, image.transpose(0, 1)), src):
        assert cv.rotate(src, cv.ROTATE_90_CLOCKWISE, dst) is dst
        assert_same_bits(dst.cpu(), torch.rot90(image, -1))


def test_bad_arguments(device):
    input = torch.zeros(2, 3).to(device)
    with pytest.raises(ValueError, match=r"cv\.rotate: rotateCode must be .* got 3"):
        cv.rotate(input, 3)
    with pytest.raises(ValueError, match="rotate: angle must be 90, 180 or 270, but got 45"):
        rotate(input, 45, (0, 1))
    with pytest.raises(RuntimeError, match=r"rotate: input must have at least 2 dims.*\[3\]"):
        rot90(input[0])
    with pytest.raises(RuntimeError, match=r"rotate: dst must have the result's shape \[3, 2\]"):
        cv.rotate(input, cv.ROTATE_90_CLOCKWISE, input)
    for dims in [(0, 0), (0, -2), (0, 2), (-3, 0), (0,), (0, 1, 1)]:
        with pytest.raises(RuntimeError, match="rotate: dims must be two different dims"):
            rot90(input, 1, dims)
        with pytest.raises((RuntimeError, IndexError), match=r"[Dd]im"):
            rot90(input, 0, dims)


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
@pytest.mark.parametrize("k", range(4))
def test_a_quantized_tensor_keeps_its_scale(k):
    input = torch.quantize_per_tensor(torch.rand(3, 4), 0.01, 5, torch.qint8)
    assert torch.equal(rot90(input, k).dequantize(), torch.rot90(input.dequantize(), k))


def test_bad_k():
    with pytest.raises(TypeError, match=r"k must be a whole number of quarter turns, but got 1\.5"):
        rot90(torch.rand(2, 2), 1.5)
