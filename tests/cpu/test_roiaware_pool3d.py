"""The CPU kernel's own paths: the box index, both sorts, vector tails and the threads' shares."""

import math
import subprocess
import sys
from functools import partial

import pytest
import torch

from tests.contract.scenes import feature_gradient
from tests.contract.support import FLOATS, INF, NAN, assert_equal, assert_same_bits, name
from torch_ascend_ops import points_in_boxes, reference, roiaware_pool3d

both_modes = pytest.mark.parametrize("mode", ["max", "avg"])
both_precisions = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)


def lattice_scene(boxes, points, dtype=torch.float32, extent=16):
    """Unturned boxes, and points on a lattice: the geometry is exact, and many lie on a face."""
    origins = torch.randint(-extent, extent, (boxes, 3)) * torch.tensor([1, 1, 0.125])
    rois = torch.cat([origins, 2 ** torch.randint(4, (boxes, 3)), torch.zeros(boxes, 1)], 1)
    pts = torch.randint(-4 * extent, 4 * extent, (points, 3)) * torch.tensor([0.25, 0.25, 0.0625])
    return rois.to(dtype), pts.to(dtype)


def check(rois, pts, features=None, out_size=2, cap=8, mode="max", origin="bottom"):
    if features is None:
        features = torch.randn(len(pts), 1, dtype=pts.dtype)
    arguments = (rois, pts, features, out_size, cap, mode)
    actual = roiaware_pool3d(*arguments, origin=origin, return_indices=True)
    expected = reference.roiaware_pool3d(*arguments, origin=origin, return_indices=True)
    assert expected[2].any(), "the scene has no pair"
    assert_equal(actual[1:], expected[1:])
    torch.testing.assert_close(actual[0], expected[0])
    upstream = torch.randn_like(actual[0])
    ours, theirs = (
        feature_gradient(pool, upstream, *arguments, origin=origin)
        for pool in (roiaware_pool3d, reference.roiaware_pool3d)
    )
    torch.testing.assert_close(ours, theirs)


@both_precisions
@pytest.mark.parametrize("origin", ["bottom", "center"])
@pytest.mark.parametrize("boxes", [1, 63, 64, 65, 384, 385])
def test_every_tail_of_a_word_of_boxes(boxes, origin, dtype):
    check(*lattice_scene(boxes, 3000, dtype, extent=4 if boxes == 1 else 16), origin=origin)


@pytest.mark.parametrize("points", [15, 32, 47, 48, 511, 512, 513, 8209])
def test_every_count_of_bins_and_tail_of_a_tile(points, fenced):
    check(*map(fenced, lattice_scene(40, points, extent=4)))


@both_precisions
@pytest.mark.parametrize("strays", [1, 20])
@pytest.mark.parametrize(
    "stray",
    [
        [0, 0, -(2**99), 2**100, 2**100, 2**100, 0],
        [2**100, -(2**100), 0, 1, 1, 1, 0],
        [2**127, 0, 0, 2**127, 2**127, 2**127, 0],
        [NAN, 0, 0, 1, 1, 1, 0],
        [0, 0, 0, INF, 1, 1, 0],
    ],
    ids=["giant", "distant", "overflowing", "nan", "infinite"],
)
def test_stray_boxes_do_not_mislead_the_index(stray, strays, dtype):
    rois, pts = lattice_scene(70, 2000, dtype)
    rois[:strays] = torch.tensor([float(value) for value in stray], dtype=dtype)
    pts[:3, 0] = torch.tensor([NAN, INF, -INF])
    check(rois, pts)


@both_precisions
@pytest.mark.parametrize("distance", [0, 1e3, 1e6])
def test_the_index_loses_no_point_at_the_corners_of_turned_boxes(distance, dtype):
    """With a few points there is one bin, so every box is tested: that is the answer."""
    rois = torch.rand(40, 7, dtype=torch.float64) * torch.tensor([3, 3, 3, 1, 1, 1, 2 * math.pi])
    rois[:, :3] += distance
    signs = 2 * torch.randint(2, (40, 210, 3)) - 1
    shrink = 1 - torch.finfo(dtype).eps * torch.randint(-2, 9, (40, 210, 3), dtype=torch.float64)
    x, y, z = (signs * shrink * rois[:, None, 3:6] / 2).unbind(-1)
    cos, sin = rois[:, 6:].cos(), rois[:, 6:].sin()
    corners = rois[:, None, :3] + torch.stack([x * cos - y * sin, x * sin + y * cos, z], -1)
    rois, pts = rois.to(dtype), corners.flatten(0, 1).to(dtype)
    holds = partial(points_in_boxes, boxes=rois, origin="center", every_box=True)
    expected = torch.cat([holds(few) for few in pts.split(30)])
    assert expected.sum() > 500
    assert torch.equal(holds(pts), expected)


@pytest.mark.parametrize("long_axis", [0, 1, 2])
def test_a_long_scene_where_a_bin_uses_few_of_the_words(long_axis):
    rois, pts = lattice_scene(700, 1500, extent=4)
    for rows in (rois, pts):
        rows[:, long_axis] += 8 * torch.randint(30, (len(rows),))
    rois[7, 3 + long_axis] = 128  # spans the words between
    check(rois, pts)
    check(rois, pts[pts[:, long_axis].argsort()])


@both_modes
@pytest.mark.parametrize("cap", [2, 3, 100])
@pytest.mark.parametrize("out_size", [2, 32], ids=["counting", "comparing"])
def test_both_sorts_keep_the_first_points(out_size, cap, mode):
    _, pts = lattice_scene(0, 60, extent=1)
    rois = torch.tensor([[0.0, 0, -1, 4, 4, 2, 0]])
    check(rois, pts.repeat(5, 1), out_size=out_size, cap=cap, mode=mode)


@both_modes
@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_every_tail_of_the_channels(dtype, mode, fenced):
    rois, pts = lattice_scene(3, 50, extent=1)
    rois[0] = torch.tensor([0, 0, -1, 4, 4, 2, 0])  # holds the first and the last point
    for channels in (*range(1, 10), 15, 16, 17):
        check(rois, pts, fenced(torch.randn(50, channels).to(dtype)), cap=64, mode=mode)


@both_modes
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_the_thread_count_changes_no_bit(mode, dtype, thread_count):
    rois, pts = lattice_scene(40, 30_001, extent=4)
    arguments = (rois, pts, torch.randn(len(pts), 5).to(dtype), 2, 200, mode)
    upstream = torch.randn(40, 2, 2, 2, 5).to(dtype)

    def results():
        return *roiaware_pool3d(*arguments, return_indices=True), feature_gradient(
            roiaware_pool3d, upstream, *arguments
        )

    check(*arguments)
    threaded = results()
    torch.set_num_threads(1)
    for actual, expected in zip(threaded, results(), strict=True):
        assert_same_bits(actual, expected)


@both_modes
def test_boxes_that_take_several_rounds(mode):
    """A crowd of boxes that each hold most points, between runs of boxes that hold few."""
    rois, pts = lattice_scene(150, 4000, extent=4)
    rois[20:80, 2:6] = torch.tensor([-2.0, 16, 16, 4])
    check(rois, pts, cap=600, mode=mode)


def test_the_gradient_of_more_voxels_than_memory_could_count():
    side, rois = 2**15, [[0.0, 0, 0, 2, 2, 2, 0]] * 2
    upstream = torch.tensor([1.0, 10]).view(2, 1, 1, 1, 1).expand(2, side, side, side, 1)
    tensors = map(torch.tensor, (rois, [[9.0, 9, 9], [0.5, 0, 2]], [[1.0], [1]]))
    backward = torch.ops.torch_ascend_ops._roiaware_pool3d_backward
    gradients = backward(upstream, *tensors, [side] * 3, 2, "max", "bottom", None, None, False)
    assert gradients[2].tolist() == [[0], [11]]


_PEAK_MEMORY = """
import resource, torch, torch_ascend_ops as ops
rois = torch.tensor([[0.5, 0.5, 0, 1, 1, 1, 0]]).repeat({boxes}, 1)
pts, features = torch.rand({points}, 3), torch.rand({points}, {channels}, requires_grad=True)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
{function}(rois, pts, features, {out_size}).sum().backward()
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
"""


@pytest.mark.slow
@pytest.mark.parametrize("function", ["ops.roiaware_pool3d", "ops.reference.roiaware_pool3d"])
@pytest.mark.parametrize(
    ("boxes", "points", "channels", "out_size"), [(500, 100_000, 3, 1), (32, 40_000, 128, 7)]
)
def test_memory_does_not_follow_the_pairs(function, boxes, points, channels, out_size):
    """The pairs alone take 800 MB in the first case, their features 650 MB in the second."""
    script = _PEAK_MEMORY.format(**locals())
    megabytes = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert int(megabytes) < 400
