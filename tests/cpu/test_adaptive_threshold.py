"""Bands, vector tails and the ends of memory, for cv.adaptiveThreshold and the masked threshold."""

import cv2
import pytest
import torch
from numpy.testing import assert_array_equal

from torch_ascend_ops import cv


@pytest.mark.parametrize("method", [cv.ADAPTIVE_THRESH_MEAN_C, cv.ADAPTIVE_THRESH_GAUSSIAN_C])
def test_bands_may_begin_anywhere_in_a_batch(thread_count, method):
    pages = torch.randint(120, 130, (3, 301, 437), dtype=torch.uint8)
    options = 255, method, cv.THRESH_BINARY, 9, 0
    for page, result in zip(pages.numpy(), cv.adaptiveThreshold(pages, *options), strict=True):
        assert_array_equal(result, cv2.adaptiveThreshold(page, *options))


@pytest.mark.parametrize("width", [1, 7, 16, 31, 33, 70])
def test_nothing_outside_the_images_is_touched(fenced, width):
    image = torch.randint(256, (5, width), dtype=torch.uint8)
    for method in (cv.ADAPTIVE_THRESH_MEAN_C, cv.ADAPTIVE_THRESH_GAUSSIAN_C):
        options = 255, method, cv.THRESH_BINARY, 7, 0
        result = cv.adaptiveThreshold(fenced(image), *options, fenced(image))
        assert_array_equal(result, cv2.adaptiveThreshold(image.numpy(), *options))
    photo, mask = torch.randint(256, (5, width, 3), dtype=torch.uint8), image > 99
    result = cv.thresholdWithMask(fenced(photo), fenced(photo), fenced(mask), 50, 0, 2)[1]
    assert result.equal(photo.clamp(max=50).where(mask[..., None], photo))
    reversed_channels = fenced(photo).numpy()[..., ::-1]
    assert_array_equal(cv.threshold(reversed_channels, 255, 0, 2)[1], reversed_channels)
