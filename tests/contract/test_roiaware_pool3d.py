import math
import random

import pytest
import torch

from tests.contract.scenes import pool_by_loop, random_scene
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
from torch_ascend_ops import RoIAwarePool3d, roiaware_pool3d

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
