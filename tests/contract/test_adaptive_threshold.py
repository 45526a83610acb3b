"""cv.adaptiveThreshold against OpenCV, and against SciPy where OpenCV's own sums are inexact."""

import random

import cv2
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data

from tests.contract.support import NAN, awkward_size, name, on, restrided, run
from torch_ascend_ops import cv

MEAN, GAUSSIAN = cv.ADAPTIVE_THRESH_MEAN_C, cv.ADAPTIVE_THRESH_GAUSSIAN_C


def noise(*shape, spread=256):
    """With a small spread, many pixels lie at their level."""
    return (torch.randint(spread, shape) + (256 - spread) // 2).byte()


def ours(device, image, *options):
    return run(device, cv.adaptiveThreshold, image, *options).numpy()


def opencvs(pages, *options):
    planes = pages.reshape(-1, *pages.shape[-2:]).contiguous().numpy()
    return np.stack([cv2.adaptiveThreshold(x, *options) for x in planes]).reshape(pages.shape)


def test_the_constants_are_opencvs():
    assert (MEAN, GAUSSIAN) == (cv2.ADAPTIVE_THRESH_MEAN_C, cv2.ADAPTIVE_THRESH_GAUSSIAN_C)


@pytest.mark.parametrize("type", [cv.THRESH_BINARY, cv.THRESH_BINARY_INV])
@pytest.mark.parametrize(
    ("method", "block"),
    [
        *((MEAN, size) for size in (3, 15, 17, 31, 101)),
        *((GAUSSIAN, size) for size in (3, 5, 7, 9)),
    ],
)
def test_a_scanned_page_is_exactly_opencvs(device, method, block, type):
    page, options = torch.from_numpy(data.page()), (255, method, type, block, 1.5)
    assert_array_equal(ours(device, page, *options), opencvs(page, *options), strict=True)


@pytest.mark.parametrize("seed", range(24))
def test_any_shape_and_layout_is_opencvs(device, seed):
    rng = random.Random(seed)
    batch = rng.choice([(), (), (3,), (2, 1, 2)])
    pages = noise(
        *batch, awkward_size(rng, 70), awkward_size(rng, 150), spread=rng.choice([6, 256])
    )
    method = rng.choice([MEAN, MEAN, GAUSSIAN])
    block = 2 * awkward_size(rng, 70 if method == MEAN else 4) + 1
    options = 200, method, seed % 2, block, rng.choice([0, 1, -1, 0.5, -2.5])
    result = ours(device, restrided(pages, rng), *options)
    assert result.flags.c_contiguous
    assert_array_equal(result, opencvs(pages, *options), strict=True)


@pytest.mark.parametrize(
    ("shape", "block"),
    [((90, 130), 11), ((90, 130), 31), ((9, 1300), 65), ((20, 7), 201)],
    ids=name,
)
def test_the_gaussian_differs_only_within_rounding(device, shape, block):
    image, options = noise(*shape, spread=20), (255, GAUSSIAN, cv.THRESH_BINARY, block, 1)
    sigma, radius = 0.3 * (block // 2) + 0.5, block // 2
    mean = ndimage.gaussian_filter(image.double().numpy(), sigma, mode="nearest", radius=radius)
    margin = image.numpy() + 0.5 - mean
    clear = np.abs(margin) > 2e-4
    result = ours(device, image, *options)
    assert clear.mean() > 0.99
    assert_array_equal(result[clear], np.where(margin > 0, 255, 0)[clear])
    assert_array_equal(result[clear], opencvs(image, *options)[clear])


@pytest.mark.parametrize("block", [301, 2047, 2881, 2883, 70001])
@pytest.mark.parametrize("c", [-250, 0, 250])
def test_the_mean_of_a_huge_window_is_exact(device, block, c):
    image = noise(11, 45, spread=3) if c == 0 else (torch.rand(11, 45) < 0.2).byte() * 255
    image = 255 - image if c > 0 else image
    image[[0, 0, -1, -1], [0, -1, 0, -1]] = 255 if c > 0 else 0 if c < 0 else 127

    def counts(size):
        """How often each pixel's window holds each pixel."""
        reach = np.arange(block) - block // 2
        return np.stack(
            [np.bincount((i + reach).clip(0, size - 1), None, size) for i in range(size)]
        )

    pixels = image.long().numpy()
    mean = (counts(11) @ pixels @ counts(45).T + block**2 // 2) // block**2
    assert_array_equal(ours(device, image, 1, MEAN, 0, block, c), pixels + c > mean)


@pytest.mark.parametrize("type", [cv.THRESH_BINARY, cv.THRESH_BINARY_INV])
def test_the_numbers_are_rounded_as_in_opencv(device, type):
    image = noise(9, 40, spread=8)
    for value, c in [
        (2.5, 0.5),
        (3.5, -0.5),
        (300, 1.01),
        (-1, 0),
        (9, 300),
        (9, -300),
        (None, None),
    ]:
        options = value, MEAN, type, 3, c
        assert_array_equal(ours(device, image, *options), opencvs(image, *options))
    assert (ours(device, image, 9, MEAN, type, 3, float("inf")) == (0 if type else 9)).all()


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 4, 5)], ids=name)
def test_no_pixels(device, shape):
    assert ours(device, noise(*shape), 255, MEAN, 0, 3, 0).shape == shape


def test_dst_may_be_the_source_or_any_view(device):
    image, options = noise(30, 50), (255, MEAN, 0, 5, 2)
    source = on(device, image)
    for dst in (on(device, restrided(image, random.Random(3))), source):
        assert cv.adaptiveThreshold(source, *options, dst) is dst
        assert_array_equal(dst.cpu(), opencvs(image, *options))


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 3::2], np.s_[..., None], 4], ids=name)
def test_arrays_are_read_as_opencv_reads_them(view):
    image, options = noise(30, 50).numpy()[view], (255, None, None, 5, 2)
    expected = cv2.adaptiveThreshold(image, *options).reshape(image.shape)
    assert_array_equal(cv.adaptiveThreshold(image, *options, 0), expected, strict=True)
    assert cv.adaptiveThreshold(image, *options, image) is image
    assert_array_equal(image, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"src": torch.rand(4, 5)}, "src must be uint8, but got float32"),
        ({"src": noise(5)}, r"src must be \(H,W\) or a batch .* shape \[5\]"),
        ({"maxValue": NAN}, "maxValue must be a number, but got nan"),
        ({"adaptiveMethod": 2}, "adaptiveMethod must be .* but got 2"),
        ({"thresholdType": cv.THRESH_TRUNC}, "thresholdType must be .* but got 2"),
        *(({"blockSize": n}, f"blockSize must be odd.* got {n}") for n in (1, 4, -3, 2**20 + 1)),
        ({"blockSize": 3.5}, "blockSize must be an integer, but got 3.5"),
        ({"C": np.ones(2)}, r"C must be one number, but got an array of \[2\]"),
        ({"dst": noise(5, 4)}, r"dst must have the result's shape \[4, 5\]"),
    ],
)
def test_bad_arguments(change, message):
    usual = {"maxValue": 1, "adaptiveMethod": MEAN, "thresholdType": 0, "blockSize": 3, "C": 0}
    with pytest.raises(
        (RuntimeError, TypeError, ValueError), match=f"adaptiveThreshold: {message}"
    ):
        cv.adaptiveThreshold(**{"src": noise(4, 5), **usual, **change})
