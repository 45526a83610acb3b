import random

import pytest
import torch

from tests.contract.scenes import box_coordinates, random_scene, scene_near_faces
from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    awkward_size,
    name,
    restrided,
    run,
)
from torch_ascend_ops import points_in_boxes, roiaware_pool3d

BOX = [0.0, 0, 0, 4, 2, 2, 0]


def inside_in_float64(points, boxes, origin="bottom"):
    unit = box_coordinates(boxes, points, origin)
    return ((unit > 0) & (unit < 1)).all(-1).T


def check(device, points, boxes, inside, origin="bottom"):
    every = run(device, points_in_boxes, points, boxes, origin=origin, every_box=True)
    assert_equal(every, inside)
    rows = inside.flatten(0, -2).tolist()
    expected = torch.tensor(
        [row.index(True) if any(row) else -1 for row in rows], dtype=torch.int32
    )
    first = run(device, points_in_boxes, points, boxes, origin=origin)
    assert_equal(first, expected.view(points.shape[:-1]))
    assert first.is_contiguous() and every.is_contiguous()


@pytest.mark.parametrize("seed", range(16))
def test_any_size_batch_and_layout(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    origin, batch = rng.choice(["bottom", "center"]), rng.choice([None, 1, 3])
    sizes = awkward_size(rng, 70), awkward_size(rng, 2500)
    scenes = [random_scene(*sizes, (1, 1, 1), origin) for _ in range(batch or 1)]
    rows = [(points, boxes, inside_in_float64(points, boxes, origin)) for boxes, points in scenes]
    points, boxes, inside = map(torch.stack, zip(*rows, strict=True)) if batch else rows[0]
    check(device, restrided(points, rng), restrided(boxes, rng), inside, origin)


@pytest.mark.parametrize(("batch", "boxes", "points"), [(1, 1100, 40), (1, 2, 30_000), (70, 3, 9)])
def test_no_size_has_a_limit(device, batch, boxes, points):
    scenes = [random_scene(boxes, points, (1, 1, 1))[::-1] for _ in range(batch)]
    inside = torch.stack([inside_in_float64(*scene) for scene in scenes])
    check(device, *map(torch.stack, zip(*scenes, strict=True)), inside)


@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_z_faces_count_and_x_and_y_faces_do_not(device, dtype):
    points = [[2, 0, 1], [-2, 0, 1], [0, 1, 1], [0, -1, 1], [0, 0, 0], [0, 0, 2], [0, 0, -1]]
    tensors = torch.tensor(points, dtype=dtype), torch.tensor([BOX], dtype=dtype)
    assert run(device, points_in_boxes, *tensors).tolist() == [-1] * 4 + [0, 0, -1]
    assert run(device, points_in_boxes, *tensors, origin="center").tolist() == [-1] * 4 + [0, -1, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)
def test_points_on_faces_fall_as_in_pooling(device, dtype):
    boxes, points = scene_near_faces(12, 100, (1, 1, 1), dtype)
    members = roiaware_pool3d(boxes, points, points, 1, len(points) + 1, return_indices=True)[2]
    inside = torch.zeros(len(points), len(boxes), dtype=torch.bool)
    for box, (count, *listed) in enumerate(members.flatten(1).tolist()):
        inside[listed[:count], box] = True
    check(device, points, boxes, inside)


def test_non_finite_points_and_improper_boxes(device):
    changes = [(i, bad) for i in range(7) for bad in (NAN, INF, -INF)]
    changes += [(i, bad) for i in (3, 4, 5) for bad in (0, -1)]
    boxes = [[bad if i == field else x for i, x in enumerate(BOX)] for field, bad in changes]
    points = [[bad if i == field else 0.5 for i in range(3)] for field, bad in changes[:9]]
    boxes, points = torch.tensor([*boxes, BOX]), torch.tensor([*points, [0, 0, 0], [0, 0, 1]])
    inside = torch.zeros(len(points), len(boxes), dtype=torch.bool)
    inside[-2:, -1] = True
    check(device, points, boxes, inside)


def test_map_coordinates_in_float64_are_not_narrowed(device):
    boxes = torch.tensor([[0, 5_400_000, 0, 1, 0.5, 1, 0]])
    points = torch.tensor([[0, 5_400_000.2, 0], [0, 5_400_000.2501, 0]], dtype=torch.float64)
    assert run(device, points_in_boxes, points, boxes).tolist() == [0, -1]
    points[:, 1] -= 0.01  # float32 would round both to the centre, and then hold them
    boxes[0, 4] = 0.4
    assert run(device, points_in_boxes, points, boxes).tolist() == [0, -1]


@pytest.mark.parametrize("batch", [(), (2,), (0,)])
@pytest.mark.parametrize(("boxes", "points"), [(0, 5), (3, 0), (0, 0)])
def test_empty(device, batch, boxes, points):
    inside = torch.zeros(*batch, points, boxes, dtype=torch.bool)
    check(device, torch.rand(*batch, points, 3), torch.rand(*batch, boxes, 7), inside)


@pytest.mark.parametrize(
    ("points", "boxes", "options", "message"),
    [
        (torch.ones(5, 4), torch.ones(2, 7), {}, r"points must have shape \(P, 3\).*\[5, 4\]"),
        (torch.ones(5, 3), torch.ones(2, 9), {}, r"boxes must have shape \(N, 7\).*\[2, 9\]"),
        (torch.ones(1, 5, 3), torch.ones(2, 7), {}, r"boxes must have shape \(B, N, 7\)"),
        (torch.ones(1, 5, 3), torch.ones(2, 2, 7), {}, r"boxes must have the batch size .* \(1\)"),
        (torch.ones(5, 3).short(), torch.ones(2, 7), {}, "points must be float32.* got int16"),
        (torch.ones(5, 3), torch.ones(2, 7), {"origin": "top"}, "origin must be .* got 'top'"),
    ],
)
def test_bad_arguments(device, points, boxes, options, message):
    with pytest.raises((RuntimeError, ValueError), match=f"points_in_boxes: {message}"):
        run(device, points_in_boxes, points, boxes, **options)
