"""The paths and buffer limits of the Ascend C kernels. tests/contract has the op's rules."""

import math

import pytest
import torch

import sim
from tests.contract.scenes import feature_gradient, random_scene
from tests.contract.support import assert_same_bits
from torch_ascend_ops import RoIAwarePool3d, roiaware_pool3d

MODES = ["max", "avg"]


def check(rois, pts, features, out_size, cap=4, mode="max"):
    """Compares with the CPU's kernel, bit for bit, with and without the indices.

    The gradient too has the same bits if its sums are made in a fixed order.
    """
    expected = roiaware_pool3d(rois, pts, features, out_size, cap, mode, return_indices=True)
    arguments = (rois.npu(), pts.npu(), features.npu(), out_size, cap, mode)
    actual = [*roiaware_pool3d(*arguments, return_indices=True), roiaware_pool3d(*arguments)]
    for ours, theirs in zip(actual, [*expected, expected[0]], strict=True):
        assert torch.equal(ours.cpu(), theirs)

    upstream = torch.randn_like(expected[0])
    gradient = feature_gradient(roiaware_pool3d, upstream, rois, pts, features, out_size, cap, mode)
    ours = feature_gradient(roiaware_pool3d, upstream.npu(), *arguments)
    if torch.are_deterministic_algorithms_enabled():
        assert_same_bits(ours.cpu(), gradient)
    else:
        torch.testing.assert_close(ours.cpu(), gradient)
    return expected[2][..., 0]


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def unit_cubes(count):
    """Boxes from 0 to 1 on every axis. With no yaw, float32 leaves no doubt about any point."""
    return torch.tensor([0.5, 0.5, 0, 1, 1, 1, 0]).repeat(count, 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cores", [1, 7, 40, 48])
def test_any_core_count_gives_the_same_bits(monkeypatch, deterministic, cores, mode):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    rois, pts = random_scene(40, 9000, (5, 4, 3))
    counts = check(rois, pts, torch.randn(9000, 5), (5, 4, 3), 16, mode)
    assert (counts.min(), counts.max()) == (0, 15)


def test_a_fixed_order_holds_where_only_some_boxes_overlap(deterministic):
    rois, pts = random_scene(90, 3000, (2, 2, 2))
    spread = torch.tensor([12.0, 0, 0])
    rois[:, :3] += spread * torch.randint(12, (90, 1))
    pts += spread * torch.randint(12, (3000, 1))
    assert check(rois, pts, torch.randn(3000, 3), 2, 99, "avg").any()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.half, torch.bfloat16])
@pytest.mark.parametrize("with_geometry", [False, True])
@pytest.mark.usefixtures("npu_with_every_kernel")
def test_the_backward_pass_is_one_launch_and_stays_on_the_device(with_geometry, dtype, mode):
    rois, pts = random_scene(3, 200, (2, 2, 2))
    if with_geometry:
        rois, pts = rois.npu().requires_grad_(), pts.npu().requires_grad_()
    else:
        rois, pts = rois.to(dtype).npu(), pts.to(dtype).npu()
    features = torch.randn(200, 5).to(dtype).npu().requires_grad_()
    numbers = torch.zeros(200, dtype=torch.int32).npu()
    scenes = {"rois_batch": numbers[:3], "pts_batch": numbers}
    pooled = roiaware_pool3d(rois, pts, features, 2, mode=mode, **scenes)
    upstream = torch.ones(pooled.shape, dtype=dtype).npu()
    with sim.profile() as profile:
        pooled.backward(upstream)
    assert (len(profile.launches), profile.builtins, profile.host_bytes) == (1, [], 0)
    assert features.grad.cpu().any()
    assert not with_geometry or not (rois.grad.cpu().any() or pts.grad.cpu().any())


def test_averages_are_correctly_rounded():
    """The vector unit's Div is not. Voxel i holds i + 1 points, of which one is not 0."""
    counts = torch.arange(1, 101)
    z = ((counts - 0.5) / 100).repeat_interleave(counts)
    pts = torch.stack([z * 0 + 0.5, z * 0 + 0.5, z], 1)
    sums = torch.randn(100, 256) * 10.0 ** torch.randint(-8, 30, (100, 256))
    sums[:, :64] = counts[:, None] * torch.randint(-99, 99, (100, 64))
    features = torch.zeros(len(pts), 256).index_put((counts.cumsum(0) - 1,), sums)
    pooled = roiaware_pool3d(
        unit_cubes(1).npu(), pts.npu(), features.npu(), (1, 1, 100), mode="avg"
    )
    assert torch.equal(pooled.cpu().view(100, 256), sums / counts[:, None])


@pytest.mark.parametrize("points", [1, 8, 63, 129, 1024, 1025, 2049, 3840, 4097, 9001])
def test_every_point_in_one_box(points):
    counts = check(unit_cubes(1), torch.rand(points, 3), torch.randn(points, 3), 6, 99, "avg")
    assert counts.sum() == points


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.half, torch.bfloat16])
@pytest.mark.parametrize("channels", [1, 17, 64, 65, 256, 257, 530])
def test_row_widths(channels, dtype, mode):
    rois, pts = random_scene(3, 500, (3, 2, 4))
    check(rois, pts, torch.randn(500, channels).to(dtype), (3, 2, 4), mode=mode)


@pytest.mark.parametrize("boxes", [255, 256, 257, 600])
def test_more_boxes_than_a_round(boxes):
    rois, pts = random_scene(boxes, 100, (2, 2, 2))
    check(rois, pts, torch.randn(100, 2), 2)


@pytest.mark.parametrize("cores", [3, 48])
def test_scenes_over_several_tiles_and_rounds(monkeypatch, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    rois, pts = torch.rand(530, 7) * torch.tensor([9, 9, 0, 1, 1, 9, 6]), torch.rand(6000, 3) * 9
    tensors = rois, pts, torch.randn(6000, 2), torch.arange(530) // 90, torch.arange(6000) // 1000
    pool = RoIAwarePool3d(2)
    assert torch.equal(pool(*(tensor.npu() for tensor in tensors)).cpu(), pool(*tensors))


@pytest.mark.parametrize("cores", [1, 4])
def test_boxes_that_overflow_the_lists(monkeypatch, deterministic, cores):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    rois = unit_cubes(30)
    rois[:, :2] += torch.rand(30, 2) / 8
    check(rois, torch.rand(7000, 3), torch.randn(7000, 1), (2, 1, 1), 140, "avg")


def test_sums_keep_their_order_across_more_tiles_than_one_lookup():
    pts = torch.rand(400_000, 3) * torch.tensor([10, 10, 1])
    counts = check(unit_cubes(1), pts, torch.randn(len(pts), 2), (2, 1, 1), 1900, "avg")
    assert (counts == 1899).all()


@pytest.mark.parametrize("mode", MODES)
def test_more_voxels_than_slots(mode):
    """Wide rows leave few slots, and by chance some ranges of keys hold more voxels than that."""
    check(unit_cubes(1), torch.rand(3000, 3), torch.randn(3000, 256), (32, 32, 16), 3, mode)


@pytest.mark.parametrize("out_size", [(16, 16, 16), (17, 16, 16), (128, 128, 64), (3, 1000, 701)])
def test_more_voxels_than_the_table_or_a_section(out_size):
    check(unit_cubes(2), torch.rand(2000, 3), torch.randn(2000, 1), out_size, 2)


@pytest.mark.slow
def test_voxels_that_are_2_to_the_32_apart_stay_apart():
    out_size = (1025, 2048, 2048)
    cells = torch.tensor([[0, 5, 6], [1024, 7, 8], [600, 2047, 2047]])
    pts, features = (cells + 0.5) / torch.tensor(out_size), torch.tensor([[1.0], [2], [3]]).half()
    pooled = roiaware_pool3d(unit_cubes(1).npu(), pts.npu(), features.npu(), out_size)[0]
    probes = [*cells.tolist(), [1024, 5, 6], [0, 7, 8]]
    assert [pooled[x, y, z].item() for x, y, z in probes] == [1, 2, 3, 0, 0]


@pytest.mark.parametrize("stray", [math.nan, math.inf, -math.inf])
def test_a_stray_point_does_not_hide_its_tile(stray):
    rois, pts = random_scene(5, 300, (2, 2, 2))
    pts[7, 0] = pts[299, 1] = stray
    assert check(rois, pts, torch.randn(300, 2), 2).any()


@pytest.mark.parametrize("distance", [3e3, 1e5, 5e6])
def test_map_coordinates(distance):
    shift = torch.tensor([distance, -distance, 0])
    rois = unit_cubes(3) * torch.tensor([[1], [4], [9]])
    rois[:, :3] += shift
    assert check(rois, torch.rand(900, 3) * 10 + shift, torch.randn(900, 2), 3).any()


def test_the_first_of_two_zeros_wins():
    pts = torch.full((2, 3), 0.5)
    features = torch.tensor([[-0.0, 0.0], [0.0, -0.0]])
    pooled = roiaware_pool3d(unit_cubes(1).npu(), pts.npu(), features.npu(), 1).cpu()
    assert pooled.signbit().flatten().tolist() == [True, False]


@pytest.mark.parametrize("axis", [0, 1])
def test_sine_and_cosine_are_correctly_rounded_at_any_yaw(axis):
    """In a box at the origin the point (1, 0, 0) is at (cos, -sin), so a face can tell its bits."""
    any_size = (1 + torch.rand(146)) * 2.0 ** torch.arange(-18, 128, dtype=torch.float64)
    yaw = torch.cat([any_size, torch.arange(1, 21) * math.pi / 2, torch.rand(90) * 7]).float()
    yaw[::2] *= -1
    local = torch.stack([yaw.double().cos(), -yaw.double().sin()], 1).float()

    def counts(size):
        rois = torch.tensor([0, 0, 0, 4, 4, 1, 0.0]).repeat(len(yaw), 1)
        rois[:, 3 + axis], rois[:, 6] = size, yaw
        out_size = (2, 1, 1) if axis == 0 else (1, 2, 1)
        point = torch.tensor([[1.0, 0, 0]])
        pooled = roiaware_pool3d(rois.npu(), point.npu(), torch.ones(1, 1).npu(), out_size)
        return pooled.cpu().view(-1, 2)

    touching = 2 * local[:, axis].abs()
    assert not counts(touching).any()
    side = torch.stack([local[:, axis] < 0, local[:, axis] > 0], 1)
    assert torch.equal(counts(touching.nextafter(touching + 1)), side.float())


@pytest.mark.parametrize(
    ("points", "out_size"),
    [(2**31, (1, 1, 1)), (1, (2**31, 1, 1)), (1, (1, 2**31, 1)), (1, (1, 1, 2**31))],
)
def test_sizes_beyond_int32_are_refused_before_anything_is_allocated(points, out_size):
    pts = torch.zeros(1, 3).npu().expand(points, 3)
    rois = unit_cubes(100).npu()  # Neither the output nor a copy of these features would fit.
    features = torch.zeros(1, 16).npu().expand(points, 16)
    with pytest.raises(ValueError, match=rf"below 2\^31, but got {points} and \[{out_size[0]}, "):
        roiaware_pool3d(rois, pts, features, out_size)
