import itertools
import random

import numpy as np
import pytest
import torch

from tests.contract.attention import formula, random_arguments, step
from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_rounded_once,
    assert_same_bits,
    awkward_size,
    name,
    restrided,
    run,
)
from torch_ascend_ops import deformable_attention

SHAPES, COUNTS = [(6, 9), (3, 5), (1, 2)], [3, 6, 2]
either_method = pytest.mark.parametrize("method", ["default", "discrete"])


def check(device, tensors, shapes, *options, wanted=(True, True, True)):
    """The result and the gradients are the formula's in float64, rounded once."""
    ours = run(device, step(deformable_attention, shapes, *options, wanted=wanted), *tensors)
    exact = step(formula, shapes, *options, wanted=wanted)(*(x.double() for x in tensors))
    like = [tensors[0], *itertools.compress(tensors, wanted)]
    assert ours[0].is_contiguous()
    for actual, expected, tensor in zip(ours, exact, like, strict=True):
        error = 1e-5 * max(1, expected.abs().max().item())
        assert_rounded_once(actual, expected, tensor.dtype, error)


def at_points(device, image, points, method="default"):
    """Each point is a query of weight 1. Returns the result and the three gradients, flat."""
    locations = torch.tensor(points).view(1, -1, 1, 1, 2)
    ones = torch.ones(locations.shape[:-1])
    function = step(deformable_attention, [image.shape], None, method)
    results = run(device, function, image.reshape(1, -1, 1, 1), locations, ones, ones[..., 0])
    return [x.flatten().tolist() for x in results]


def test_a_worked_example(device):
    image = torch.tensor([[10.0, 20], [30, 40]])
    points = [(0.25, 0.25), (0.5, 0.25), (0.5, 0.5), (1, 0.75), (1.25, 0.75)]
    assert at_points(device, image, points)[0] == [10, 15, 25, 20, 0]
    assert at_points(device, image, [(0.5, 0.5)]) == [[25], [0.25] * 4, [20, 40], [25]]


def test_discrete_truncates_and_clamps(device):
    image = torch.arange(10.0, 18).view(2, 4)
    xs = [-INF, -3, 0.12, 0.125, 0.375, 0.625, 1, 1e30, INF, NAN]
    result, _, of_locations, _ = at_points(device, image, [(x, 0) for x in xs], "discrete")
    assert result == [10, 10, 10, 11, 12, 13, 13, 13, 13, 10]
    assert not any(of_locations)
    assert at_points(device, image, [(0, 0.24), (0, 0.25), (0, 9)], "discrete")[0] == [10, 14, 14]


def test_discrete_picks_the_formulas_pixel_next_to_a_tie(device):
    image = torch.arange(37.0).view(1, 37)
    ties = (image[0] + 0.5) / 37
    xs = torch.cat([ties, ties.nextafter(ties - 1), ties.nextafter(ties + 1)])
    result = at_points(device, image, [(x, 0) for x in xs.tolist()], "discrete")[0]
    assert result == (xs * 37 + 0.5).long().clamp(max=36).tolist()


def test_a_wild_location_adds_nothing_and_has_no_gradient(device):
    wild = [NAN, INF, -INF, 3e38, -3e38, 1e10, -7.0]
    points = [point for x in wild for point in [(x, 0.4), (0.4, x), (x, x)]]
    for values in at_points(device, torch.full((3, 4), NAN), points):
        assert values == [0] * len(values)


def test_a_tap_outside_its_level_reads_nothing(device):
    """Neither the next row's pixels, nor the next level's."""
    value = torch.full((1, 3, 3, 4, 1, 8), NAN)
    value[:, 1, ::2, 0] = 1
    locations = torch.tensor([[0.0, 0.0], [0.0, 1.0]]).view(1, 1, 1, 2, 2)
    function = step(deformable_attention, [(3, 4)] * 3, [0, 2, 0])
    tensors = value.flatten(1, 3), locations, torch.ones(1, 1, 1, 2), torch.ones(1, 1, 8)
    result, of_value, of_locations, of_weights = run(device, function, *tensors)
    assert_equal(result, torch.full((1, 1, 8), 0.5))
    assert_equal(of_value, tensors[0].nan_to_num(0) / 4)
    assert of_locations.flatten().tolist() == [16, 12, 16, -12]
    assert of_weights.flatten().tolist() == [2, 2]


@either_method
@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_every_dtype(device, dtype, method):
    value, locations, weights, upstream = random_arguments(SHAPES, COUNTS, channels=32)
    if dtype.itemsize == 2:  # odd 64ths, which 16 bits hold and which are no centre or edge here
        locations = ((locations * 32).floor() * 2 + 1) / 64
    tensors = [x.to(dtype) for x in (value, locations, weights, upstream)]
    check(device, tensors, SHAPES, COUNTS, method)


@pytest.mark.parametrize("wide", [(1,), (2,), (1, 2)], ids=["locations", "weights", "both"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name)
def test_float32_beside_16_bits(device, dtype, wide):
    tensors = random_arguments(SHAPES, COUNTS, channels=16)
    tensors = [x if i in wide else x.to(dtype) for i, x in enumerate(tensors)]
    check(device, tensors, SHAPES, COUNTS)


def test_many_small_shares_are_summed_in_float32(device):
    value, locations = torch.ones(1, 1, 1, 8), torch.full((1, 600, 1, 1, 2), 0.5)
    tensors = value, locations, torch.ones(1, 600, 1, 1), torch.ones(1, 600, 8)
    check(device, [x.bfloat16() for x in tensors], [(1, 1)], wanted=(True, False, False))


@pytest.mark.parametrize("seed", range(16))
def test_any_counts_and_strides(device, seed):
    rng = random.Random(seed)
    shapes = [(awkward_size(rng, 20), awkward_size(rng, 20)) for _ in range(rng.randint(1, 5))]
    counts = [rng.choice([0, 1, 2, 3, 4, 9]) for _ in shapes[1:]] + [awkward_size(rng, 20)]
    sizes = [awkward_size(rng, largest) for largest in (3, 40, 5, 70)]
    tensors = [restrided(x, rng) for x in random_arguments(shapes, counts, *sizes)]
    check(device, tensors, shapes, counts, "discrete" if seed % 4 == 3 else "default")


@pytest.mark.parametrize(
    ("levels", "points", "heads", "channels"),
    [(40, 1, 1, 3), (1, 700, 1, 8), (2, 2, 70, 4), (2, 2, 1, 600)],
    ids=["levels", "points", "heads", "channels"],
)
def test_no_count_has_a_limit(device, levels, points, heads, channels):
    shapes, counts = [(3, 4)] * levels, [points] * levels
    check(device, random_arguments(shapes, counts, 1, 2, heads, channels), shapes)


def test_expanded_tensors(device):
    value, locations, weights, upstream = random_arguments(SHAPES, COUNTS)
    parts = value[:1, :, :1], locations[:1], weights[:, :1], upstream[:1, :1, :1]
    wholes = value, locations, weights, upstream
    check(device, [x.expand_as(y) for x, y in zip(parts, wholes, strict=True)], SHAPES, COUNTS)


@either_method
@pytest.mark.parametrize("wanted", list(itertools.product([True, False], repeat=3))[1:-1], ids=name)
def test_some_of_the_gradients(device, wanted, method):
    check(device, random_arguments(SHAPES, COUNTS), SHAPES, COUNTS, method, wanted=wanted)


def test_every_form_of_the_arguments(device):
    value, locations, weights, _ = (x.to(device) for x in random_arguments(SHAPES, [2, 2, 2]))
    expected = deformable_attention(value, SHAPES, locations, weights, [2, 2, 2]).cpu()
    by_level = locations.unflatten(3, (3, 2)), weights.unflatten(3, (3, 2))
    tensor = torch.tensor(SHAPES)
    for shapes in SHAPES, tensor, tensor.int().to(device), list(tensor), np.array(SHAPES):
        for points in (locations, weights), by_level, (*by_level, (2, 2, 2)):
            assert_same_bits(deformable_attention(value, shapes, *points).cpu(), expected)


@pytest.mark.parametrize("empty", ["batch", "queries", "heads", "channels", "points"])
def test_empty_tensors(device, empty):
    counts, sizes = ([0, 0, 0], {}) if empty == "points" else (COUNTS, {empty: 0})
    tensors = random_arguments(SHAPES, counts, **sizes)
    results = run(device, step(deformable_attention, SHAPES, counts), *tensors)
    for result, like in zip(results, (tensors[3], *tensors[:3]), strict=True):
        assert_equal(result, torch.zeros_like(like))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"value": torch.ones(1, 7, 8)}, r"value must be \(B,S,H,D\), but has shape \[1, 7, 8\]"),
        ({"value": torch.ones(1, 7, 2, 4).int()}, "value must be float32, .* but got int32"),
        (
            {"value": torch.ones(1, 7, 3, 4)},
            "sampling_locations must have the batch size and heads",
        ),
        (
            {"value": torch.ones(2, 7, 2, 4)},
            "sampling_locations must have the batch size and heads",
        ),
        ({"spatial_shapes": [(2, 3), (1, 2)]}, "must add up to the 7 pixels of value, .* gives 8"),
        ({"spatial_shapes": [(-2, -3), (1, 1)]}, "spatial_shapes must be positive"),
        ({"spatial_shapes": [(2**32, 2**32), (1, 7)]}, "must fit in 64 bits"),
        ({"spatial_shapes": [(2, 3, 1), (1,)]}, "spatial_shapes must be pairs"),
        ({"spatial_shapes": torch.tensor([1, 7])}, "spatial_shapes must be pairs"),
        ({"spatial_shapes": [(1, 1), (1, 1), (1, 5)]}, "shared equally by the 3 levels"),
        ({"sampling_locations": torch.ones(1, 3, 2, 4, 3)}, "sampling_locations must be .B,Q"),
        ({"sampling_locations": torch.ones(1, 3, 2, 4, 2).half()}, "the dtype of value .float32"),
        ({"attention_weights": torch.ones(1, 3, 2, 4).half()}, "attention_weights must have the d"),
        ({"attention_weights": torch.ones(1, 3, 2, 2, 2)}, "attention_weights must have the shape"),
        ({"num_points_list": [4]}, "a number for each of the 2 levels"),
        ({"num_points_list": [1, 2]}, r"add up to the 4 points .* \[1, 2\]"),
        ({"num_points_list": [-1, 5]}, "num_points_list must count the points"),
        ({"method": "nearest"}, "method must be one of 'default', 'discrete', but got 'nearest'"),
        (
            {
                "sampling_locations": torch.ones(1, 3, 2, 1, 4, 2),
                "attention_weights": torch.ones(1, 3, 2, 1, 4),
            },
            "must have the 2 levels of spatial_shapes, but has 1",
        ),
    ],
)
def test_bad_arguments(device, change, message):
    arguments = {
        "value": torch.ones(1, 7, 2, 4),
        "spatial_shapes": [(2, 3), (1, 1)],
        "sampling_locations": torch.ones(1, 3, 2, 4, 2),
        "attention_weights": torch.ones(1, 3, 2, 4),
        **change,
    }
    moved = {key: x.to(device) if torch.is_tensor(x) else x for key, x in arguments.items()}
    with pytest.raises((RuntimeError, ValueError), match=f"deformable_attention: .*{message}"):
        deformable_attention(**moved)
