"""The CPU backward pass's own paths: tails, channel groups, bands, seams and addressing."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F

from tests.contract.sampling import (
    MODES,
    both_ranks,
    coarse,
    dense_remap,
    every_mode,
    own_positions,
    random_matrix,
    scattered_positions,
    smooth_flow,
)
from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_rounded_once,
    assert_same_bits,
    name,
)
from torch_ascend_ops import affine_grid, grid_sample, reference, remap, warp

every_dtype = pytest.mark.parametrize("dtype", FLOATS, ids=name)
# With many channels, and no fewer corners than pixels, the channels are interleaved.
both_layouts = pytest.mark.parametrize("channels", [1, 9])


def gradients(function, upstream, *tensors):
    """The kernel reads the very memory that it is given."""
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    return torch.autograd.grad(function(*leaves), leaves, upstream)


def check(upstream, input, positions, **how):
    wide = (tensor.double() for tensor in (upstream, input, positions))
    expected = gradients(partial(dense_remap, **how), *wide)
    actual = gradients(partial(remap, **how), upstream, input, positions)
    for ours, exact, tensor in zip(actual, expected, (input, positions), strict=True):
        assert_rounded_once(ours, exact, tensor.dtype, 4e-6 * max(exact.abs().max().item(), 1))


def problem(shape, size, dtype=torch.float32, reach=0.3):
    """An upstream gradient, an input and positions."""
    input = torch.randn(shape)
    positions = scattered_positions(shape[0], size, input, reach=reach)
    return [x.to(dtype) for x in (torch.randn(*shape[:2], *size), input, positions)]


def channels_last(tensor, place=lambda dense: dense):
    return place(tensor.movedim(1, -1).contiguous()).movedim(-1, 1)


@every_dtype
@both_layouts
def test_every_tail_of_a_vector_and_tile(channels, dtype, fenced):
    for points in (*range(1, 10), 63, 65, 255, 256, 257):
        check(*map(fenced, problem((2, channels, 3, 5), (1, points), dtype)))


@every_dtype
def test_every_tail_of_the_channels_in_both_memory_formats(dtype, fenced):
    for channels in (*range(2, 10), 16, 31, 33, 40):
        upstream, input, positions = problem((2, channels, 3, 5), (3, 7), dtype)
        sample = partial(remap, fill=tuple(range(channels)))
        check(fenced(upstream), fenced(input), positions, **sample.keywords)
        interleaved = channels_last(upstream, fenced), channels_last(input, fenced)
        planar = gradients(sample, upstream, input, positions)
        for pair in zip(gradients(sample, *interleaved, positions), planar, strict=True):
            assert_same_bits(*pair)


@every_dtype
def test_few_points_over_many_channels(dtype, fenced):
    check(*map(fenced, problem((2, 11, 17, 19), (1, 9), dtype)), fill=2)


@every_mode
@pytest.mark.parametrize("padding", ["constant", "reflection", "wrap"])
@pytest.mark.parametrize("size", [(1, 1), (3, 1), (2, 3), (5, 4), (1, 2, 1), (5, 3, 6)], ids=name)
def test_images_about_as_small_as_a_cell(size, padding, mode, fenced):
    """Wrapped, most of these cells lie across a seam, and many across several."""
    for channels, dtype in [(1, torch.float32), (2, torch.float16), (8, torch.float32)]:
        tensors = problem((1, channels, *size), (*[1] * (len(size) - 1), 45), dtype, reach=1.5)
        check(*map(fenced, tensors), mode=mode, padding_mode=padding)


@both_layouts
@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda x: x[:1, :1, :1, :1, :1].expand(x.shape), id="of a sum"),
        pytest.param(lambda x: x[..., :1].expand(x.shape), id="of a sum along x"),
        pytest.param(lambda x: x[:, :1].expand(x.shape), id="of a sum of channels"),
        pytest.param(lambda x: F.pad(x, (1, 0, 1, 0))[..., 1:, 1:], id="cropped"),
        pytest.param(lambda x: x.transpose(2, 4).contiguous().transpose(2, 4), id="transposed"),
    ],
)
def test_tiles_that_span_the_rows_of_a_strided_upstream_gradient(view, channels):
    upstream, input, positions = problem((2, channels, 2, 4, 5), (3, 7, 19))
    check(view(upstream), input, positions)


@both_layouts
@every_mode
def test_an_unused_corner_neither_takes_nor_gives_an_infinity(mode, channels):
    """Only the tap on the first pixel is inside, but the cell is moved over the next ones."""
    row = torch.tensor([4, INF, INF, INF]).repeat(1, channels, 1, 1)
    x = {"nearest": -0.25, "bilinear": -0.5, "bicubic": -1.5}[mode]
    positions = torch.tensor([[x, 0.25], [-9, 0]]).repeat(1, 1, 4, 1)
    upstream = torch.ones(1, channels, 1, 8)
    assert gradients(partial(remap, mode=mode), upstream, row, positions)[1].isfinite().all()
    of_row = gradients(partial(remap, mode=mode), upstream * INF, row, positions)[0]
    assert of_row[..., 0].isinf().all() and not of_row[..., 1:].any()


@both_layouts
def test_a_fill_of_nan_reaches_only_the_points_on_the_edge(channels):
    upstream, input, positions = problem((1, channels, 5, 6), (1, 64))
    x, y = positions.unbind(-1)
    inside = (x >= 0) & (x < 5) & (y >= 0) & (y < 4)
    outside = (x < -1) | (x >= 6) | (y < -1) | (y >= 5)
    expected = gradients(remap, upstream, input, positions)[1]
    expected[~inside & ~outside] = NAN
    assert_equal(gradients(partial(remap, fill=NAN), upstream, input, positions)[1], expected)


@every_mode
@pytest.mark.parametrize("padding", ["constant", "border", "wrap"])
@pytest.mark.parametrize(
    ("shape", "size", "dtype"),
    [
        ((61, 1, 1, 22), (1, 9), torch.float32),
        ((7, 1, 6, 16), (9, 9), torch.float32),
        ((300, 3, 2, 2), (1, 1), torch.float32),
        ((45, 2, 3, 1), (2, 3), torch.float16),
        ((19, 41, 3, 5), (3, 5), torch.float32),
        ((23, 5, 2, 3, 2), (2, 1, 7), torch.float64),
    ],
    ids=name,
)
def test_tiles_that_hold_several_images(shape, size, dtype, padding, mode, fenced):
    check(*map(fenced, problem(shape, size, dtype)), mode=mode, padding_mode=padding)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name)
@pytest.mark.parametrize("shape", [(2, 1, 9, 11), (1, 3, 4, 5, 6), (1, 11, 30, 1)], ids=name)
def test_many_points_on_a_small_image_are_summed_in_layers(shape, dtype, thread_count):
    tensors = problem(shape, (*[1] * (len(shape) - 3), 17_001), dtype)
    check(*tensors)
    shared = gradients(remap, *tensors)[0]
    torch.set_num_threads(1)
    assert_same_bits(shared, gradients(remap, *tensors)[0])


@pytest.mark.parametrize("padding_mode", ["zeros", "border"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [((9, 1, 17, 19), (23, 24)), ((67, 1, 1, 22), (1, 9)), ((130, 1, 2, 1), (2, 2))],
    ids=name,
)
def test_small_images_in_frames(shape, size, padding_mode, fenced):
    """float64 takes the general way. Some points are wild, and some upstream values infinite."""
    upstream, input, positions = problem(shape, size)
    grid = coarse(torch.rand_like(positions) * 3 - 1.5)
    grid[0, 0, 0], grid[1, 0, 0, 0], grid[2, 0, 1, 1] = INF, NAN, -INF
    if padding_mode == "zeros":
        upstream[:2, 0, 0, 0] = INF
    sample = partial(grid_sample, padding_mode=padding_mode)
    actual = gradients(sample, *map(fenced, (upstream, input, grid)))
    expected = gradients(sample, upstream.double(), input.double(), grid.double())
    for ours, exact in zip(actual, expected, strict=True):
        assert_rounded_once(ours, exact, torch.float32, 4e-6 * exact.abs().max().item())


@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize("shape", [(2, 3, 129, 131), (1, 4, 25, 26, 27)], ids=name)
def test_scattered_points_read_a_packed_copy_of_few_planes(shape, mode, thread_count):
    upstream, input, positions = problem(shape, (*[1] * (len(shape) - 3), 8501))
    sample = partial(remap, mode=mode, fill=2)
    actual = gradients(sample, upstream, input, positions)
    expected = gradients(sample, upstream.double(), input.double(), positions.double())
    for ours, exact in zip(actual, expected, strict=True):
        assert_rounded_once(ours, exact, torch.float32, 4e-6 * exact.abs().max().item())


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((5, 2, 35, 48), (35, 49)),
        ((70, 3, 2, 3), (1, 5)),
        ((1, 1, 300, 301), (290, 50)),
        ((2, 40, 9, 10, 11), (3, 5, 7)),
    ],
    ids=name,
)
def test_nearest_points_outside_add_nothing(shape, size, dtype, padding_mode, fenced):
    """Whole numbers add up exactly in any order. Some upstream values are infinite."""
    upstream = torch.randint(-9, 10, (*shape[:2], *size)).to(dtype)
    upstream.view(-1)[::37] = INF
    grid = 3 * torch.rand(shape[0], *size, len(size), dtype=dtype) - 1.5
    tensors = upstream, torch.randn(shape, dtype=dtype), grid
    how = {"mode": "nearest", "padding_mode": padding_mode, "align_corners": False}
    actual = gradients(partial(grid_sample, **how), *map(fenced, tensors))
    for pair in zip(actual, gradients(partial(F.grid_sample, **how), *tensors), strict=True):
        assert_equal(*pair)


@pytest.mark.parametrize("zoom", [8, 50, 10_000])
def test_points_that_crowd_together(zoom):
    upstream, input, _ = problem((1, 2, 7, 90), (3, 700))
    check(upstream, input, coarse(own_positions((3, 700)).float() / zoom + 1.25))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
@pytest.mark.parametrize("shape", [(700, 9, 3, 4), (50, 1, 111, 113)], ids=name)
def test_a_flow_and_a_matrix_that_the_batch_shares(shape, dtype, thread_count):
    """One thread owns points of the second shape; two add its layers in several rounds."""
    upstream, input = torch.randn(2, *shape).to(dtype)
    shared = coarse(torch.randn(1, 2, *shape[2:])).to(dtype), torch.eye(2, 3).unsqueeze(0)
    each = [x.double().repeat_interleave(shape[0], 0) for x in shared]
    expected = gradients(partial(warp, input.double()), upstream.double(), *each)
    actual = gradients(partial(warp, input), upstream, *shared)
    for ours, exact, tensor in zip(actual, expected, shared, strict=True):
        total = exact.sum(0, keepdim=True)
        assert_rounded_once(ours, total, tensor.dtype, 1e-5 * total.abs().max().item())
    torch.set_num_threads(1)
    for pair in zip(gradients(partial(warp, input), upstream, *shared), actual, strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize("rows", [2, 3])
def test_a_matrix_for_each_of_many_small_images(rows):
    upstream, input = torch.randn(2, 50, 2, 3, 9, dtype=torch.float64)
    matrix = (torch.eye(3) + 0.03 * torch.randn(50, 3, 3))[:, :rows].double()
    actual, expected = (
        gradients(lambda m, f=f: f(input, matrix=m), upstream, matrix)
        for f in (warp, reference.warp)
    )
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("size", [(301, 1, 2, 2), (45, 1, 3, 9), (50, 1, 2, 1, 3)], ids=name)
def test_affine_grid_for_many_small_grids(size, fenced):
    theta = fenced(torch.randn(size[0], len(size) - 2, len(size) - 1))
    upstream = fenced(torch.randn(size[0], *size[2:], len(size) - 2))
    ours, theirs = (
        partial(f, size=size, align_corners=False) for f in (affine_grid, F.affine_grid)
    )
    torch.testing.assert_close(ours(theta), theirs(theta))
    torch.testing.assert_close(gradients(ours, upstream, theta), gradients(theirs, upstream, theta))


FLOWS = {
    "smooth": lambda size: smooth_flow(1, size),
    "scattered": lambda size: coarse(40 * torch.randn(1, len(size), *size)),
    "onto one pixel": lambda size: (9.25 - own_positions(size).float()).movedim(-1, 1),
    "some NaN": lambda size: smooth_flow(1, size).masked_fill(torch.rand(size) < 0.01, NAN),
    "all outside": lambda size: smooth_flow(1, size) + 1000,
}


@both_ranks
@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize(
    ("channels", "mode", "padding", "dtype"),
    [
        (1, "bilinear", "constant", torch.float32),
        (1, "nearest", "constant", torch.float32),
        (3, "bilinear", "wrap", torch.float16),
        (2, "bicubic", "border", torch.float64),
        (19, "bilinear", "reflection", torch.float32),
    ],
    ids=name,
)
@pytest.mark.parametrize("thread_count", [1], indirect=True)
def test_the_thread_count_changes_no_bit(channels, mode, padding, dtype, flow, rank, thread_count):
    """With one thread no plane is cut into bands."""
    size = {2: (201, 211), 3: (23, 29, 61)}[rank]
    upstream, input = torch.randn(2, 1, channels, *size).to(dtype)
    wide = torch.promote_types(dtype, torch.float32)
    tensors = input, FLOWS[flow](size).to(wide), torch.eye(rank + 1, dtype=torch.float64)
    sample = partial(warp, mode=mode, padding_mode=padding)
    alone = gradients(sample, upstream, *tensors)
    for threads in (2, 5):
        torch.set_num_threads(threads)
        for pair in zip(gradients(sample, upstream, *tensors), alone, strict=True):
            assert_same_bits(*pair)


@pytest.mark.parametrize("shape", [(1, 1, 1, 70_000), (3, 2, 99, 101), (3, 40, 90, 90)], ids=name)
def test_bands_and_rounds_of_images_against_torch(shape, thread_count):
    """The last shape is interleaved a few images at a time."""
    upstream, input = torch.randn(2, *shape, dtype=torch.float64)
    matrix = random_matrix(2, shape[0]).double() * torch.tensor([1, 1, 0.1])
    grid = F.affine_grid(matrix, shape, align_corners=False)
    ours, theirs = (partial(f, align_corners=False) for f in (grid_sample, F.grid_sample))
    actual, expected = (gradients(f, upstream, input, grid) for f in (ours, theirs))
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("points", [2, 21])
@pytest.mark.parametrize("far_dim", [0, 1, 2, 3])
@pytest.mark.parametrize("which", [0, 1], ids=["upstream", "input"])
def test_elements_beyond_2_to_the_31(which, far_dim, points, far_apart):
    near = problem((2, 8, 5, 6), (2, points), torch.float16)
    far = list(near)
    far[which] = far_apart(near[which].movedim(far_dim, 0).contiguous()).movedim(0, far_dim)
    for pair in zip(gradients(remap, *far), gradients(remap, *near), strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize("mode", MODES[:2])
def test_an_axis_longer_than_float32_can_count(mode):
    width = 2**24 + 4
    row = torch.zeros(1, 1, 1, width, dtype=torch.bfloat16)
    row[..., -2:] = torch.tensor([1, 5])
    matrix = torch.tensor([[1, 0, width - 1.75], [0, 1, 0]], dtype=torch.float64)
    upstream = torch.full((1, 1, 1, 1), 4, dtype=row.dtype)
    sample = partial(warp, size=(1, 1), mode=mode, padding_mode="border")
    of_row, of_matrix = gradients(lambda x, m: sample(x, matrix=m), upstream, row, matrix)
    last_pixels, slope = {"nearest": ([0, 4, 0], 0), "bilinear": ([0, 3, 1], 16)}[mode]
    assert of_row[0, 0, 0, -3:].tolist() == last_pixels and of_row.sum() == 4
    assert of_matrix.tolist() == [[0, 0, slope], [0, 0, 0]]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 1, 46_341, 46_351), (1, 129, 4096, 4096)], ids=name)
def test_a_gradient_of_more_than_2_to_the_31_elements(shape):
    input = torch.ones((), dtype=torch.float16).expand(shape)
    upstream = torch.full((*shape[:2], 1, 1), 7, dtype=input.dtype)
    sample = partial(grid_sample, align_corners=True)
    of_input = gradients(sample, upstream, input, torch.ones(1, 1, 1, 2))[0]
    assert of_input[0, -1, -1, -2:].tolist() == [0, 7] and of_input.count_nonzero() == shape[1]
