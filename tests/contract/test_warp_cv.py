"""cv.remap, cv.warpAffine and cv.warpPerspective, against OpenCV."""

import cv2
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from tests.contract.sampling import dense_remap, dense_warp
from tests.contract.support import name, run
from torch_ascend_ops import cv

BORDERS = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT]
BORDERS += [cv2.BORDER_WRAP, cv2.BORDER_REFLECT_101]
AFFINE = cv2.getRotationMatrix2D((20.3, 14.1), 27, 0.83)
PERSPECTIVE = np.array([[0.9, 0.21, -3.3], [-0.13, 1.1, 2.7], [0.003, -0.002, 1]])


def photo(*channels, dtype=np.uint8):
    return np.random.default_rng(0).integers(256, size=(29, 41, *channels)).astype(dtype)


def maps():
    return np.random.default_rng(1).uniform(-12, 52, (23, 37, 2)).astype(np.float32)


CALLS = {
    "one map": lambda on, src, flags, **k: on.remap(src, maps(), None, flags, **k),
    "two maps": lambda on, src, flags, **k: on.remap(src, *cv2.split(maps()), flags, **k),
    "affine": lambda on, src, flags, **k: on.warpAffine(src, AFFINE, (47, 33), flags=flags, **k),
    "perspective": lambda on, src, flags, **k: on.warpPerspective(
        src, PERSPECTIVE, (47, 33), flags=flags, **k
    ),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def check(device, call, image, flags, **options):
    expected = call(cv2, image, flags, **options)
    actual = run(device, lambda src: call(cv, src, flags, **options), torch.from_numpy(image))
    assert actual.is_contiguous() and actual.numpy().dtype == expected.dtype
    # The last bits of a position differ, and neighbouring pixels differ by up to 255.
    slack = 0 if flags & 7 == cv2.INTER_NEAREST else 0.01 if image.dtype.kind == "f" else 1
    assert_allclose(actual.numpy().astype(float), expected, rtol=0, atol=slack)


@every_call
@pytest.mark.parametrize("flags", [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
@pytest.mark.parametrize("border", BORDERS)
def test_rgb_bytes(device, call, flags, border):
    check(device, call, photo(3), flags, borderMode=border, borderValue=(255, 9, 80))


@every_call
@pytest.mark.parametrize(
    ("channels", "dtype"),
    [((), np.uint8), ((4,), np.uint8), ((3,), np.uint16), ((), np.float32), ((3,), np.float32)],
    ids=name,
)
def test_channels_and_dtypes(device, call, channels, dtype):
    check(device, call, photo(*channels, dtype=dtype), cv2.INTER_LINEAR)


@pytest.mark.parametrize("call", ["affine", "perspective"])
def test_inverse_map(device, call):
    check(device, CALLS[call], photo(3), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


@pytest.mark.parametrize("value", [7, 300.6, (7, 8), (1, 2, 3, 4), (), None], ids=name)
@pytest.mark.parametrize("channels", [(), (3,), (6,)], ids=name)
def test_border_value_is_read_as_opencv_reads_it(device, channels, value):
    check(device, CALLS["one map"], photo(*channels), cv2.INTER_NEAREST, borderValue=value)


@pytest.mark.parametrize("dsize", [None, (0, 0), (5, 0), np.array([7, 5])], ids=name)
def test_dsize(device, dsize):
    check(device, lambda on, src, _: on.warpAffine(src, AFFINE, dsize), photo(), cv2.INTER_LINEAR)


def test_singular_matrices(device):
    check(device, lambda on, src, _: on.warpAffine(src, np.ones((2, 3)), None), photo(), 0)
    check(device, lambda on, src, _: on.warpPerspective(src, np.ones((3, 3)), None), photo(), 0)


@every_call
def test_arrays_in_any_layout_come_back_as_contiguous_arrays(call):
    expected = call(cv, torch.from_numpy(photo(3)), cv.INTER_LINEAR).numpy()
    for image in (photo(3), np.asfortranarray(photo(3)), photo(3)[..., ::-1].copy()[..., ::-1]):
        actual = call(cv, image, cv.INTER_LINEAR)
        assert actual.flags.c_contiguous
        assert_array_equal(actual, expected, strict=True)
    assert call(cv, photo(1), cv.INTER_LINEAR).shape == (*expected.shape[:2], 1)
    assert call(cv, photo(dtype=np.float64), cv.INTER_LINEAR).dtype == np.float64


def test_dst_may_be_strided_or_an_input(device):
    image = torch.from_numpy(photo(dtype=np.float32)).to(device)
    x, y = (torch.rand(2, *image.shape) * 30).to(device)
    expected = cv.remap(image, x, y, cv.INTER_LINEAR).cpu()
    for chosen in range(4):
        tensors = image.clone(), x.clone(), y.clone(), image.new_empty(image.shape[::-1]).T
        assert cv.remap(*tensors[:3], cv.INTER_LINEAR, tensors[chosen]) is tensors[chosen]
        assert tensors[chosen].cpu().equal(expected)


def test_gradients(device):
    def gradients(function, *tensors):
        leaves = [tensor.clone().requires_grad_() for tensor in tensors]
        return torch.autograd.grad(function(*leaves).cpu().square().sum(), leaves)

    def remap(src, map1):
        return cv.remap(src.to(device), map1.to(device), None, cv.INTER_CUBIC)

    def affine(src, M):
        return cv.warpAffine(src.to(device), M.to(device), None, flags=cv.INTER_CUBIC)

    def dense_affine(src, M):
        inverse = torch.cat([M, torch.eye(3)[2:]]).double().inverse()[:2]
        return dense_warp(src.permute(2, 0, 1)[None], None, inverse, mode="bicubic")

    image = torch.rand(7, 9, 3)
    for ours, oracle, where in [
        (
            remap,
            lambda x, at: dense_remap(x.permute(2, 0, 1)[None], at[None], "bicubic"),
            7 * torch.rand(5, 6, 2),
        ),
        (affine, dense_affine, torch.tensor([[0.9, 0.2, 0.3], [-0.1, 1.1, 0.4]])),
    ]:
        torch.testing.assert_close(
            gradients(ours, image, where), gradients(oracle, image, where), rtol=1e-5, atol=1e-4
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cv.remap(x, maps(), None, cv2.INTER_LANCZOS4), "remap: .* got INTER_LANCZOS4"),
        (lambda x: cv.remap(x, maps(), None, 1 | cv2.WARP_RELATIVE_MAP), "got WARP_RELATIVE_MAP"),
        (lambda x: cv.remap(x, maps(), None, 1 | cv2.WARP_INVERSE_MAP), "got WARP_INVERSE_MAP"),
        (lambda x: cv.remap(x, maps().astype(np.int16), None, 1), "map1 must hold floats"),
        (lambda x: cv.remap(x, maps()[..., 0], None, 1), r"map1 must be .* \[23, 37\]"),
        (lambda x: cv.remap(x, maps()[..., 0], maps()[1:, :, 1], 1), "map2 must have the shape"),
        (lambda x: cv.remap(x[None], maps(), None, 1), r"cv.remap: src must be \(H,W\) or"),
        (lambda x: cv.warpAffine(x, AFFINE, None, flags=cv2.INTER_AREA), "got INTER_AREA"),
        (lambda x: cv.warpAffine(x, AFFINE, None, flags=9), "got WARP_FILL_OUTLIERS"),
        (lambda x: cv.warpAffine(x, AFFINE, None, borderMode=5), "got BORDER_TRANSPARENT"),
        (lambda x: cv.warpAffine(x, AFFINE, None, borderValue=[1] * 5), "at most 4 numbers"),
        (lambda x: cv.warpAffine(x, PERSPECTIVE, None), r"warpAffine: M must be \(2, 3\)"),
        (lambda x: cv.warpAffine(x, AFFINE, x.shape), r"dsize must be \(width, height\)"),
        (lambda x: cv.warpAffine(x, AFFINE, (3, 3), x), "warpAffine: dst must have the result's"),
        (lambda x: cv.warpPerspective(x, AFFINE, None), r"warpPerspective: M must be \(3, 3\)"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
        call(photo(3))


def test_the_constants_are_opencvs():
    names = [name for name in cv.__all__ if name.startswith(("INTER_", "BORDER_", "WARP_"))]
    assert len(names) == 11 and all(getattr(cv, name) == getattr(cv2, name) for name in names)
