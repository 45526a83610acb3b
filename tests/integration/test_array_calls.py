"""The short way from NumPy arrays to the ops, and what it leaves to the dispatcher."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import torch_ascend_ops as ops
from tests.integration.calls import our_ops_called
from torch_ascend_ops import cv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(256, size=shape).astype(dtype)


def test_usual_calls_skip_the_dispatcher_and_any_mode():
    image = noise(20, 30, 3)[2:, :, ::-1]
    assert our_ops_called(lambda: cv.rotate(image, cv.ROTATE_180)) == set()
    assert our_ops_called(lambda: cv.threshold(image, np.uint8(9), 255.0, 0)) == set()
    assert our_ops_called(lambda: cv.threshold(image[..., 0], 0, 255, cv.THRESH_OTSU)) == set()
    assert our_ops_called(lambda: cv.rotate(image.astype(">u2"), 0)) == {"rotate_into"}
    with torch.device("meta"), torch.autocast("cpu"):
        result = cv.rotate(image, cv.ROTATE_180, image.copy()[:, ::-1])
    assert_array_equal(result, image[::-1, ::-1])
    assert not torch.is_inference_mode_enabled() and torch.is_grad_enabled()


@pytest.mark.parametrize("dtype", "?bBhHiIlLqQefdFD")
def test_every_dtype_keeps_its_bits(dtype):
    image = noise(5, 7, dtype=dtype)
    result = cv.rotate(image[::-1], cv.ROTATE_90_COUNTERCLOCKWISE)
    assert result.flags.owndata and result.flags.c_contiguous
    assert_array_equal(result, np.rot90(image[::-1]), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 17])
def test_any_dims_of_source_and_destination_may_run_backwards(dtype, channels):
    whole = noise(9, 37, channels, dtype=dtype)
    steps = itertools.product((1, -1, -2), (1, -1), (slice(None), np.s_[::-1], np.s_[-2::-1]))
    for rows, columns, inner in steps:
        view = np.s_[::rows, ::columns, inner]
        expected = whole.copy()
        expected[view] = whole[view].clip(max=99)
        assert_array_equal(cv.threshold(whole[view], 99, 0, cv.THRESH_TRUNC)[1], expected[view])
        changed = whole.copy()
        cv.threshold(changed[view], 99, 0, cv.THRESH_TRUNC, changed[view])
        assert_array_equal(changed, expected)


@pytest.mark.parametrize("reversed_ones", list(itertools.product([1, -1], repeat=3)), ids=str)
@pytest.mark.parametrize("mask_part", [np.s_[:], np.s_[:1], 0], ids=["full", "H,W,1", "H,W"])
def test_any_operand_of_a_blend_may_run_backwards(reversed_ones, mask_part):
    wholes = [np.roll(noise(9, 70, 3), shift) for shift in range(3)]
    views = [whole[..., ::step] for whole, step in zip(wholes, reversed_ones, strict=True)]
    views[2] = views[2][..., mask_part]
    expected = ops.background_replace(*(torch.from_numpy(view.copy()) for view in views))
    result = ops.background_replace(*views)
    assert result.flags.c_contiguous
    assert_array_equal(result, expected)
    assert all(np.array_equal(x, np.roll(noise(9, 70, 3), i)) for i, x in enumerate(wholes))


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [2, 3, 4, 5, 16])
def test_a_blend_reads_reversed_channels_where_they_lie(dtype, channels):
    matte = noise(5, 700, 1, dtype=np.float32) / 255
    matte[1], matte[3], matte[1, 600], matte[3, 9] = 0, 1, 0.5, 0.5
    backgrounds = [np.s_[..., ::-1], np.s_[...], np.s_[0, 0, ::-1], np.s_[:, :1, ::-1]]
    for part, step, extra in itertools.product(backgrounds, (1, -1), (0, 1)):
        source = noise(5, 700, channels + extra, dtype=dtype)[..., :channels][..., ::step]
        background = np.roll(noise(5, 700, channels, dtype=dtype), 1)[part]
        for mask in (matte, matte[:1, :1], np.roll(noise(*source.shape), 2), matte[0, 0, 0, ...]):
            views = background, source, mask
            expected = ops.background_replace(*(torch.from_numpy(view.copy()) for view in views))
            assert_array_equal(ops.background_replace(*views), expected)
        # Over the source's own memory, either way round.
        out = source[..., ::-1] if extra == 0 else source
        assert_array_equal(ops.background_replace(*views, out=out), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("shape", [(1, 9, 3), (7, 2, 2), (37, 70, 3), (40, 33, 4), (9, 5, 6, 3)])
def test_a_rotation_reads_reversed_dims_where_they_lie(dtype, shape):
    whole = noise(*shape, dtype=dtype)
    inner = slice(None), np.s_[::-1], np.s_[-2::-1]
    for rows, columns, last, code in itertools.product((1, -1), (1, -1, -2), inner, range(3)):
        view = whole[::rows, ::columns, ..., last]
        expected = np.rot90(view, -1 - code)
        assert_array_equal(cv.rotate(view, code), expected)
        assert_array_equal(cv.rotate(view, code, np.zeros(expected.shape, dtype)[::-1]), expected)
    expected = whole[::-1, ::-1, ..., ::-1].copy()
    assert_array_equal(cv.rotate(whole[..., ::-1], cv.ROTATE_180, whole), expected)


@pytest.mark.parametrize("flag", [cv.THRESH_OTSU, cv.THRESH_TRIANGLE])
def test_a_level_is_found_in_any_layout(flag):
    whole = (noise(150, 201) ** 0.9).astype(np.uint8)
    for view in (whole, whole.T, whole[::-1], whole[3:, ::2], whole[:9, :9], whole[..., None]):
        ours, theirs = cv.threshold(view, 0, 255, flag), cv2.threshold(view.copy(), 0, 255, flag)
        assert ours[0] == theirs[0]
        assert_array_equal(ours[1].squeeze(), theirs[1])


def test_a_dense_layout_is_kept():
    image = np.asfortranarray(noise(6, 9))
    assert cv.threshold(image, 9, 1, 0)[1].strides == image.strides


@pytest.mark.parametrize(
    "call",
    [
        lambda x: cv.threshold(x > 0, 1, 2, 0),
        lambda x: cv.threshold(x, float("nan"), 2, 0),
        lambda x: cv.threshold(x > 0, 1, 2, cv.THRESH_OTSU),
        lambda x: cv.rotate(x[0], 0),
        lambda x: cv.rotate(x, 0, x),
    ],
)
def test_errors_are_those_of_tensors(call):
    errors = []
    for image in (noise(2, 3), torch.from_numpy(noise(2, 3))):
        with pytest.raises(RuntimeError) as caught:
            call(image)
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]


def test_threads_may_call_at_once():
    images = [noise(300 + extra, 400, 3)[..., ::-1] for extra in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for image, result in zip(images, pool.map(cv.rotate, images, [0] * 16), strict=True):
            assert_array_equal(result, np.rot90(image, -1))


def test_a_compiled_function_may_pass_arrays():
    def function(image):
        turned = cv.rotate(cv.threshold(image + 1, 99, 0, cv.THRESH_TRUNC)[1], cv.ROTATE_180)
        blend = ops.background_replace((7,), turned, image)
        return cv.adaptiveThreshold(blend, 9, cv.ADAPTIVE_THRESH_MEAN_C, 0, 3, 0) + blend // 2

    image = noise(6, 9)
    assert_array_equal(torch.compile(function, backend="eager")(image), function(image))


@pytest.mark.parametrize("nothing", [None, 0, 2.5, (1, 2, 3), np.int32(1)])
def test_numbers_in_the_place_of_dst_and_none_for_a_code(nothing):
    image = noise(6, 9)
    assert_array_equal(cv.rotate(image, None, nothing), cv2.rotate(image, None))
    ours, theirs = cv.threshold(image, 9, 7, None, nothing), cv2.threshold(image, 9, 7, None)
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize(
    "wrong", [np.arange(3), torch.zeros(2, 2), [1], "1"], ids=["array", "tensor", "list", "str"]
)
def test_a_bad_number_is_named(wrong):
    image = torch.zeros(2, 3)
    for message, call in {
        "threshold: threshold": lambda: ops.threshold(image, wrong, 0),
        "threshold: value": lambda: ops.threshold(image, 0, wrong),
        "cv.threshold: thresh": lambda: cv.threshold(image.numpy(), wrong, 1, 0),
        "cv.threshold: maxval": lambda: cv.threshold(image, 1, wrong, 0),
        "cv.threshold: type": lambda: cv.threshold(image, 1, 1, wrong),
        "cv.rotate: rotateCode": lambda: cv.rotate(image, wrong),
        "cv.thresholdWithMask: thresh": lambda: cv.thresholdWithMask(
            image, image, image > 0, wrong, 1, 0
        ),
        "threshold_level: dims": lambda: ops.threshold_level(image, dims=[wrong]),
        "rot90: k": lambda: ops.rot90(image, wrong),
    }.items():
        with pytest.raises(TypeError, match=f"^{message} must be (a|one) number, but got"):
            call()
