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
FILTERS = [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4]
every_filter = pytest.mark.parametrize("flags", FILTERS)
AFFINE = cv2.getRotationMatrix2D((20.3, 14.1), 27, 0.83)
PERSPECTIVE = np.array([[0.9, 0.21, -3.3], [-0.13, 1.1, 2.7], [0.003, -0.002, 1]])


def photo(*channels, dtype=np.uint8):
    return np.random.default_rng(0).integers(256, size=(29, 41, *channels)).astype(dtype)


def maps():
    return np.random.default_rng(1).uniform(-12, 52, (23, 37, 2)).astype(np.float32)


def fixed_point():
    return cv2.convertMaps(maps(), None, cv2.CV_16SC2)


CALLS = {
    "one map": lambda on, src, flags, **k: on.remap(src, maps(), None, flags, **k),
    "two maps": lambda on, src, flags, **k: on.remap(src, *cv2.split(maps()), flags, **k),
    "fixed point": lambda on, src, flags, **k: on.remap(src, *fixed_point(), flags, **k),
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
@every_filter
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


@every_filter
@pytest.mark.parametrize("function", [cv.warpAffine, cv.warpPerspective], ids=["affine", "3x3"])
def test_a_shift_by_whole_pixels_is_a_copy(device, function, flags):
    image = torch.from_numpy(photo(3, dtype=np.float32))
    image[9, 9], image[0, 0] = torch.nan, torch.inf
    matrix = [[1, 0, 3], [0, 1, -2], [0, 0, 1]][: 2 if function is cv.warpAffine else 3]
    expected = np.full(image.shape, (7, 8, 9), np.float32)
    expected[:-2, 3:] = image[2:, :-3].numpy()
    actual = run(device, lambda src: function(src, matrix, None, None, flags, 0, (7, 8, 9)), image)
    assert_array_equal(actual.numpy(), expected)


@pytest.mark.parametrize("value", [7, 300.6, (7, 8), (1, 2, 3, 4), (), None], ids=name)
@pytest.mark.parametrize("channels", [(), (3,), (6,)], ids=name)
def test_border_value_is_read_as_opencv_reads_it(device, channels, value):
    check(device, CALLS["one map"], photo(*channels), cv2.INTER_NEAREST, borderValue=value)


@pytest.mark.parametrize("dsize", [None, (0, 0), (5, 0), np.array([7, 5])], ids=name)
def test_dsize(device, dsize):
    check(device, lambda on, src, _: on.warpAffine(src, AFFINE, dsize), photo(), cv2.INTER_LINEAR)


@pytest.mark.parametrize("kind", [np.array, torch.tensor], ids=["array", "tensor"])
@pytest.mark.parametrize("rows", [[[1.0] * 3] * 2, [[-1.27, -0.62, 0.04], [-2.54, -1.24, 0.08]]])
def test_singular_matrices(device, rows, kind):
    image = torch.from_numpy(photo()).to(device)
    for function, matrix in [("warpAffine", rows), ("warpPerspective", [*rows, [0, 0, 1]])]:
        expected = getattr(cv2, function)(photo(), np.array(matrix), None, borderValue=7)
        M = kind(matrix) if kind is np.array else kind(matrix).to(device)
        assert_array_equal(getattr(cv, function)(image, M, None, borderValue=7).cpu(), expected)


@pytest.mark.parametrize("function", ["warpAffine", "warpPerspective"])
def test_every_kind_of_matrix(device, function):
    M = AFFINE if function == "warpAffine" else PERSPECTIVE
    pixels = photo(dtype=np.float32)
    expected, image = getattr(cv2, function)(pixels, M, None), torch.from_numpy(pixels).to(device)
    arrays = M.astype(np.float32), M[..., None], np.asfortranarray(M), M.tolist(), tuple(M)
    for matrix in (*arrays, torch.tensor(M), torch.tensor(M).float().to(device).T.contiguous().T):
        assert_allclose(getattr(cv, function)(image, matrix, None).cpu(), expected, atol=0.01)
    whole = np.eye(3, dtype=int)[: len(M)]
    for matrix in (whole, torch.tensor(whole)):
        assert_array_equal(getattr(cv, function)(image, matrix, None).cpu(), pixels)


@every_call
@pytest.mark.parametrize(
    ("channels", "dtype"),
    [((), np.uint16), ((2,), np.int16), ((4,), np.float32), ((3,), np.float64)],
    ids=name,
)
def test_lanczos_in_every_dtype(device, call, channels, dtype):
    check(device, call, photo(*channels, dtype=dtype), cv2.INTER_LANCZOS4, borderValue=(9, 80))


@pytest.mark.parametrize("call", ["affine", "perspective"])
@pytest.mark.parametrize("flags", [cv2.INTER_AREA, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS])
def test_flags_that_mean_linear(device, call, flags):
    check(device, CALLS[call], photo(3), flags)


@every_filter
@pytest.mark.parametrize("call", ["one map", "two maps", "fixed point"])
def test_relative_maps(device, call, flags):
    check(device, CALLS[call], photo(3), flags | cv2.WARP_RELATIVE_MAP)


@every_filter
def test_fixed_point_maps_beside_floats(device, flags):
    check(device, CALLS["fixed point"], photo(dtype=np.float32), flags)


def test_fixed_point_maps_without_fractions(device):
    check(device, lambda on, src, flags: on.remap(src, fixed_point()[0], None, flags), photo(3), 0)


@every_call
@pytest.mark.parametrize("flags", [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32], ids=name)
def test_a_transparent_border_shows_dst(device, call, dtype, flags):
    image = photo(3, dtype=dtype)
    canvas = np.resize(image[::-1], call(cv2, image, flags).shape)

    def over_canvas(on, src, flags):
        dst = canvas.copy() if on is cv2 else torch.tensor(canvas, device=src.device)
        assert call(on, src, flags, dst=dst, borderMode=cv2.BORDER_TRANSPARENT) is dst
        return dst

    check(device, over_canvas, image, flags)


def test_a_transparent_border_by_example(device):
    row = torch.arange(10.0, 60, 10).expand(12, 5).to(device)
    x = torch.tensor([[-2.5, -0.5, 0, 4, 4.5, 5, torch.nan]]).to(device)

    def over(dst, flags, src=row):
        return cv.remap(src, x, torch.full_like(x, 5), flags, dst, cv.BORDER_TRANSPARENT).tolist()

    def canvas(value=200.0, dtype=torch.float32):
        return torch.full((1, 7), value, dtype=dtype).to(device)

    assert over(canvas(), cv.INTER_LINEAR) == [[200, 105, 10, 50, 125, 200, 200]]
    assert over(canvas(), cv.INTER_CUBIC) == [[200, 104.0625, 10, 50, 125.9375, 200, 200]]
    shorts = row.short()  # OpenCV blends no edge of these
    assert over(canvas(200, torch.int16), 1, shorts) == [[200, 200, 10, 50, 50, 200, 200]]
    assert over(None, cv.INTER_LINEAR, shorts) == [[0, 0, 10, 50, 50, 0, 0]]
    assert over(None, cv.INTER_LINEAR) == [[0, 5, 10, 50, 25, 0, 0]]
    assert over(canvas(torch.nan), cv.INTER_LINEAR)[0][2:4] == [10, 50]


@pytest.mark.parametrize(
    "call",
    [
        lambda on, src, _: on.warpAffine(src, AFFINE, None, flags=None, borderMode=None, hint=None),
        lambda on, src, _: on.warpPerspective(src, PERSPECTIVE, (47, 33), cv2.INTER_NEAREST),
        lambda on, src, _: on.warpAffine(src, AFFINE, None, (255, 255, 255)),
        lambda on, src, _: on.warpAffine(src, AFFINE, None, borderValue=(np.nan, 3)),
        lambda on, src, _: on.warpAffine(
            src, AFFINE, None, flags=np.int64(2), borderMode=np.int8(1)
        ),
        lambda on, src, _: on.warpAffine(src[0, :, 0], np.eye(3)[:2] + 0.25, (9, 3)),
        lambda on, src, _: on.remap(src, maps(), None, cv2.INTER_LINEAR, cv2.BORDER_REFLECT),
        lambda on, src, _: on.remap(src, maps(), None, None),
        lambda on, src, _: on.remap(src, maps(), None, cv2.INTER_AREA),
        lambda on, src, _: on.remap(src, *maps()[0].T, cv2.INTER_LINEAR),
        lambda on, src, _: on.remap(src, maps()[..., :1], maps()[..., 1], cv2.INTER_LINEAR),
    ],
)
def test_what_else_opencv_takes(device, call):
    check(device, call, photo(3), cv2.INTER_LINEAR)


def test_an_image_is_always_isolated():
    """cv2 leaves its result unwritten at the border under this flag."""
    border = cv.BORDER_REFLECT | cv.BORDER_ISOLATED
    actual = CALLS["affine"](cv, photo(), cv.INTER_NEAREST, borderMode=border)
    assert_array_equal(actual, CALLS["affine"](cv2, photo(), 0, borderMode=cv2.BORDER_REFLECT))


@pytest.mark.filterwarnings("ignore:torch_ascend_ops computes a call on NPU tensors on the host")
@pytest.mark.parametrize("image_dtype", [torch.float32, torch.float64], ids=name)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=name)
def test_maps_need_not_have_the_dtype_of_the_image(device, dtype, image_dtype):
    image, positions = torch.rand(29, 41, dtype=image_dtype), torch.from_numpy(maps()).to(dtype)
    actual = run(device, cv.remap, image, positions, None, cv.INTER_LINEAR)
    expected = dense_remap(image[None, None], positions[None])[0, 0]
    torch.testing.assert_close(actual, expected.to(image_dtype))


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


def test_a_matrix_on_the_host_gets_its_gradient(device):
    def gradient(image):
        M = torch.tensor(PERSPECTIVE, requires_grad=True)
        return torch.autograd.grad(cv.warpPerspective(image, M, None).sum(), M)[0]

    image = torch.rand(7, 9, 3)
    torch.testing.assert_close(
        gradient(image.to(device)), gradient(image.double()), rtol=1e-4, atol=0
    )


@pytest.mark.parametrize("flags", [cv.INTER_LINEAR, cv.INTER_CUBIC, cv.INTER_LANCZOS4])
@pytest.mark.parametrize("border", [cv.BORDER_REFLECT, cv.BORDER_TRANSPARENT])
def test_the_gradient_of_a_linear_map_is_its_transpose(device, border, flags):
    def warped(src, dst):
        return cv.warpPerspective(src, PERSPECTIVE, (9, 8), dst.clone(), flags, border)

    images = [torch.rand(shape).to(device).requires_grad_() for shape in [(7, 6, 2), (8, 9, 2)]]
    upstream, *changes = (torch.rand_like(images[index]) for index in (1, 0, 1))
    gradients = torch.autograd.grad(warped(*images), images, upstream, materialize_grads=True)
    torch.testing.assert_close(
        sum((gradient * change).sum() for gradient, change in zip(gradients, changes, strict=True)),
        (warped(*changes) * upstream).sum(),
    )


def test_lanczos_has_the_slope_of_its_surface(device):
    image = torch.rand(12, 12).to(device)
    at = (torch.randint(96, 288, (4, 5, 2)) / 32).to(device).requires_grad_()
    (slopes,) = torch.autograd.grad(cv.remap(image, at, None, cv.INTER_LANCZOS4).sum(), at)
    for axis, step in enumerate(np.eye(2, dtype=np.float32) / 32):
        after, before = (
            cv2.remap(
                image.cpu().numpy(), at.detach().cpu().numpy() + way, None, cv2.INTER_LANCZOS4
            )
            for way in (step, -step)
        )
        assert_allclose(slopes[..., axis].cpu(), (after - before) * 16, atol=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cv.remap(x, maps(), None, cv2.INTER_LINEAR_EXACT), "got INTER_LINEAR_EXACT"),
        (lambda x: cv.remap(x, maps(), None, 1 | cv2.WARP_INVERSE_MAP), "interpolation .* got 17"),
        (lambda x: cv.remap(x, maps().astype(np.int32), None, 1), "map1 must hold floats"),
        (lambda x: cv.remap(x, fixed_point()[0], maps()[..., 0], 1), "map2 must be uint16"),
        (lambda x: cv.remap(x, maps().tolist(), None, 1), "map1 must be a tensor or"),
        (lambda x: cv.remap(x, maps()[..., 0], None, 1), r"map1 must be .* \[23, 37\]"),
        (lambda x: cv.remap(x, maps()[..., 0], maps()[1:, :, 1], 1), "map2 must have the shape"),
        (lambda x: cv.remap(x[None], maps(), None, 1), r"cv.remap: src must be \(H,W\) or"),
        (lambda x: cv.warpAffine(x, AFFINE, None, flags=6), "got INTER_NEAREST_EXACT"),
        (lambda x: cv.warpAffine(x, AFFINE, None, flags=1.5), "flags must be an integer"),
        (lambda x: cv.warpAffine(x, AFFINE, None, borderMode=6), "borderMode must be .* got 6"),
        (lambda x: cv.warpAffine(x, AFFINE, (3, 3), x, 1, 5), "dst must have the result's shape"),
        (lambda x: cv.warpAffine(x, [[1, 0, 0], [0, 1]], None), r"M must be \(2, 3\)"),
        (lambda x: cv.warpAffine(x, None, None), "M must be a tensor or a NumPy array"),
        (lambda x: cv.warpAffine(x, AFFINE, 5), r"dsize must be \(width, height\)"),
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


def test_an_empty_crop_is_refused_with_its_own_shape():
    with pytest.raises(RuntimeError, match=r"src must have a pixel, but has shape \[29, 0, 3\]"):
        cv.warpAffine(photo(3)[:, 50:], AFFINE, (5, 5))


def test_the_constants_are_opencvs():
    names = [name for name in cv.__all__ if name.startswith(("INTER_", "BORDER_", "WARP_"))]
    assert len(names) == 17 and all(getattr(cv, name) == getattr(cv2, name) for name in names)


def test_labels_that_cannot_be_interpolated_are_pointed_to_cv2s_flag():
    with pytest.raises(RuntimeError, match="int32; use INTER_NEAREST"):
        cv.warpAffine(np.zeros((4, 4), np.int32), np.eye(2, 3), (4, 4))
