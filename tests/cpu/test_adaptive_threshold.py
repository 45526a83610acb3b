"""Bands, vector tails and the ends of memory, for cv.adaptiveThreshold and the masked threshold."""

import cv2
import pytest
import torch
from numpy.testing import assert_array_equal

from torch_ascend_ops import cv


@pytest.mark.parametrize("method", [cv.ADAPTIVE_THRESH_MEAN_C, cv.ADAPTIVE_THRESH_GAUSSIAN_C])
@pytest.mark.parametrize("window", [3, 5, 9])
def test_bands_may_begin_anywhere_in_a_batch(thread_count, method, window):
    pages = torch.randint(120, 130, (3, 301, 437), dtype=torch.uint8)
    options = 255, method, cv.THRESH_BINARY, window, 0
    for page, result in zip(pages.numpy(), cv.adaptiveThreshold(pages, *options), strict=True):
        assert_array_equal(result, cv2.adaptiveThreshold(page, *options))


@pytest.mark.parametrize("window", [3, 5])
@pytest.mark.parametrize("width", [1, 2, 3, 15, 16, 31, 63, 64, 65, 130])
def test_small_windows_at_the_ends_of_rows_and_of_the_range(fenced, width, window):
    extremes = torch.randint(2, (9, width), dtype=torch.uint8) * 255
    for image in (extremes, torch.randint(256, (9, width), dtype=torch.uint8)):
        for type, c in [(0, 0), (1, 3), (0, -300), (1, 300), (0, 200), (1, -200)]:
            options = 201, cv.ADAPTIVE_THRESH_MEAN_C, type, window, c
            result = cv.adaptiveThreshold(fenced(image), *options, fenced(image))
            assert_array_equal(result, cv2.adaptiveThreshold(image.numpy(), *options))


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
    turned = cv.rotate(reversed_channels, cv.ROTATE_90_CLOCKWISE)
    assert_array_equal(turned, photo.flip(2).rot90(-1))
