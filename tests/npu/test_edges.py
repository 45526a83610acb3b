"""Results at any address and of any length, with nothing written beside them.

This matters most on the 310P, whose DMA moves only whole blocks of 32 bytes.
"""

import pytest
import torch

import sim
from tests.contract.support import assert_same_bits, name, random_bits
from torch_ascend_ops import affine_grid, cv, reference, remap, threshold, warp

MARGIN = 67
blend_into = torch.ops.torch_ascend_ops.background_replace_into
dtypes = pytest.mark.parametrize("dtype", [torch.uint8, torch.half, torch.float32], ids=name)


def pixels(shape, dtype):
    return torch.randint(200, shape).to(dtype)


def check(write, expected, *inputs):
    """`write(*inputs, result)` gives `expected`, by our kernels alone, amid other data."""
    memory = random_bits((expected.numel() + 2 * MARGIN,), expected.dtype)
    on_npu, moved = memory.npu(), [x.npu() for x in inputs]
    with sim.profile() as profile:
        write(*moved, on_npu[MARGIN:-MARGIN].view(expected.shape))
    assert profile.builtins == []
    memory[MARGIN:-MARGIN] = expected.flatten()
    assert_same_bits(on_npu.cpu(), memory)


@dtypes
def test_threshold(dtype):
    tile = 16384 // dtype.itemsize
    for count in (1, 7, 31, 33, 63, tile - 1, tile + 1, 2 * tile + 3, 17 * tile + 5):
        x = pixels((count,), dtype)
        expected = x.where(x > 100, 0)
        check(lambda x, dst: cv.threshold(x, 100, 0, cv.THRESH_TOZERO, dst), expected, x)
        assert_same_bits(threshold(x.npu()[1:], 100, 0, inplace=True).cpu(), expected[1:])


@dtypes
def test_rotate(dtype):
    for shape in (1, 1), (3, 5), (7, 5, 3), (193, 195), (257, 65, 3), (2, 8193), (97, 99, 11):
        x = pixels(shape, dtype)
        for code, turns in enumerate((-1, 2, 1)):
            check(lambda x, dst, code=code: cv.rotate(x, code, dst), x.rot90(turns), x)


@dtypes
@pytest.mark.parametrize("cores", [1, 8])
def test_background_replace(monkeypatch, dtype, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    for background_shape, shape, mask_shape in [
        ((1,), (1,), (1,)),
        ((3,), (11, 3), (11, 1)),
        ((3, 1), (50, 3, 2), (50, 1, 2)),
        ((3,), (2049, 3), (2049, 1)),
        ((3, 1), (2, 3, 6145), (2, 1, 6145)),
        ((6145, 3), (2, 6145, 3), (2, 6145, 1)),
    ]:
        background, source = pixels(background_shape, dtype), pixels(shape, dtype)
        mask = torch.rand(mask_shape) < 0.5
        expected = source.where(mask, background)
        check(blend_into, expected, background, source, mask)
        in_place = source.npu()
        blend_into(background.npu(), in_place, mask.npu(), in_place)
        assert_same_bits(in_place.cpu(), expected)


def pick(image, positions):
    """The pixels at whole positions (N, *size, d), which every filter must give exactly."""
    indices = positions.long().flip(-1).unbind(-1)
    images = torch.arange(len(image)).view(-1, *[1] * len(indices))
    return image.movedim(1, -1)[(images, *indices)].movedim(-1, 1)


def on_kernels(function, *inputs, **options):
    moved = [x.npu() for x in inputs]
    with sim.profile() as profile:
        result = function(*moved, **options)
    assert profile.builtins == []
    return result.cpu()


@dtypes
@pytest.mark.parametrize("channels", [1, 3])
def test_warps_of_every_width(dtype, channels):
    src = pixels((50, 140, channels), dtype)
    shift = [[1.0, 0.0, -2.0], [0.0, 1.0, -1.0]]
    for width in [*range(1, 36), 41, 63, 65, 66, 97, 129, 135]:
        height = 45 if width % 2 else 2

        def write(src, dst, dsize=(width, height)):
            cv.warpAffine(src, shift, dsize, dst)

        check(write, src[1 : 1 + height, 2 : 2 + width], src)


@dtypes
def test_thin_volumes(dtype):
    volume = pixels((2, 2, 9, 6, 7), dtype)
    for size in (9, 1, 1), (5, 2, 3), (9, 5, 7):
        result = on_kernels(
            lambda x, m, size=size: warp(x, matrix=m, size=size), volume, torch.eye(3, 4)
        )
        assert_same_bits(result, volume[..., : size[0], : size[1], : size[2]])


@dtypes
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize(
    "shape", [(1, 1, 190, 211), (1, 17, 190, 211), (70, 2, 5, 7)], ids=["cells", "packed", "stack"]
)
def test_lists_of_scattered_points(dtype, mode, shape):
    image = pixels(shape, dtype)
    for count in 1, 7, 33, 65, 259, 1025:
        positions = (torch.rand(shape[0], 1, count, 2) * torch.tensor(shape[:1:-1])).floor()
        assert_same_bits(on_kernels(remap, image, positions, mode=mode), pick(image, positions))


@pytest.mark.parametrize("dtype", [torch.half, torch.float32], ids=name)
def test_affine_grid(dtype):
    for batch, height, width in (50, 1, 2), (50, 2, 3), (1, 2, 2209), (1, 2209, 2):
        theta = torch.randn(batch, 2, 3).to(dtype)
        size = [batch, 1, height, width]
        expected = torch.nn.functional.affine_grid(theta.double(), size, align_corners=False)
        result = on_kernels(affine_grid, theta, size=size, align_corners=False)
        torch.testing.assert_close(result, expected.to(dtype))


@pytest.mark.parametrize("dtype", [torch.half, torch.float32], ids=name)
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("shape", [(3, 2, 14, 14), (1, 9, 70, 62), (2, 3, 5, 6, 7)], ids=str)
def test_many_points_around_a_small_image(dtype, mode, shape):
    """The 310P keeps such planes whole: all of an image's, or two at a time."""
    image = torch.rand(shape).to(dtype)
    size = torch.tensor(shape[:1:-1])
    positions = torch.rand(shape[0], *[1] * (len(size) - 1), 9001, len(size)) * (size + 10) - 5
    expected = reference.remap(image.double(), positions.double(), mode=mode, fill=2)
    result = on_kernels(remap, image, positions, mode=mode, fill=2)
    torch.testing.assert_close(result, expected.to(dtype))
