"""The fixed-point kernels of cv's warps: their accuracy, their tiles and their addressing."""

import cv2
import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates

from tests.contract.support import INF, NAN, assert_same_bits, name, random_bits
from torch_ascend_ops import cv, remap

# Ours, and SciPy's.
BORDERS = {
    cv.BORDER_CONSTANT: ("constant", "grid-constant"),
    cv.BORDER_REPLICATE: ("border", "nearest"),
    cv.BORDER_REFLECT: ("symmetric", "reflect"),
    cv.BORDER_WRAP: ("wrap", "grid-wrap"),
    cv.BORDER_REFLECT_101: ("reflection", "mirror"),
}
FILL = (255, 0, 77, 130)
every_border = pytest.mark.parametrize("border", BORDERS)


def black_and_white(*shape):
    """The steepest image, on which an error of a position or a weight shows the most."""
    return torch.randint(2, shape, dtype=torch.uint8) * 255


def assert_blended(actual, image, x, y, border):
    exact = [
        map_coordinates(plane.double(), [y, x], order=1, mode=BORDERS[border][1], cval=fill)
        for plane, fill in zip(image.unbind(2), FILL, strict=False)
    ]
    assert np.abs(actual.numpy() - np.stack(exact, 2)).max() <= 0.55


def check_matrix(image, matrix, size, border):
    function = cv.warpAffine if len(matrix) == 2 else cv.warpPerspective
    actual = function(
        image, matrix, size, None, cv.INTER_LINEAR | cv.WARP_INVERSE_MAP, border, FILL
    )
    rows = np.tensordot(matrix, [*np.indices(size[::-1])[::-1], np.ones(size[::-1])], 1)
    assert_blended(actual, image, *(rows if len(matrix) == 2 else rows[:2] / rows[2]), border)


@every_border
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_linear_bytes_are_accurate_in_every_kind_of_tile(channels, border):
    image = black_and_white(45, 83, channels)
    for degrees, scale in [(0, 1), (7, 0.31), (45, 1.7), (100, 0.9), (200, 11)]:
        matrix = cv2.getRotationMatrix2D((41.3, 22.6), degrees, scale)
        matrix[:, 2] -= 9, 5
        check_matrix(image, matrix, (141, 51), border)
        check_matrix(image, np.vstack([matrix, [0.003, -0.004, 1]]), (141, 51), border)


@every_border
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_matrix_that_keeps_the_image_upright(channels, border, fenced):
    image = fenced(black_and_white(9, 67, channels))
    steps = [(1, 0), (1, 21), (1, -19), (1, 0.3), (-1, 66), (0.5, -3), (2.9, -7.7), (7, 1), (0, 5)]
    for (by_x, x), (by_y, y) in zip(steps * 2, steps + steps[::-1], strict=True):
        matrix = np.array([[by_x, 0, x], [0, by_y, y / 8]])
        for size in [(16, 3), (101, 14)]:
            check_matrix(image, matrix, size, border)
            flags, dst = (
                cv.INTER_NEAREST | cv.WARP_INVERSE_MAP,
                black_and_white(*size[::-1], channels),
            )
            actual = cv.warpAffine(image, matrix, size, fenced(dst), flags, border)
            square = np.vstack([matrix, [0, 0, 1]])
            assert actual.equal(cv.warpPerspective(image, square, size, None, flags, border))


@pytest.mark.parametrize("border", [*BORDERS, cv.BORDER_TRANSPARENT])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32], ids=name)
def test_a_shift_by_whole_pixels(dtype, border, fenced):
    for channels in (1, 2, 3, 7):
        image = fenced(random_bits((5, 37, channels), dtype))
        for x, y in [(0, 0), (3, -2), (-3, 4), (36, 5), (37, 1), (-44, 0), (-45, -7), (70000, 1)]:
            at = torch.cartesian_prod(torch.arange(7.0) + y, torch.arange(45.0) + x).flip(1)
            under, flags = random_bits((7, 45, channels), dtype), cv.INTER_NEAREST
            actual = cv.warpAffine(
                image, [[1, 0, -x], [0, 1, -y]], (45, 7), fenced(under), flags, border, FILL
            )
            cv.remap(image, at.view(7, 45, 2), None, flags, under, border, FILL)
            assert_same_bits(actual, under)


@pytest.mark.parametrize("last_row", [None, (1e-6, -2e-3, 1), (3e-5, 0.3, -7.1)], ids=name)
def test_linear_bytes_are_accurate_at_the_largest_width(last_row):
    matrix = np.array([[0.99937, 0.013, 0.3], [0.0002, 0.31, 0.4]])
    matrix = matrix if last_row is None else np.vstack([matrix, last_row]) * np.sign(last_row[2])
    check_matrix(black_and_white(12, 32767, 1), matrix, (32767, 5), cv.BORDER_REFLECT_101)


@every_border
def test_a_horizon_inside_the_result(border):
    matrix = np.array([[1, 0.1, 3], [0.2, 1, -4], [0.0213, 0.0171, -1.003]])
    check_matrix(black_and_white(30, 40, 3), matrix, (200, 40), border)


def around_every_pixel(height, width):
    """Each place a vector's worth of times, so that the unmasked paths reach every corner too."""
    y, x = np.mgrid[-1.5 : height + 1 : 0.5, -1.5 : width + 1 : 0.5].astype(np.float32)
    return x.repeat(16, 1)[:, 3:].copy(), y.repeat(16, 1)[:, 3:].copy()


@every_border
def test_linear_bytes_stay_in_the_image(border, fenced):
    for size in [(1, 1), (1, 4), (3, 1), (2, 2), (3, 5)]:
        for channels in (1, 2, 3, 4):
            image, (x, y) = black_and_white(*size, channels), around_every_pixel(*size)
            maps = fenced(torch.from_numpy(x)), fenced(torch.from_numpy(y))
            dst = fenced(black_and_white(*x.shape, channels))
            cv.remap(fenced(image), *maps, cv.INTER_LINEAR, dst, border, FILL)
            assert_blended(dst, image, x, y, border)


@every_border
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.int32, torch.int64], ids=name)
def test_nearest_moves_the_bits_that_the_sampler_does(dtype, border, fenced):
    for size in [(1, 1), (1, 4), (3, 1), (2, 2), (3, 5)]:
        for channels in (1, 2, 3, 4, 7):
            image = random_bits((*size, channels), dtype)
            at = torch.from_numpy(np.stack(around_every_pixel(*size), 2))
            dst = fenced(random_bits((*at.shape[:2], channels), dtype))
            cv.remap(fenced(image), fenced(at), None, cv.INTER_NEAREST, dst, border, FILL)
            options = {"padding_mode": BORDERS[border][0], "fill": (FILL * 2)[:channels]}
            planes = remap(image.permute(2, 0, 1)[None], at[None], mode="nearest", **options)
            assert_same_bits(dst, planes[0].permute(1, 2, 0))


@every_border
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64], ids=name)
def test_lanczos_stays_in_the_image(dtype, border, fenced):
    for size, channels in [((1, 1), 1), ((8, 8), 1), ((9, 8), 3), ((2, 11), 4)]:
        image = np.random.default_rng(0).integers(256, size=(*size, channels)).astype(dtype)
        maps = cv2.convertMaps(
            *(along[:, 5::14] for along in around_every_pixel(*size)), cv2.CV_16SC2
        )
        tensors = (fenced(torch.from_numpy(array)) for array in (image, *maps))
        actual = cv.remap(*tensors, cv.INTER_LANCZOS4, None, border, FILL).squeeze(2).double()
        expected = cv2.remap(image, *maps, cv2.INTER_LANCZOS4, None, border, FILL)
        assert np.abs(actual.numpy() - expected).max() <= (0.001 if image.dtype.kind == "f" else 1)


@every_border
@pytest.mark.parametrize("flags", [cv.INTER_NEAREST, cv.INTER_LINEAR])
def test_wild_positions_read_what_they_do_in_the_sampler(flags, border):
    values = torch.tensor([NAN, INF, -INF, 1e30, -3e9, 32768, -40001, 65541, 1e6, 2])
    at, image = torch.cartesian_prod(values, values)[None], black_and_white(5, 7, 3)
    mode = "nearest" if flags == cv.INTER_NEAREST else "bilinear"
    options = {"mode": mode, "padding_mode": BORDERS[border][0], "fill": FILL[:3]}
    expected = remap(image.permute(2, 0, 1)[None].double(), at[None].double(), **options)
    actual = cv.remap(image, at, None, flags, None, border, FILL)
    assert actual.double().equal(expected[0].permute(1, 2, 0))


@every_border
@pytest.mark.parametrize("flags", [cv.INTER_NEAREST, cv.INTER_LINEAR, cv.INTER_LANCZOS4])
def test_a_wild_matrix_gives_pixels_of_the_image_or_the_fill(flags, border, fenced):
    image = fenced(torch.full((9, 23, 3), 77, dtype=torch.uint8))
    for value in (NAN, INF, -1e300, 1e38, 3e9, -7e4, 1e-300):
        for index in range(9):
            matrix = np.eye(3)
            matrix.flat[index] = value
            for function, rows in [(cv.warpAffine, 2), (cv.warpPerspective, 3)]:
                options = flags | cv.WARP_INVERSE_MAP, border, (77, 77, 77)
                assert function(image, matrix[:rows], (70, 3), None, *options).eq(77).all()


@pytest.mark.parametrize("flags", [cv.INTER_NEAREST, cv.INTER_LINEAR, cv.INTER_LANCZOS4])
def test_the_thread_count_changes_no_bit(flags, thread_count):
    image = black_and_white(250, 301, 3)
    matrix = np.vstack([cv2.getRotationMatrix2D((150, 125), 33, 0.8), [2e-4, 1e-4, 1]])
    actual = cv.warpPerspective(image, matrix, None, None, flags)
    torch.set_num_threads(1)
    assert actual.equal(cv.warpPerspective(image, matrix, None, None, flags))


@pytest.mark.parametrize("flags", [cv.INTER_NEAREST, cv.INTER_LINEAR, cv.INTER_LANCZOS4])
def test_images_beyond_opencvs_limits(flags, far_apart):
    shift = [[1, 0, -2], [0, 1, -1]]
    for image in (black_and_white(2, 40000), far_apart(black_and_white(9, 20))):
        assert cv.warpAffine(image, shift, None, None, flags)[:-1, :-2].equal(image[1:, 2:])
