"""The boundaries of deformable_attention's kernels: tiles, regions, packing and cores."""

import os

import pytest
import torch

import sim
from tests.contract.attention import formula, random_arguments, step
from tests.contract.support import INF, assert_equal, assert_same_bits, name, run
from tests.contract.test_deformable_attention import check
from torch_ascend_ops import deformable_attention

pytestmark = [
    pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator"),
    pytest.mark.parametrize("device", ["npu"]),
]
needs_kernels = pytest.mark.usefixtures("npu_with_every_kernel")
SHAPES, COUNTS = [(37, 70), (9, 11), (1, 3)], [5, 11, 2]


def in_16_bits(tensors, dtype):
    """The locations keep float32, in which none is near a pixel's centre or edge."""
    value, locations, weights, upstream = tensors
    return value.to(dtype), locations, weights, upstream.to(dtype)


@pytest.mark.parametrize(
    ("counts", "channels", "dtype", "method"),
    [
        (COUNTS, 32, torch.float32, "default"),
        ([2, 1, 0], 32, torch.float16, "default"),
        ([2, 1, 1], 41, torch.bfloat16, "discrete"),
    ],
    ids=name,
)
def test_the_core_count_changes_no_bit(device, monkeypatch, counts, channels, dtype, method):
    tensors = in_16_bits(random_arguments(SHAPES, counts, 1, 333, 2, channels), dtype)
    function = step(deformable_attention, SHAPES, counts, method)
    expected = run(device, function, *tensors)
    for cores in 1, 7:
        monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
        for actual, bits in zip(run(device, function, *tensors), expected, strict=True):
            assert_same_bits(actual, bits)
    check(device, tensors, SHAPES, counts, method)


@needs_kernels
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_queries_in_raster_order_on_a_packed_value(device, dtype):
    """A region then skips most of the records by their bounds."""
    shapes, counts = [(60, 45), (4, 5)], [3, 5]
    value, locations, weights, upstream = random_arguments(shapes, counts, 1, 2700, 2, 64)
    locations[..., :3, 1] = locations[..., :3, 1].sort(1).values
    tensors = in_16_bits((value, locations, weights, upstream), dtype)
    with sim.profile() as profile:
        check(device, tensors, shapes, counts)
    assert sum("rearrange" in launch.name for launch in profile.launches) == 2


@pytest.mark.parametrize("channels", [12, 41])
def test_levels_that_each_core_copies_in_pieces(device, monkeypatch, channels):
    """The last one ends with the tensor, inside a block."""
    monkeypatch.setenv("ASCEND_SIM_CORES", "3")
    shapes, counts = [(2, 2), (23, 25)], [1, 12]
    check(device, random_arguments(shapes, counts, 1, 60, 4, channels), shapes, counts)


def test_more_steps_than_one_load_of_bounds_holds(device, monkeypatch):
    monkeypatch.setenv("ASCEND_SIM_CORES", "2")
    shapes, counts = [(40, 3)], [1100]
    value, locations, weights, upstream = random_arguments(shapes, counts, 1, 65, 1, 8)
    locations[..., 1] = locations[..., 1].sort(3).values
    check(device, (value, locations, weights, upstream), shapes, wanted=(True, False, False))


def test_all_points_on_one_pixel(device):
    value, locations, weights, upstream = random_arguments(SHAPES, COUNTS, 1, 200, 2)
    check(device, (value, torch.full_like(locations, 0.26), weights, upstream), SHAPES, COUNTS)


def test_more_levels_than_a_launch_takes_are_rounded_once(device):
    shapes, counts = [(2, 3)] * 35, [1] * 16 + [0] * 17 + [2, 1]
    check(device, in_16_bits(random_arguments(shapes, counts), torch.bfloat16), shapes, counts)


@pytest.mark.parametrize("method", ["default", "discrete"])
def test_an_infinite_upstream_gradient_reaches_only_its_taps(device, method):
    value, locations, weights, upstream = random_arguments(SHAPES, COUNTS, 1, 70, 1)
    tensors = value, locations, weights.abs(), upstream.index_fill(1, torch.tensor([0]), INF)
    options = SHAPES, COUNTS, method
    actual = run(device, step(deformable_attention, *options), *tensors)[1]
    assert_equal(actual.isfinite(), step(formula, *options)(*tensors)[1].isfinite())


@needs_kernels
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_no_built_in_op_runs_and_nothing_comes_from_the_host(device, dtype, planar):
    tensors = random_arguments(SHAPES, COUNTS, queries=1)
    value, *others = (x.to(dtype).to(device) for x in tensors)
    if planar:
        value = value.movedim(1, 3).contiguous().movedim(3, 1)
    with sim.profile() as profile:
        result, *_ = step(deformable_attention, SHAPES, COUNTS)(value, *others)
    assert (profile.builtins, profile.host_bytes) == ([], 0)
    assert len(profile.launches) == (4 if planar else 2)
    if not planar:  # so no float32 copy is made
        assert profile.launches[0].bytes_written == result.nbytes


@needs_kernels
def test_a_level_too_large_for_32_bits_is_refused(device):
    value = torch.ones(1, 1, 1, 1, device=device).expand(1, 2**32, 1, 1)
    weights = torch.ones(1, 1, 1, 1, device=device)
    with pytest.raises(RuntimeError, match=r"an area below 2\^32, but one is 65536 x 65536"):
        deformable_attention(value, [(2**16, 2**16)], torch.stack([weights] * 2, 4), weights)


@pytest.mark.slow
@needs_kernels
def test_a_level_that_spans_more_than_4_gib(device):
    shapes = [(3, 3)]
    value, *others = random_arguments(shapes, [4], 1, 20, 1)
    spread_out = torch.empty(2**30 + 2**10, device=device).as_strided(
        value.shape, (0, 2**27 + 8, 0, 1)
    )
    for pixel in range(9):
        spread_out[0, pixel] = value[0, pixel].to(device)
    function = step(deformable_attention, shapes)
    actual = function(spread_out, *(x.to(device) for x in others))
    for result, expected in zip(actual, run(device, function, value, *others), strict=True):
        assert_same_bits(result.cpu(), expected)


@pytest.mark.slow
@needs_kernels
def test_no_point_is_lost_where_floats_skip_pixels(device):
    width = 2**24 + 2**20
    locations = torch.full((1, 2000, 1, 1, 2), 0.5)
    locations[0, :, 0, 0, 0] = (2**24 + 2 * torch.arange(2000) + 2) / width
    ones = torch.ones(1, 2000, 1, 1)
    function = step(deformable_attention, [(1, width)], wanted=(True, False, False))
    result, of_value = run(
        device, function, torch.ones(1, width, 1, 1), locations, ones, ones[..., 0]
    )
    assert result.sum() == of_value.sum() == 2000
