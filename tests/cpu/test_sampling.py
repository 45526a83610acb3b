"""The forward sampler's own paths beyond a float grid: runs, seams, strips and addressing."""

import math

import pytest
import torch

from tests.contract.sampling import (
    assert_sampled,
    both_ranks,
    dense_remap,
    every_mode,
    every_padding,
    own_positions,
    random_image,
    scattered_positions,
    smooth_flow,
)
from tests.contract.support import FLOATS, INF, NAN, assert_equal, assert_same_bits, name
from tests.cpu.test_grid_sample import channels_last
from torch_ascend_ops import affine_grid, cv, reference, remap, warp

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.uint16]
INTERPOLATIONS = {
    "nearest": cv.INTER_NEAREST,
    "bilinear": cv.INTER_LINEAR,
    "bicubic": cv.INTER_CUBIC,
}


def check(input, positions, **options):
    result = remap(
        input, positions.double() if input.dtype == torch.float64 else positions, **options
    )
    exact = dense_remap(input, positions, **options)
    assert_sampled(result, exact, input.dtype, options["mode"], error=1e-5)
    return result


def on_every_pixel(input):
    """Each pixel a vector's worth of times, so that the unmasked kernels reach every corner too."""
    own = own_positions(input.shape[2:]).float().repeat_interleave(8, -2)
    return torch.cat([own + shift for shift in (-0.25, 0.25, 3)], -2)


@every_mode
@both_ranks
@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS], ids=name)
def test_every_layout_stays_in_the_image_and_gives_the_same_bits(dtype, rank, mode, fenced):
    for channels in (1, 3, 4, 9):
        input = random_image(dtype, 1, channels, *(4, 4, 5)[-rank:])
        positions = on_every_pixel(input)[..., 3:, :].contiguous()
        options = {"mode": mode, "fill": [float(channel % 2) for channel in range(channels)]}
        planar = check(fenced(input), fenced(positions), **options)
        positions = positions.double() if dtype == torch.float64 else positions
        assert_same_bits(remap(channels_last(input, fenced), positions, **options), planar)


@every_padding
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8], ids=name)
def test_an_image_smaller_than_a_cell(dtype, mode, padding, fenced):
    for size in [(1, 5), (3, 5), (5, 1), (5, 2), (5, 3), (4, 4), (2, 5, 5), (3, 1, 4)]:
        for channels in (1, 3):
            input = channels_last(random_image(dtype, 1, channels, *size), fenced)
            positions = scattered_positions(1, (*[1] * (len(size) - 1), 70), input, reach=1.5)
            check(input, positions, mode=mode, padding_mode=padding)


@every_mode
@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.uint16, torch.float32, torch.float16], ids=name
)
def test_every_tail_of_an_interleaved_result(dtype, mode, fenced):
    has_own_kernel = dtype == torch.uint8 and mode == "bilinear"  # test_warp_cv.py has its tails
    for channels in (5, 9, 259) if has_own_kernel else (2, 3, 4, 5, 9, 259):
        image = random_image(dtype, 6, 7, channels)
        planes = image.movedim(-1, 0)[None].contiguous()
        for points in (1, 8, 39, 289):
            positions = scattered_positions(1, (1, points), planes, reach=0.2)
            expected = remap(planes, positions, mode=mode, padding_mode="wrap")[0].movedim(0, -1)
            for source in (fenced(image), planes[0].movedim(0, -1)):
                dst = fenced(torch.zeros(1, points, channels, dtype=dtype))
                cv.remap(source, positions[0], None, INTERPOLATIONS[mode], dst, cv.BORDER_WRAP)
                assert_same_bits(dst, expected)


@every_mode
@every_padding
def test_a_point_does_not_depend_on_its_neighbours_in_the_vector(padding, mode):
    input = torch.randn(1, 2, 9, 9)
    inner = 2 + 4 * torch.rand(1, 1, 64, 2)
    mixed = inner.clone()
    mixed[..., ::2, :] = (
        torch.tensor([NAN, INF, -0.5, 8.5, 1e30, -3.25, 0, 8]).repeat(8).view(32, 2)
    )
    alone, beside = (
        remap(input, p, mode=mode, padding_mode=padding, fill=NAN) for p in (inner, mixed)
    )
    assert_same_bits(beside[..., 1::2], alone[..., 1::2])


@every_mode
def test_a_steep_turn_goes_down_strips_and_changes_no_bit(mode, thread_count):
    input = torch.randn(2, 2, 200, 200)
    cos, sin = math.cos(1) / 2, math.sin(1) / 2
    matrix = torch.tensor([[cos, -sin, 30], [sin, cos, -20]])
    flow = smooth_flow(2, (41, 531), strength=0.5)
    whole = warp(input, flow, matrix, mode=mode)
    torch.set_num_threads(1)
    # One channel stays in the cache, so its tiles go in order.
    assert_same_bits(whole[:, :1], warp(input[:, :1], flow, matrix, mode=mode))
    assert whole.count_nonzero() > whole.numel() / 2


@every_mode
@pytest.mark.parametrize("padding", ["constant", "wrap"])
@pytest.mark.parametrize("far_dim", [0, 1, 2, 3])
def test_pixels_and_flows_beyond_element_2_to_the_31(far_dim, padding, mode, far_apart):
    def spread(tensor):
        return far_apart(tensor.movedim(far_dim, 0).contiguous()).movedim(0, far_dim)

    input, flow = random_image(torch.uint8, 2, 3, 5, 6), 2 * torch.randn(2, 2, 5, 6)
    options = {"mode": mode, "padding_mode": padding}
    assert_same_bits(warp(spread(input), spread(flow), **options), warp(input, flow, **options))


@every_mode
@every_padding
def test_the_far_end_of_an_axis_too_long_for_float32(padding, mode):
    length, end = 2**24 + 3, random_image(torch.uint8, 1, 1, 1, 16)
    input = torch.zeros(1, 1, 1, length, dtype=torch.uint8)
    input[..., :8], input[..., -8:] = end[..., :8], end[..., 8:]
    options = {"size": (1, 21), "mode": mode, "padding_mode": padding, "fill": 9}

    def last_pixels(image):
        matrix = [[0.375, 0, image.shape[-1] - 3.9375], [0, 1, 0]]
        return warp(image, matrix=torch.tensor(matrix, dtype=torch.float64), **options)

    assert_equal(last_pixels(input), last_pixels(end))


@pytest.mark.parametrize("dtype", FLOATS, ids=name)
@pytest.mark.parametrize("size", [(1, 1), (3, 259), (130, 131), (3, 5, 7), (9, 41, 47)], ids=name)
def test_affine_grid_in_tiles_and_tasks(size, dtype, fenced):
    rank = len(size)
    theta = fenced(torch.randn(2, rank + 1, rank).to(dtype)).mT.requires_grad_()
    exact = theta.detach().double().requires_grad_()
    grid, expected = affine_grid(theta, [2, 1, *size]), reference.affine_grid(exact, [2, 1, *size])
    torch.testing.assert_close(grid, expected.to(dtype))
    upstream = fenced((torch.rand(grid.shape) / 64).to(dtype))
    grid.backward(upstream)
    expected.backward(upstream.double())
    torch.testing.assert_close(theta.grad, exact.grad.to(dtype))


def test_the_thread_count_changes_no_bit_of_affine_grids_gradient(thread_count):
    theta, upstream = torch.randn(2, 2, 3, requires_grad=True), torch.randn(2, 250, 301, 2)

    def gradient():
        return torch.autograd.grad(affine_grid(theta, [2, 1, 250, 301]), theta, upstream)[0]

    threaded = gradient()
    torch.set_num_threads(1)
    assert_same_bits(threaded, gradient())


def image_by_image(function, *tensors):
    """A batch of one takes none of the ways that are made for many images."""
    return torch.cat(
        [function(*parts) for parts in zip(*(t.split(1) for t in tensors), strict=True)]
    )


@every_mode
@pytest.mark.parametrize("padding", ["constant", "wrap"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8], ids=name)
def test_tiles_that_span_small_images(dtype, padding, mode, fenced):
    def sample(input, positions):
        return remap(input, positions, mode=mode, padding_mode=padding, fill=3)

    for channels, points in [(1, 1), (1, 9), (1, 128), (3, 1), (3, 7), (9, 20), (35, 64)]:
        input = random_image(dtype, 300 // points + 3, channels, 5, 6)
        positions = scattered_positions(len(input), (1, points), input, reach=0.4)
        positions = positions.double() if dtype == torch.float64 else positions
        expected = image_by_image(sample, input, positions)
        planar = fenced(positions.movedim(-1, 1).contiguous()).movedim(1, -1)
        assert_same_bits(sample(fenced(input), fenced(positions)), expected)
        assert_same_bits(sample(channels_last(input, fenced), planar), expected)


@every_mode
def test_small_images_each_with_a_matrix_and_a_flow(mode):
    def sample(input, flow, matrix):
        return warp(input, flow, matrix, mode=mode)

    for channels in (1, 2):
        tensors = torch.randn(70, channels, 3, 4), torch.randn(70, 2, 3, 5), torch.rand(70, 2, 3)
        assert_same_bits(sample(*tensors), image_by_image(sample, *tensors))


@every_mode
@every_padding
def test_an_image_one_pixel_wide_in_either_indexing(padding, mode):
    input = torch.randn(2, 2, 11, 1)
    positions = scattered_positions(2, (3, 50), input, reach=0.7)
    result = check(input, positions, mode=mode, padding_mode=padding)
    flipped = remap(input, positions.flip(-1), mode=mode, padding_mode=padding, indexing="ij")
    assert_same_bits(flipped, result)
