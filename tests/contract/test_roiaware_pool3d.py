import math
import random
from functools import partial

import pytest
import torch

from tests.contract.scenes import (
    feature_gradient,
    gradient_by_loop,
    pool_by_loop,
    random_scene,
    scene_near_faces,
)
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
from torch_ascend_ops import RoIAwarePool3d, reference, roiaware_pool3d

both_modes = pytest.mark.parametrize("mode", ["max", "avg"])
every_float = pytest.mark.parametrize("dtype", FLOATS, ids=name)
BOX = [0.0, 0, 0, 4, 2, 2, 0]


def check(device, rois, pts, features, out_size, cap, mode, origin="bottom"):
    arguments = rois, pts, features, out_size, cap, mode
    pooled, argmax, indices = run(
        device, roiaware_pool3d, *arguments, origin=origin, return_indices=True
    )
    exact, expected_argmax, expected_indices = pool_by_loop(*arguments, origin)
    assert_equal(indices, expected_indices)
    assert_equal(argmax, expected_argmax)
    assert_rounded_once(pooled, exact, features.dtype, 0 if mode == "max" else 2e-6)
    assert_same_bits(run(device, roiaware_pool3d, *arguments, origin=origin), pooled)

    upstream = restrided(torch.randn(pooled.shape).to(pooled.dtype), random.Random(pooled.numel()))
    gradient = run(device, feature_gradient, roiaware_pool3d, upstream, *arguments, origin=origin)
    exact = gradient_by_loop(upstream, len(pts), expected_argmax, expected_indices, mode)
    assert_rounded_once(gradient, exact, features.dtype, 2e-5)


def counts(device, rois, pts, out_size=1, **options):
    """How many points each voxel holds."""
    rois, pts = torch.tensor(rois, dtype=torch.float32), torch.tensor(pts, dtype=torch.float32)
    results = run(device, roiaware_pool3d, rois, pts, pts, out_size, return_indices=True, **options)
    return results[2][..., 0].flatten().tolist()


@both_modes
@every_float
@pytest.mark.parametrize("origin", ["bottom", "center"])
def test_matches_the_rules_as_a_loop(device, mode, dtype, origin):
    rois, pts = random_scene(7, 1500, (3, 4, 2), origin)
    check(device, rois, pts, torch.randn(1500, 5).to(dtype), (3, 4, 2), 8, mode, origin)


@pytest.mark.parametrize("seed", range(30))
def test_any_size_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    out_size, origin = [awkward_size(rng, 7) for _ in range(3)], rng.choice(["bottom", "center"])
    rois, pts = random_scene(awkward_size(rng, 60), awkward_size(rng, 2000), out_size, origin)
    # Few distinct values, so that ties are common.
    features = torch.randint(-4, 4, (len(pts), awkward_size(rng, 70))).to(rng.choice(FLOATS))
    tensors = [restrided(tensor, rng) for tensor in (rois, pts, features)]
    check(
        device, *tensors, out_size, rng.choice([1, 2, 5, 128]), rng.choice(["max", "avg"]), origin
    )


@both_modes
@pytest.mark.parametrize(
    ("boxes", "points", "channels", "out_size", "cap"),
    [
        (2, 60_000, 3, (1, 2, 1), 20_000),
        (2, 60_000, 17, (4, 4, 4), 16),
        (1, 2000, 2, (50, 41, 37), 3),
        (2, 40, 5001, (2, 1, 1), 128),
        (1500, 20, 1, (1, 1, 2), 4),
    ],
    ids=["full voxels", "full boxes", "many voxels", "many channels", "many boxes"],
)
def test_no_size_has_a_limit(device, boxes, points, channels, out_size, cap, mode):
    rois, pts = random_scene(boxes, points, out_size)
    check(device, rois, pts, torch.randn(points, channels), out_size, cap, mode)


@pytest.mark.parametrize(("mode", "total"), [("max", 51.1), ("avg", 49.75)])
def test_the_sums_that_mmcv_publishes(device, mode, total):
    # The figures of mmcv's test case (OpenMMLab, Apache-2.0), less its points far from both boxes.
    rois = [[1, 2, 3, 5, 4, 6, -0.3 - math.pi / 2], [-10, 23, 16, 20, 10, 20, -0.5 - math.pi / 2]]
    pts = [[1, 2, 3.3], [1.2, 2.5, 3], [0.8, 2.1, 3.5], [1.6, 2.6, 3.6], [0.8, 1.2, 3.9]]
    pts = torch.tensor([*pts, [-9.2, 21, 18.2], [3.8, 7.9, 6.3], [0, 0, 0], [6, 7, 8]])
    pooled = run(device, roiaware_pool3d, torch.tensor(rois), pts, pts, 4, 128, mode)
    assert pooled.shape == (2, 4, 4, 4, 3)
    assert pooled.sum().item() == pytest.approx(total, rel=1e-3)


def test_z_faces_count_and_x_and_y_faces_do_not(device):
    faces = [[2, 0, 1], [-2, 0, 1], [0, 1, 1], [0, -1, 1]]
    assert counts(device, [BOX], faces) == [0]
    assert counts(device, [BOX], [[0, 0, 0], [0, 0, 2], [0, 0, 2]], (1, 1, 2)) == [1, 2]
    assert counts(
        device, [BOX], [[0, 0, -1], [0, 0, 1], [0, 0, 1.5]], (1, 1, 2), origin="center"
    ) == [1, 1]


def test_yaw_is_counter_clockwise(device):
    for turns in (0, 1, -3, 1000):
        box = [0, 0, 0, 4, 1, 2, math.pi / 4 + 2 * math.pi * turns]
        assert counts(
            device, [box], [[1, 1, 1], [1, 1, 1], [-1, -1, 1], [1, -1, 1]], (2, 1, 1)
        ) == [1, 2]


def test_non_finite_points_are_in_no_box(device):
    pts = [
        [bad if axis == i else 0.5 for i in range(3)]
        for bad in (NAN, INF, -INF)
        for axis in range(3)
    ]
    assert counts(device, [BOX], [*pts, [3e38, -3e38, 1], [0, 0, 1]]) == [1]


def test_improper_boxes_hold_no_point(device):
    changes = [(i, bad) for i in range(7) for bad in (NAN, INF, -INF)]
    changes += [(i, bad) for i in (3, 4, 5) for bad in (0, -1)]
    boxes = [[bad if i == field else x for i, x in enumerate(BOX)] for field, bad in changes]
    assert counts(device, [*boxes, BOX], [[0, 0, 0], [0, 0, 1]]) == [0] * len(boxes) + [2]


def test_extreme_boxes_keep_their_points_in_range(device):
    boxes = [
        [0, 0, 0, 3e38, 3e38, 3e38, 0],
        [0, 0, 0, 1e-30, 1e-30, 1e-30, 0],
        [0, 0, 0, 1, 1, 1, 1e30],
    ]
    per_box = torch.tensor(counts(device, boxes, [[0, 0, 0]], 3)).view(3, -1).sum(1)
    assert per_box.tolist() == [1, 1, 1]


def pool_one_voxel(device, values, mode, dtype=torch.float32, cap=128):
    features = torch.tensor(values, dtype=dtype).T
    pts = torch.tensor([[0.0, 0, 1]]).expand(len(features), 3)
    results = run(
        device,
        roiaware_pool3d,
        torch.tensor([BOX]),
        pts,
        features,
        1,
        cap,
        mode,
        return_indices=True,
    )
    return [result.flatten().tolist() for result in results]


def test_the_cap_keeps_the_first_points(device):
    assert pool_one_voxel(device, [[1, 2, 6, 9]], "avg", cap=4) == [[3], [0], [3, 0, 1, 2]]
    assert pool_one_voxel(device, [[1, 2, 6, 9]], 0, cap=3) == [[2], [1], [2, 0, 1]]
    assert pool_one_voxel(device, [[1, 2, 6, 9]], 1, cap=1) == [[0], [0], [0]]


@every_float
def test_max_with_ties_nan_and_infinities(device, dtype):
    lowest = torch.finfo(dtype).min
    channels = [
        [1, 5, 5],
        [NAN, -3, NAN],
        [NAN, NAN, NAN],
        [-INF, -INF, NAN],
        [-INF, lowest, -INF],
        [1, INF, INF],
    ]
    pooled, argmax, _ = pool_one_voxel(device, channels, "max", dtype)
    assert (pooled, argmax) == ([5, -3, 0, 0, lowest, INF], [1, 1, -1, -1, 1, 1])


def test_avg_sums_in_float32_and_keeps_nan(device):
    pooled = pool_one_voxel(device, [[60000, 60000], [NAN, 1], [INF, 1]], "avg", torch.float16)[0]
    assert pooled[0] == 60000 and math.isnan(pooled[1]) and pooled[2] == INF


@pytest.mark.parametrize("count", [30_000, pytest.param(2_000_000, marks=pytest.mark.slow)])
def test_avg_of_a_crowded_voxel_is_exact(device, count):
    features = torch.tensor([0.1, 1 / 3, 1, 1]).repeat(count, 1)
    features[200, 2], features[200, 3] = INF, NAN
    pts = torch.tensor([[0.0, 0, 1]]).expand(count, 3)
    pooled = run(device, roiaware_pool3d, torch.tensor([BOX]), pts, features, 1, count + 1, "avg")
    expected = torch.tensor([0.1, 1 / 3, INF, NAN])
    torch.testing.assert_close(pooled.flatten(), expected, rtol=1e-7, atol=0, equal_nan=True)


@both_modes
def test_a_non_finite_upstream_reaches_only_the_points_that_count(device, mode):
    pts, features = torch.tensor([[-1.0, 0, 1]] * 3 + [[9, 9, 9]]), torch.arange(4.0)[:, None]
    upstream = torch.tensor([INF, NAN]).view(1, 2, 1, 1, 1)
    arguments = upstream, torch.tensor([BOX]), pts, features, (2, 1, 1), 3, mode
    gradient = run(device, feature_gradient, roiaware_pool3d, *arguments)
    assert gradient.flatten().tolist() == [0 if mode == "max" else INF, INF, 0, 0]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name)
def test_the_gradient_is_summed_in_float32(device, dtype):
    """In these dtypes, 2048 + 1 is 2048."""
    upstream = torch.tensor([2048] + [1] * 32).to(dtype).view(-1, 1, 1, 1, 1)
    rois, pts = torch.tensor([BOX] * 33), torch.tensor([[0.0, 0, 1]])
    arguments = upstream, rois, pts, torch.ones(1, 1, dtype=dtype), 1
    assert run(device, feature_gradient, roiaware_pool3d, *arguments).item() == 2080


@both_modes
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_map_coordinates_in_float64_are_not_narrowed(device, dtype, mode):
    rois, pts = (x.double() for x in random_scene(4, 300, (3, 3, 2)))
    shift = torch.tensor([690_000.7, 5_400_000.2, 0], dtype=torch.float64)
    rois[:, :3] += shift
    check(device, rois, pts + shift, torch.randn(300, 2).to(dtype), (3, 3, 2), 4, mode)


@pytest.mark.parametrize("wide", [0, 1], ids=["rois", "pts"])
def test_one_float64_argument_makes_the_geometry_float64(device, wide):
    """float32 would put the point on the box's face."""
    tensors = [torch.tensor([BOX]), torch.tensor([[2.0, 0, 1]]), torch.ones(1, 1)]
    tensors[wide] = tensors[wide].double()
    tensors[wide][0, 0] += [1e-9, -1e-9][wide]
    assert run(device, roiaware_pool3d, *tensors, 1).item() == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)
@pytest.mark.parametrize("out_size", [(3, 7, 14), (1, 1, 5003)])
def test_points_on_faces_fall_as_in_the_reference_and_in_forward_mode(device, out_size, dtype):
    rois, pts = scene_near_faces(24, 150, out_size, dtype)
    features, tangent = torch.randint(64, (2, len(pts), 1)).to(dtype)
    expected = reference.roiaware_pool3d(rois, pts, features, out_size, 9, return_indices=True)
    assert_equal(
        run(device, roiaware_pool3d, rois, pts, features, out_size, 9, return_indices=True),
        expected,
    )
    pool = partial(roiaware_pool3d, rois.to(device), pts.to(device), out_size=out_size, mode="avg")
    derivative = torch.func.jvp(pool, (features.to(device),), (tangent.to(device),))[1]
    assert_equal(derivative.cpu(), pool(tangent.to(device)).cpu())


def pool_scenes(rois, pts, features, rois_batch, pts_batch, *options, **keywords):
    keywords.update(rois_batch=rois_batch, pts_batch=pts_batch)
    return roiaware_pool3d(rois, pts, features, *options, **keywords)


@both_modes
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("numbers", "dtypes"),
    [
        ([0, 1, 2, 3], (torch.int64, torch.int64)),
        ([100, 0, 7, 9], (torch.uint8, torch.int32)),
        ([-1, 2**32 - 1, 2**24 - 1, -(2**63)], (torch.int64, torch.int64)),
    ],
    ids=["counted", "narrow", "alike in their low bits"],
)
def test_many_scenes_give_what_a_loop_over_them_does(device, numbers, dtypes, shuffled, mode):
    """The first scene has no points, and the last no boxes."""
    rois, pts = random_scene(9, 2500, (2, 3, 2))
    features, upstream = torch.randn(2500, 3), torch.randn(9, 2, 3, 2, 3)
    scene_of_point = torch.randint(1, 4, (2500,))
    rois_batch = torch.tensor(numbers)[torch.arange(9) % 3]
    pts_batch = torch.tensor(numbers)[scene_of_point if shuffled else scene_of_point.sort()[0]]
    scenes = rois_batch.to(dtypes[0]), pts_batch.to(dtypes[1])
    arguments = rois, pts, features, *scenes, (2, 3, 2), 5, mode
    pooled, argmax, indices = run(device, pool_scenes, *arguments, return_indices=True)

    for number in numbers:
        own = rois_batch == number
        hidden = pts.where(pts_batch[:, None] == number, NAN)  # keeps the indices of the others
        expected = pool_by_loop(rois[own], hidden, features, (2, 3, 2), 5, mode)
        assert_rounded_once(pooled[own], expected[0], torch.float32, 2e-6)
        assert_equal((argmax[own], indices[own]), expected[1:])
    gradient = run(device, feature_gradient, pool_scenes, upstream, *arguments)
    exact = gradient_by_loop(upstream, len(pts), argmax, indices, mode)
    assert_rounded_once(gradient, exact, torch.float32, 2e-6)


def test_half_geometry_is_computed_in_float32(device):
    rois, pts = (tensor.half() for tensor in random_scene(5, 500, (4, 4, 4)))
    features = torch.randn(500, 3).half()
    expected = run(device, roiaware_pool3d, rois.float(), pts.float(), features, 4)
    assert_same_bits(run(device, roiaware_pool3d, rois, pts, features, 4), expected)


@both_modes
@pytest.mark.parametrize(("boxes", "points", "channels"), [(0, 50, 2), (3, 0, 2), (3, 50, 0)])
def test_empty(device, boxes, points, channels, mode):
    rois, pts = random_scene(boxes, points, (2, 2, 2))
    check(device, rois, pts, torch.rand(points, channels), (2, 2, 2), 4, mode)


def test_the_module_passes_its_options_on(device):
    rois, pts = random_scene(3, 500, (2, 2, 2), "center")
    actual = run(device, RoIAwarePool3d(2, 5, "avg", origin="center"), rois, pts, pts)
    expected = pool_by_loop(rois, pts, pts, (2, 2, 2), 5, "avg", "center")[0]
    torch.testing.assert_close(actual, expected.float())
    scenes = torch.tensor([0, 1, 0]), torch.zeros(500, dtype=torch.int64)
    actual = run(device, RoIAwarePool3d(2, 5, "avg", origin="center"), rois, pts, pts, *scenes)
    torch.testing.assert_close(actual, expected.float().index_fill(0, torch.tensor(1), 0))


@pytest.mark.parametrize(
    ("rois_batch", "pts_batch", "message"),
    [
        ([0, 0], None, "rois_batch and pts_batch must be given together, but got only rois_batch"),
        ([[0], [0]], [0] * 5, r"rois_batch must have one dim, but has shape \[2, 1\]"),
        ([0, 0], [0] * 4, r"pts_batch must have a number for each of the 5 rows of pts.*\[4\]"),
        ([0.0, 0], [0] * 5, "rois_batch must have an integer dtype, but got float32"),
    ],
)
def test_bad_scenes(device, rois_batch, pts_batch, message):
    scenes = [numbers and torch.tensor(numbers) for numbers in (rois_batch, pts_batch)]
    with pytest.raises((RuntimeError, ValueError), match=f"roiaware_pool3d: {message}"):
        run(device, pool_scenes, *map(torch.rand, [(2, 7), (5, 3), (5, 1)]), *scenes, 2)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        ([(2, 6), (5, 3), (5, 1)], {}, r"rois must have shape \(N, 7\).*\[2, 6\]"),
        ([(2, 7), (5, 4), (5, 1)], {}, r"pts must have shape \(P, 3\).*\[5, 4\]"),
        ([(2, 7), (5, 3), (5,)], {}, r"pts_feature must have shape \(P, C\)"),
        ([(2, 7), (5, 3), (4, 1)], {}, "pts_feature must have a row for each of the 5 points"),
        (None, {"out_size": 0}, "out_size must be one or three positive ints"),
        (None, {"out_size": (2, 2)}, r"out_size must be .*\[2, 2\]"),
        (None, {"max_pts_per_voxel": 0}, "max_pts_per_voxel must be positive, but got 0"),
        (None, {"mode": "sum"}, "mode must be .* got 'sum'"),
        (None, {"origin": "top"}, "origin must be .* got 'top'"),
    ],
)
def test_bad_arguments(device, shapes, options, message):
    tensors = map(torch.rand, shapes or [(2, 7), (5, 3), (5, 1)])
    with pytest.raises((RuntimeError, ValueError), match=f"roiaware_pool3d: {message}"):
        run(device, roiaware_pool3d, *tensors, **{"out_size": 2, **options})
