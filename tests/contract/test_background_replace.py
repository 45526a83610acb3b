import random

import cv2
import pytest
import torch

from tests.contract.support import (
    FLOATS,
    assert_equal,
    assert_rounded_once,
    awkward_size,
    name,
    on,
    restrided,
    run,
)
from torch_ascend_ops import background_replace

IMAGES = [torch.uint8, *FLOATS]
MASKS = [torch.bool, torch.uint8, *FLOATS]
every_image_dtype = pytest.mark.parametrize("dtype", IMAGES, ids=name)
every_mask_dtype = pytest.mark.parametrize("mask_dtype", MASKS, ids=name)


def random_tensor(shape, dtype):
    if dtype == torch.uint8:
        return torch.randint(256, shape, dtype=dtype)
    return torch.rand(shape) < 0.5 if dtype == torch.bool else torch.rand(shape).to(dtype)


def check(device, background, source, mask, per_pixel=False):
    """Compares with the formula in float64."""
    actual = run(device, background_replace, background, source, mask)
    weight = mask.double() / (255 if mask.dtype == torch.uint8 else 1)
    weight = weight[..., None] if per_pixel else weight
    exact = source.double() * weight + background.double() * (1 - weight)
    if source.dtype == torch.uint8:
        assert actual.dtype == torch.uint8
        torch.testing.assert_close(actual.double(), exact.clamp(0, 255), rtol=0, atol=0.5 + 1e-4)
    else:
        assert_rounded_once(actual, exact, source.dtype, 5e-7)


@every_image_dtype
@every_mask_dtype
@pytest.mark.parametrize(
    ("shape", "mask_shape"),
    [((2, 21, 37, 3), (2, 21, 37, 1)), ((2, 3, 21, 37), (2, 1, 21, 37))],
    ids=["hwc", "nchw"],
)
def test_every_dtype(device, shape, mask_shape, dtype, mask_dtype):
    background, source = random_tensor(shape, dtype), random_tensor(shape, dtype)
    check(device, background, source, random_tensor(mask_shape, mask_dtype))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16], ids=name)
@pytest.mark.parametrize(
    ("background", "source", "mask"),
    [
        ((3,), (2, 150, 171, 3), (2, 150, 171, 1)),
        ((150, 171, 3), (2, 150, 171, 3), (2, 150, 171, 1)),
        ((2, 1, 1, 4), (2, 50, 71, 4), (50, 71, 1)),
        ((3, 1, 1), (2, 3, 150, 171), (2, 1, 150, 171)),
        ((3, 150, 171), (2, 3, 150, 171), (150, 171)),
        ((), (150, 171), (150, 171)),
        ((150, 171, 3), (150, 171, 3), ()),
        ((5, 9, 3), (5, 9, 3), (5, 9, 3)),
        ((), (), ()),
    ],
    ids=name,
)
def test_usual_broadcasts(device, background, source, mask, dtype):
    images = random_tensor(background, dtype), random_tensor(source, dtype)
    check(device, *images, random_tensor(mask, torch.float32))


@pytest.mark.parametrize("seed", range(60))
def test_any_shape_broadcast_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    limits = rng.choice([[70_000], [150, 150, 5], [3, 4, 70, 70], [3, 30, 30, 40], [2, 3, 4, 5, 6]])
    shape = [awkward_size(rng, limit) for limit in limits]

    def operand(dtype, broadcast):
        tensor = random_tensor([1 if rng.random() < broadcast else n for n in shape], dtype)
        return restrided(tensor, rng) if rng.random() < 0.4 else tensor

    dtype = rng.choice(IMAGES)
    check(device, operand(dtype, 0.3), operand(dtype, 0), operand(rng.choice(MASKS), 0.3))


@pytest.mark.parametrize(
    "shape", [(21, 37, 3), (2, 21, 37, 4), (21, 37, 1), (1, 1, 3), (4,)], ids=name
)
def test_a_mask_without_the_last_dim_is_per_pixel(device, shape):
    check(device, torch.rand(shape), torch.rand(shape), torch.rand(shape[:-1]), per_pixel=True)


@pytest.mark.parametrize(
    ("shape", "channels"),
    [((2, 3, 4, 5), 1), ((1, 3, 4, 5), 1), ((2, 6, 3, 4, 5), 2), ((2, 3, 6, 4, 5), 1)],
)
def test_a_mask_beside_channels_first_frames_is_one_for_each_frame(device, shape, channels):
    background, source = torch.rand(shape), torch.rand(shape)
    mask = torch.rand(shape).select(channels, 0)
    torch.testing.assert_close(
        run(device, background_replace, background, source, mask),
        torch.lerp(background, source, mask.unsqueeze(channels)),
    )


@pytest.mark.parametrize(
    ("source", "mask", "colour_shape"),
    [
        ((4, 5, 3), (4, 5), (3,)),
        ((3, 4, 5), (4, 5), (3, 1, 1)),
        ((2, 3, 4, 3), (2, 1, 4, 3), (3, 1, 1)),
        ((3, 4, 3), (3, 4, 1), (3,)),
    ],
)
def test_a_colour_as_a_tuple_lies_along_the_channels(device, source, mask, colour_shape):
    source, mask = random_tensor(source, torch.uint8), torch.rand(mask)
    colour = torch.tensor([0, 255, 10], dtype=torch.uint8).view(colour_shape)
    assert_equal(
        run(device, background_replace, (0, 255, 9.7), source, mask),
        run(device, background_replace, colour, source, mask),
    )


def test_bad_colours():
    photo = torch.zeros(3, 4, 3, dtype=torch.uint8)
    with pytest.raises(ValueError, match="a colour for uint8 must lie from 0 to 255"):
        background_replace((0, 256, 0), photo, torch.rand(3, 4))
    for colour, mask in [((1, 2), (3, 4)), ((1, 2, 3), (4, 1)), ((1, 2, 3), (3, 4, 3))]:
        with pytest.raises(ValueError, match="numbers must fit either the last or the third"):
            background_replace(colour, photo, torch.rand(mask))
    with pytest.raises(TypeError, match="each channel of background must be a number, but got 'r'"):
        background_replace(("r", 0, 0), photo, torch.rand(3, 4))


@pytest.mark.parametrize("kind", [torch.Tensor.numpy, torch.Tensor.clone])
@pytest.mark.parametrize("mask", [(5, 7), (4, 7), (5, 7, 1), (6, 4)])
def test_bad_masks_beside_a_colour_are_blamed(kind, mask):
    with pytest.raises(RuntimeError, match=r"mask must broadcast to source \[4, 6, 3\]"):
        background_replace((0, 1, 0), kind(torch.rand(4, 6, 3)), kind(torch.rand(mask)))


def test_matches_opencv(device):
    background, source = (random_tensor((90, 120, 3), torch.uint8) for _ in range(2))
    mask = torch.rand(90, 120)
    expected = cv2.blendLinear(source.numpy(), background.numpy(), mask.numpy(), 1 - mask.numpy())
    difference = run(device, background_replace, background, source, mask).int() - torch.from_numpy(
        expected
    )
    # OpenCV divides by the weights' sum plus 1e-5, which tips a result just above a tie.
    assert difference.abs().max() <= 1 and difference.ne(0).float().mean() < 0.005


@every_image_dtype
@every_mask_dtype
def test_masks_of_0_and_1_give_exactly_one_image(device, dtype, mask_dtype):
    background, source = (random_tensor((40, 50, 3), dtype) for _ in range(2))
    if dtype.is_floating_point:  # magnitudes whose difference rounds, or overflows
        largest = torch.finfo(dtype).max
        background[:20] *= largest
        source[10:30] *= -largest
    chosen = torch.rand(40, 50, 1) < 0.5
    mask = (chosen * (255 if mask_dtype == torch.uint8 else 1)).to(mask_dtype)
    assert_equal(
        run(device, background_replace, background, source, mask), source.where(chosen, background)
    )


def test_a_float_mask_is_not_clamped_and_uint8_saturates(device):
    background, source = torch.full((5,), 100.0), torch.full((5,), 200.0)
    mask = torch.tensor([-2, -0.5, 1.5, 2, 1e4])
    assert run(device, background_replace, background, source, mask).tolist() == [
        -100,
        50,
        250,
        300,
        1000100,
    ]
    actual = run(device, background_replace, background.byte(), source.byte(), mask)
    assert actual.tolist() == [0, 50, 250, 255, 255]


def test_a_dense_layout_is_kept_and_any_other_becomes_contiguous(device):
    source = torch.rand(2, 3, 8, 10).contiguous(memory_format=torch.channels_last)
    colour, mask = torch.rand(3, 1, 1), torch.rand(2, 1, 8, 10)
    check(device, colour, source, mask)
    colour, source, mask = (on(device, tensor) for tensor in (colour, source, mask))
    assert background_replace(colour, source, mask).stride() == source.stride()
    assert background_replace(colour, source[..., ::2], mask[..., ::2]).is_contiguous()


def test_empty(device):
    actual = run(device, background_replace, torch.rand(3), torch.rand(0, 5, 3), torch.rand(0, 5))
    assert actual.shape == (0, 5, 3)


@pytest.mark.parametrize(
    ("background", "source", "mask", "message"),
    [
        ((3,), (3, 3, 3), (3, 3), r"mask of shape \[3, 3\] is ambiguous"),
        ((3,), (1, 3, 3), (1, 3), r"mask of shape \[1, 3\] is ambiguous"),
        ((), (3, 3, 4, 5), (3, 4, 5), r"mask .* ambiguous.*mask\[:, None\].*mask\[None\]"),
        ((3,), (4, 5, 3), (5, 4), r"mask must broadcast to source \[4, 5, 3\].*\[5, 4\]"),
        ((3,), (4, 5, 3), (2, 4, 5, 1), "mask must broadcast to source"),
        ((2, 4, 5, 3), (4, 5, 3), (4, 5), "background must broadcast to source"),
    ],
)
def test_bad_shapes(device, background, source, mask, message):
    with pytest.raises(RuntimeError, match=f"background_replace: {message}"):
        run(device, background_replace, *map(torch.rand, (background, source, mask)))


def test_bad_dtypes(device):
    x = torch.rand(4)
    with pytest.raises(RuntimeError, match=r"background must have the dtype of source \(uint8\)"):
        run(device, background_replace, x, x.byte(), x)
    with pytest.raises(RuntimeError, match=r"source must be uint8.* got int32"):
        run(device, background_replace, x.int(), x.int(), x)
    with pytest.raises(RuntimeError, match=r"mask must be bool.* got int64"):
        run(device, background_replace, x, x, x.long())
