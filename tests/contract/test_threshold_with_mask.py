"""cv.thresholdWithMask beyond what OpenCV takes. test_threshold_level.py compares the two."""

import random

import numpy as np
import pytest
import torch

from tests.contract.support import (
    INF,
    assert_equal,
    assert_same_bits,
    awkward_size,
    name,
    on,
    random_bits,
    restrided,
)
from torch_ascend_ops import cv

SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.uint16, torch.float16, torch.float32, torch.int64], ids=name
)
@pytest.mark.parametrize("channels", [1, 3, 4, 7, 40])
def test_any_layout_keeps_the_bits_outside(device, dtype, channels):
    rng = random.Random(channels * dtype.itemsize)
    shape = awkward_size(rng, 40), awkward_size(rng, 90), channels
    for type, mask_shape in enumerate([shape, shape[:2], (*shape[:2], 1)]):
        src, kept = random_bits(shape, dtype), random_bits(shape, dtype)
        inside = torch.rand(mask_shape) < 0.5
        mask = [inside, inside.byte() * 130, inside.to(torch.int8) * -3][type]
        everywhere = cv.threshold(on(device, src), 9, 5, type)[1].cpu()
        bits = (x.view(SIGNED[dtype.itemsize]) for x in (everywhere, kept))
        expected = torch.where(inside.view(*shape[:2], -1), *bits).view(dtype)
        arguments = [on(device, restrided(x, rng)) for x in (src, kept, mask)]
        assert_same_bits(cv.thresholdWithMask(*arguments, 9, 5, type)[1].cpu(), expected)


def test_dst_may_be_or_overlap_the_source_and_the_mask(device):
    whole = torch.randint(3, (41, 67), dtype=torch.uint8)
    for start in (0, 1):
        ours = on(device, whole)
        cv.thresholdWithMask(ours[:40], ours[start : start + 40], ours[:40], 1, 9, cv.THRESH_BINARY)
        expected = torch.where(whole[:40] > 0, (whole[:40] > 1).byte() * 9, whole[start:][:40])
        assert_equal(ours[start : start + 40].cpu(), expected)


def test_a_reversed_array_keeps_its_pixels_outside():
    image = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    mask, expected = np.eye(4, 5, dtype=np.uint8), image.copy()
    expected[mask[::-1] > 0] = 7
    cv.thresholdWithMask(image, image[..., ::-1], mask[::-1], -1, 7, cv.THRESH_BINARY)
    assert np.array_equal(image, expected)


@pytest.mark.parametrize(("type", "slopes"), [(0, [0, 0]), (2, [1, 0]), (3, [0, 1]), (4, [1, 0])])
def test_gradients_go_to_the_image_that_was_chosen(device, type, slopes):
    src, kept = (torch.tensor([1.0, 3, 1, 3]).to(device).requires_grad_() for _ in range(2))
    mask = torch.tensor([True, True, False, False]).to(device)
    result = cv.thresholdWithMask(src, kept.clone(), mask, 2, 9, type)[1]
    result.backward(torch.tensor([1, 1, INF, 5]).to(device))
    assert src.grad.tolist() == [*slopes, 0, 0] and kept.grad.tolist() == [0, 0, INF, 5]
