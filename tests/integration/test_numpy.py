import cv2
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import torch_ascend_ops as ops
from torch_ascend_ops import cv
from torch_ascend_ops._arrays import as_input_tensor

pytestmark = pytest.mark.filterwarnings("error")


def photo(dtype=np.uint8):
    return np.random.default_rng(0).integers(256, size=(20, 30, 3)).astype(dtype)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


SHARED = {
    "plain": photo,
    "read-only": lambda: read_only(photo()),
    "cropped": lambda: photo()[3:17, 5:28:2],
    "one channel": lambda: photo(np.float32)[..., 1],
    "Fortran order": lambda: np.asfortranarray(photo(np.uint16)),
    "broadcast": lambda: np.broadcast_to(photo()[:1], (7, 30, 3)),
}
COPIED = {
    "BGR to RGB": lambda: photo()[..., ::-1],
    "upside down and read-only": lambda: read_only(photo())[::-1],
    "big-endian": lambda: photo(">u2"),
    "unaligned": lambda: np.frombuffer(
        b"\0" + photo(np.float32).tobytes(), np.float32, offset=1
    ).reshape(20, 90),
}


@pytest.mark.parametrize("layout", SHARED | COPIED)
def test_any_array_gives_opencvs_result(layout):
    array = (SHARED | COPIED)[layout]()
    plain = np.array(array, array.dtype.newbyteorder("="), order="C")
    retval, result = cv.threshold(array, 100.5, 255, cv2.THRESH_BINARY_INV)
    expected_retval, expected = cv2.threshold(plain, 100.5, 255, cv2.THRESH_BINARY_INV)
    assert isinstance(result, np.ndarray) and result.flags.writeable and retval == expected_retval
    assert_array_equal(result, expected, strict=True)
    assert_array_equal(cv.rotate(array, cv2.ROTATE_90_CLOCKWISE), cv2.rotate(plain, 0), strict=True)
    assert_array_equal(array, plain)


@pytest.mark.parametrize("layout", SHARED)
def test_no_copy_where_the_layout_allows(layout):
    array = SHARED[layout]()
    assert as_input_tensor(array).data_ptr() == array.ctypes.data


def test_the_constants_are_opencvs():
    names = [name for name in vars(cv) if name.startswith(("THRESH_", "ROTATE_"))]
    assert len(names) == 12 and all(getattr(cv, name) == getattr(cv2, name) for name in names)


def test_dst_may_be_reversed_or_overlap_the_source():
    for region in (np.s_[:15], np.s_[5:], np.s_[5:, :, ::-1]):
        image = photo()
        dst = image[region]
        assert cv.rotate(image[:15], cv.ROTATE_180, dst) is dst
        assert_array_equal(dst, photo()[:15][::-1, ::-1])
        image[...] = photo()
        assert cv.threshold(image[:15], 99, 0, cv.THRESH_TRUNC, dst)[1] is dst
        assert_array_equal(dst, photo()[:15].clip(max=99))


def test_numbers_may_be_numpy_scalars_or_tensors():
    image = photo()
    expected = cv2.threshold(image, 100, 255, cv2.THRESH_BINARY)[1]
    for number in (np.uint8(100), np.float32(100.5), np.array(100), torch.tensor(100)):
        assert_array_equal(cv.threshold(image, number, image.max(), np.int32(0))[1], expected)
        assert ops.threshold(torch.tensor([100.0, 101]), number, 0).tolist() == [0, 101]


def test_bad_images():
    with pytest.raises(TypeError, match="src must be a tensor or a NumPy array"):
        cv.rotate(None, cv.ROTATE_180)  # what cv2.imread returns for a missing file
    with pytest.raises(TypeError, match="dst must be a ndarray like src"):
        cv.rotate(photo(), cv.ROTATE_180, torch.zeros(20, 30, 3))
    with pytest.raises(ValueError, match="dst must be writable"):
        cv.threshold(photo(), 1, 2, cv.THRESH_BINARY, read_only(photo()))


def test_none_counts_as_0_as_in_opencv():
    for arguments in [(100, None, cv2.THRESH_TRUNC), (None, 9, 0), (None, None, cv2.THRESH_OTSU)]:
        ours, theirs = (f(photo()[..., 0], *arguments) for f in (cv.threshold, cv2.threshold))
        assert ours[0] == theirs[0]
        assert_array_equal(ours[1], theirs[1], strict=True)


@pytest.mark.parametrize("layout", ["plain", "read-only", "cropped", "BGR to RGB", "big-endian"])
def test_a_blend_of_arrays_is_an_array(layout):
    frame = (SHARED | COPIED)[layout]()
    frame = frame.astype(">f4") if layout == "big-endian" else frame
    matte = np.random.default_rng(1).random(frame.shape[:2])
    exact = frame * matte[..., None] + np.array([0, 255, 9]) * (1 - matte[..., None])
    result = ops.background_replace((0, 255, 9), frame, matte)
    assert isinstance(result, np.ndarray) and result.dtype == frame.dtype.newbyteorder("=")
    assert np.abs(result - exact).max() < 0.501
    if frame.flags.writeable:
        assert ops.background_replace([0, 255, 9], frame, matte, out=frame) is frame
        assert_array_equal(frame, result)
