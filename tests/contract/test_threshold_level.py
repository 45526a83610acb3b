"""threshold_level and cv.thresholdWithMask, against OpenCV and scikit-image."""

import random

import cv2
import numpy as np
import pytest
import torch
from skimage import data, filters

from tests.contract.support import FLOATS, INF, NAN, name, restrided, run
from torch_ascend_ops import cv, threshold_level

FLAGS = {"otsu": cv2.THRESH_OTSU, "triangle": cv2.THRESH_TRIANGLE}
integer_methods = pytest.mark.parametrize(
    ("dtype", "method"),
    [(torch.uint8, "otsu"), (torch.uint16, "otsu"), (torch.uint8, "triangle")],
    ids=name,
)


def pictures(dtype=torch.uint8):
    crops = [image[:150, :180] for image in (data.page(), data.coins(), data.camera())]
    scale = 200 if dtype == torch.uint16 else 1
    return (torch.from_numpy(np.stack(crops)).int() * scale).to(dtype)


def opencvs(pixels, method):
    return cv2.threshold(pixels.reshape(1, -1), 0, 1, FLAGS[method])[0]


@integer_methods
def test_each_image_of_a_batch_gets_opencvs_level(device, dtype, method):
    images = pictures(dtype)
    levels = run(device, threshold_level, images, method, dims=(-1, 1))
    expected = [opencvs(image, method) for image in images.numpy()]
    assert levels.shape == (3, 1, 1) and levels.flatten().tolist() == expected
    assert np.array_equal(images > levels, images.numpy() > np.reshape(expected, (3, 1, 1)))


@pytest.mark.parametrize("method", FLAGS)
def test_large_smooth_pages_of_an_odd_size(method):
    pages = [cv2.resize(image, (1013, 1009)) for image in (data.page(), data.coins(), data.moon())]
    levels = threshold_level(torch.from_numpy(np.stack(pages)), method, dims=(1, 2))
    assert levels.flatten().tolist() == [opencvs(page, method) for page in pages]
    blank = torch.full((1013, 1009), 200, dtype=torch.uint8)
    blank[-1, -1] = 7  # which only the last, odd pixel holds
    assert threshold_level(blank, method).item() == opencvs(blank.numpy(), method)


@integer_methods
def test_any_dims_layout_and_mask(device, dtype, method):
    rng = random.Random(0)
    images = pictures(dtype)[:, 40:100, 50:110].reshape(3, 2, 30, 60)
    for dims in [(2, 3), (0, 3), (1, 2), (0, 1, 2, 3)]:
        mask = torch.rand([rng.choice([1, size]) for size in images.shape[1:3]] + [60]) < 0.8
        levels = run(
            device,
            lambda x, mask, dims=dims: threshold_level(x, method, dims=dims, mask=mask),
            restrided(images, rng),
            restrided(mask, rng),
        )
        inside = mask.expand(images.shape).numpy()
        for index in np.ndindex(levels.shape):
            image = tuple(slice(None) if dim in dims else i for dim, i in enumerate(index))
            pixels = images.numpy()[image][inside[image]]
            assert levels[index].item() == (opencvs(pixels, method) if pixels.size else 0)


@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_floats_get_scikit_images_level(device, dtype):
    images = ((pictures() + torch.rand(3, 150, 180)) / 100 - 1).to(dtype)
    exact = images.to(torch.promote_types(dtype, torch.float32))
    levels = run(device, threshold_level, images, dims=(1, 2))
    expected = [filters.threshold_otsu(image) for image in exact.numpy()]
    assert levels.dtype == exact.dtype and levels.flatten().tolist() == expected


def test_a_float_triangle_is_opencvs_on_256_bins(device):
    page = data.page()
    assert (page.min(), page.max()) == (0, 255)
    level = run(device, threshold_level, torch.from_numpy(page).float(), "triangle")
    assert level.item() == pytest.approx((opencvs(page, "triangle") + 0.5) * 255 / 256)


def test_only_finite_pixels_count_and_their_range_may_overflow(device):
    rows = [
        [0, 0, 256, 256, NAN, INF],
        [7, 7, 7, -INF, NAN, 7],
        [NAN] * 6,
        [-(2.0**127)] * 3 + [2.0**127] * 3,
    ]
    levels = run(device, threshold_level, torch.tensor(rows), dims=1)
    assert levels.flatten().tolist() == [0.5, 7, 0, -(2.0**127) + 2.0**119]


@pytest.mark.parametrize("method", FLAGS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=name)
def test_no_pixel_to_count_gives_0(device, dtype, method):
    def masked(x, mask):
        return threshold_level(x, method, mask=mask)

    assert run(device, masked, pictures(dtype), torch.tensor(False)).tolist() == [[[0]]]
    assert run(device, threshold_level, pictures(dtype)[:, :0], method, dims=1).eq(0).all()
    assert run(device, threshold_level, pictures(dtype)[:0], method, dims=1).shape == (0, 1, 180)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "mean"}, "method must be one of 'otsu', 'triangle'"),
        ({"dims": (1, -2)}, "dims must be different dims of the 3-D input"),
        ({"dims": 3}, "dims must be different dims"),
        ({"mask": torch.ones(2, dtype=torch.bool)}, "mask must broadcast to input"),
        ({"mask": torch.ones(180)}, "mask must be bool or uint8, but got float32"),
        ({"input": torch.ones(3, dtype=torch.int16)}, "input must be uint8, .* got int16"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=f"threshold_level: {message}"):
        threshold_level(**{"input": pictures(), **arguments})


@pytest.mark.parametrize(
    ("dtype", "channels", "type"),
    [
        *((torch.uint8, 1, type) for type in (0, 2, 1 | 8, 3 | 16, 8 | 128)),
        (torch.uint16, 1, 8),
        (torch.uint8, 3, 4),
        (torch.float32, 3, 1),
    ],
    ids=name,
)
def test_threshold_with_mask_is_opencvs(device, dtype, channels, type):
    src = pictures(dtype)[:channels].permute(1, 2, 0).squeeze(2).contiguous()
    dst, mask = torch.full_like(src, 7), (torch.rand(150, 180) < 0.5).byte() * 9
    expected = cv2.thresholdWithMask(src.numpy(), dst.numpy().copy(), mask.numpy(), 99.5, 200, type)
    tensors = [x.to(device, copy=True) for x in (src, dst, mask)]
    for arguments in (tensors, [x.numpy() for x in (src, dst, mask)]):
        level, result = cv.thresholdWithMask(*arguments, 99.5, 200, type)
        assert level == expected[0] and result is arguments[1]
        assert np.array_equal(torch.as_tensor(result).cpu(), expected[1])


def test_threshold_with_no_mask_or_a_bad_one():
    src = data.page()
    expected = cv2.threshold(src, 99, 200, 0)[1]
    assert np.array_equal(cv.thresholdWithMask(src, None, None, 99, 200, 0)[1], expected)
    with pytest.raises(ValueError, match="beside a mask, dst must be uint8"):
        cv.thresholdWithMask(src, None, src, 99, 200, 0)
    with pytest.raises(ValueError, match="mask must have the shape of src"):
        cv.thresholdWithMask(src, src, src.T, 99, 200, 0)
    with pytest.raises(TypeError, match=r"mask must be .* got float64"):
        cv.thresholdWithMask(src, src, src / 255, 99, 200, 0)
    assert np.array_equal(src, data.page())
