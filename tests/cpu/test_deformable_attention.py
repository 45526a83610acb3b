"""The boundaries of the CPU kernels: tiles, channel groups and threads."""

import pytest
import torch

from tests.contract.attention import random_arguments, step
from tests.contract.support import assert_same_bits, name
from tests.contract.test_deformable_attention import COUNTS, SHAPES, check, either_method
from torch_ascend_ops import deformable_attention


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=name)
def test_every_count_of_channels(dtype):
    for channels in [*range(1, 42), 63, 64, 65, 8200]:
        value, locations, weights, upstream = random_arguments(SHAPES, COUNTS, 1, 3, 2, channels)
        points = [x.to(torch.promote_types(dtype, torch.float32)) for x in (locations, weights)]
        check("cpu", [value.to(dtype), *points, upstream.to(dtype)], SHAPES, COUNTS)


@either_method
@pytest.mark.parametrize("counts", [[1, 0, 1], [3, 5, 7], [0, 85, 86], [255, 256, 257]], ids=name)
def test_tiles_that_span_heads_and_images(counts, method):
    tensors = random_arguments(SHAPES, counts, 3, 400 // max(counts), 3, 12)
    check("cpu", tensors, SHAPES, counts, method)


@pytest.mark.parametrize(("heads", "channels"), [(1, 32), (3, 20), (1, 72), (8, 4)])
def test_the_bits_do_not_depend_on_threads_or_strides(heads, channels, thread_count):
    value, *others = random_arguments(SHAPES, COUNTS, 1, 2001, heads, channels)
    function = step(deformable_attention, SHAPES, COUNTS)
    results = function(value, *others)
    torch.set_num_threads(1)
    planar = value.movedim(1, 3).contiguous().movedim(3, 1)
    for ours, expected in zip(results, function(planar, *others), strict=True):
        assert_same_bits(ours, expected)


@either_method
def test_levels_that_are_cut_into_bands(method, thread_count):
    shapes = [(37, 41), (1, 1024), (512, 1)]  # long sides that scale a location exactly
    tensors = random_arguments(shapes, [4, 4, 4], 1, 200, 1, 32)
    check("cpu", tensors, shapes, None, method)
    function = step(deformable_attention, shapes, None, method)
    of_value = function(*tensors)[1]
    torch.set_num_threads(1)
    assert_same_bits(of_value, function(*tensors)[1])


@either_method
@pytest.mark.parametrize("channels", [3, 13, 32])
def test_nothing_is_read_beyond_a_tensor(fenced, channels, method):
    shapes = [(1, 1), *SHAPES, (3, 1)]
    tensors = random_arguments(shapes, [3] * 5, channels=channels)
    function = step(deformable_attention, shapes, None, method)
    torch.testing.assert_close(function(*map(fenced, tensors)), function(*tensors), rtol=0, atol=0)


@either_method
@pytest.mark.parametrize("channels", [1, 3, 4, 7])
def test_a_narrow_head_is_not_touched_by_its_neighbours(channels, method):
    value, *others = random_arguments(SHAPES, COUNTS, 2, 9, 2, channels)
    function = step(deformable_attention, SHAPES, COUNTS, method)
    expected = function(value, *others)
    value[:, :, 1] = torch.inf
    for ours, plain in zip(function(value, *others), expected, strict=True):
        assert_same_bits(ours.chunk(2, 2)[0], plain.chunk(2, 2)[0])


def test_pixels_beyond_element_2_to_the_31(far_apart):
    value, *others = (x.half() for x in random_arguments(SHAPES, COUNTS, batch=1))
    function = step(deformable_attention, SHAPES, COUNTS)
    results = function(far_apart(value[0]).unsqueeze(0), *others)
    torch.testing.assert_close(results, function(value, *others), rtol=0, atol=0)


def test_a_level_too_wide_for_float32_to_number_its_pixels():
    width = 2**24 + 4
    value = torch.zeros(1, 1, 1, 1, dtype=torch.float16).expand(1, width, 1, 1) + 2
    locations = torch.tensor([1.0, 0.5]).view(1, 1, 1, 1, 2)
    function = step(deformable_attention, [(1, width)], wanted=(False, False, True))
    result, of_weight = function(value, locations, torch.ones(1, 1, 1, 1), value[:, :1, 0])
    assert (result.item(), of_weight.item()) == (1, 2)
