"""The ops that write into a given tensor, whatever kind of view that is."""

import random

import pytest
import torch
import torch.nn.functional as F

import torch_ascend_ops as ops
from tests.contract.support import assert_equal, name, on, restrided
from torch_ascend_ops import cv


def test_conjugated_and_negated_views():
    numbers = torch.randn(3, 3, dtype=torch.complex64)
    dst = torch.zeros_like(numbers).conj()
    assert_equal(cv.rotate(numbers.conj(), cv.ROTATE_180, dst), numbers.conj().flip(0, 1))

    real = -numbers.imag
    for write, expected in [
        (lambda x: ops.threshold(x, 0, 2, inplace=True), F.threshold(real, 0, 2)),
        (lambda x: cv.threshold(x, 0, 2, cv.THRESH_TRUNC, x), real.clamp(max=0)),
        (lambda x: cv.rotate(x, cv.ROTATE_180, x), real.flip(0, 1)),
        (lambda x: ops.background_replace((0,), x, torch.tensor(0.5), out=x), real / 2),
    ]:
        view = numbers.clone().conj().imag
        assert view.is_neg()
        write(view)
        assert_equal(view, expected)
        assert view._version > 0


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32], ids=name)
@pytest.mark.parametrize("channels", [1, 3, 5, 8, 32, 70])
def test_threshold_in_place_on_some_channels_of_every_pixel(device, dtype, channels):
    whole = torch.randint(100, (2, 37, 41, 80)).to(dtype).permute(0, 3, 1, 2)
    ours = on(device, whole)
    ops.threshold(ours[:, 2 : 2 + channels, 1:, ::2], 50, 7, inplace=True)
    F.threshold(whole[:, 2 : 2 + channels, 1:, ::2], 50, 7, inplace=True)
    assert_equal(ours.cpu(), whole)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32], ids=name)
@pytest.mark.parametrize("shape", [(67, 131, 3), (2, 3, 45, 77), (9, 50, 19)], ids=name)
def test_a_blend_may_go_over_any_input_or_into_any_view(device, dtype, shape):
    images = [(torch.rand(shape) * 255).to(dtype) for _ in range(2)]
    per_pixel = torch.rand(shape[:-1] if len(shape) == 3 else (2, 45, 77)) * 1.1
    for mask in (
        per_pixel,
        images[0].flip(0) if dtype == torch.uint8 else torch.rand(shape).to(dtype),
    ):
        inputs = [*images, mask]
        expected = ops.background_replace(*(on(device, x) for x in inputs)).cpu()
        for target in range(3 if mask.shape == shape else 2):
            tensors = [on(device, x) for x in inputs]
            assert ops.background_replace(*tensors, out=tensors[target]) is tensors[target]
            assert_equal(tensors[target].cpu(), expected)
    for seed in range(3):
        out = on(device, restrided(images[0], random.Random(seed)))
        ops.background_replace(*(on(device, x) for x in inputs), out=out)
        assert_equal(out.cpu(), expected)


def test_a_blend_may_go_over_part_of_an_input(device):
    frames, mask = torch.rand(3, 40, 50), torch.rand(40, 50)
    expected = torch.lerp(frames[0], frames[1:], mask)
    frames = on(device, frames)
    ops.background_replace(frames[0], frames[1:], on(device, mask), out=frames[:2])
    torch.testing.assert_close(frames[:2].cpu(), expected)


def test_a_bad_out_is_left_alone(device):
    image, out = torch.rand(4, 5).to(device), torch.zeros(5, 4).to(device)
    with pytest.raises(RuntimeError, match=r"out must have the result's shape \[4, 5\]"):
        ops.background_replace(image, image, image, out=out)
    assert not out.cpu().any()
