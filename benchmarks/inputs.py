"""Seeded inputs that the CPU and NPU benchmarks share. Everything is a contiguous CPU tensor."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

# Pixels between the control points of a smooth field.
DETAIL_SPACING = 32
SUBJECT_SPACING = 512


def _generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


def frames(shape: Sequence[int], dtype: torch.dtype = torch.uint8, seed: int = 0) -> torch.Tensor:
    """Noise of any shape: 0 to 1 in a float dtype, 0 to 255 in an integer one."""
    if dtype.is_floating_point:
        return torch.rand(tuple(shape), generator=_generator(seed)).to(dtype)
    return torch.randint(256, tuple(shape), dtype=torch.uint8, generator=_generator(seed)).to(dtype)


def _smooth_field(
    batch: int, channels: int, size: Sequence[int], seed: int, spacing: int = DETAIL_SPACING
) -> torch.Tensor:
    """(batch, channels, *size): standard normal control points, linearly interpolated."""
    control_size = [math.ceil(extent / spacing) + 1 for extent in size]
    control = torch.randn(batch, channels, *control_size, generator=_generator(seed))
    mode = "bilinear" if len(size) == 2 else "trilinear"
    return F.interpolate(control, tuple(size), mode=mode, align_corners=True)


def gray_photo(height: int, width: int, seed: int = 0) -> torch.Tensor:
    """(height, width) uint8 with smooth shading and mild noise, so neighbours are often equal."""
    shading = 128 + 50 * _smooth_field(1, 1, (height, width), seed)[0, 0]
    noise = 2 * torch.randn(height, width, generator=_generator(seed + 1))
    return (shading + noise).round().clamp(0, 255).to(torch.uint8)


def matte(
    batch: int, height: int, width: int, dtype: torch.dtype = torch.float32, seed: int = 0
) -> torch.Tensor:
    """(batch, height, width) large shapes, about a quarter of whose pixels are soft edge.

    Values run from 0 to 1, or from 0 to 255 in uint8.
    """
    field = _smooth_field(batch, 1, (height, width), seed, SUBJECT_SPACING)[:, 0]
    alpha = (0.5 + 2 * field).clamp(0, 1)
    if dtype == torch.bool:
        return alpha > 0.5
    return alpha.to(dtype) if dtype.is_floating_point else (255 * alpha).round().to(dtype)


def smooth_flow(
    batch: int, size: Sequence[int], displacement: float = 3.0, seed: int = 0
) -> torch.Tensor:
    """A float32 flow (batch, 2 or 3, *size) in pixels, with the warp of `smooth_grid`."""
    return displacement * _smooth_field(batch, len(size), size, seed)


def smooth_grid(
    batch: int, size: Sequence[int], displacement: float = 3.0, seed: int = 0
) -> torch.Tensor:
    """A float32 grid (batch, *size, 2 or 3) as image registration gives: identity plus a warp.

    `displacement` is the warp's standard deviation at its control points, in pixels along each
    axis. Peaks reach about three times that, so points near the border fall outside the image.
    """
    pixels = torch.meshgrid(*(torch.arange(float(extent)) for extent in size), indexing="ij")
    moved = torch.stack(pixels) + smooth_flow(batch, size, displacement, seed)
    normalized = (2 * moved.movedim(1, -1) + 1) / torch.tensor(size) - 1
    return normalized.flip(-1).contiguous()


def random_grid(batch: int, size: Sequence[int], seed: int = 0) -> torch.Tensor:
    """A float32 grid (batch, *size, 2 or 3), uniform over the image: no two points are related."""
    return 2 * torch.rand(batch, *size, len(size), generator=_generator(seed)) - 1


def attention_grid(batch: int, queries: int, size: Sequence[int], seed: int = 0) -> torch.Tensor:
    """(batch, queries, 4, 2) as in deformable attention: four points near each random centre.

    They lie about two pixels from it, in an image of this `size`.
    """
    centres = random_grid(batch, (queries, 1), seed)
    pixels = 2 * torch.randn(batch, queries, 4, 2, generator=_generator(seed + 1))
    return centres + 2 * pixels / torch.tensor(size).flip(0)


class Sweep(NamedTuple):
    """One turn of a LiDAR, in float32 metres."""

    boxes: torch.Tensor  # (N, 7): x, y, z of the floor, dx, dy, dz, yaw
    points: torch.Tensor  # (P, 3)


def _street_boxes(count: int, rng: np.random.Generator) -> np.ndarray:
    """Cars, from 8 m to 140 m away."""
    distance = 8 + 132 * np.linspace(0, 1, count) ** 1.5
    bearing, yaw = rng.uniform(-np.pi, np.pi, (2, count))
    floor = np.full(count, -0.2)
    size = np.array([1.9, 4.4, 1.75]) * rng.lognormal(0, 0.2, (count, 3))
    return np.column_stack(
        [distance * np.cos(bearing), distance * np.sin(bearing), floor, size, yaw]
    )


def _points_on_boxes(boxes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns fall with the square of the distance, and lie just inside one face of their box."""
    visible_share = rng.lognormal(0, 1, len(boxes))
    weight = visible_share / (boxes[:, 0] ** 2 + boxes[:, 1] ** 2)
    x, y, floor, dx, dy, dz, yaw = boxes[rng.choice(len(boxes), count, p=weight / weight.sum())].T
    unit = rng.uniform(-0.5, 0.5, (3, count))
    unit[rng.integers(3, size=count), np.arange(count)] = rng.uniform(0.35, 0.5, count)
    along, across = unit[0] * dx, unit[1] * dy
    cos, sin = np.cos(yaw), np.sin(yaw)
    height = floor + (unit[2] + 0.5) * dz
    return np.column_stack([x + along * cos - across * sin, y + along * sin + across * cos, height])


def _scenery_points(count: int, rng: np.random.Generator) -> np.ndarray:
    """The road, and walls and trees on it; half of the points are within 19 m."""
    distance = 3 + rng.lognormal(np.log(16), 0.85, count)
    bearing = rng.uniform(-np.pi, np.pi, count)
    above_road = rng.exponential(2, count) * (rng.random(count) < 0.3)
    height = rng.normal(-0.35, 0.05, count) + above_road
    return np.column_stack([distance * np.cos(bearing), distance * np.sin(bearing), height])


def synthetic_sweep(points: int = 167_000, boxes: int = 113, seed: int = 0) -> Sweep:
    """A sweep as uneven as a real one: a few near boxes hold thousands of points, most a few dozen.

    About 29% of the points are in a box, and they come in the order a spinning sensor takes them.
    """
    rng = np.random.default_rng(seed)
    street = _street_boxes(boxes, rng)
    in_boxes = round(0.27 * points)  # scenery that falls into a box adds the rest
    cloud = np.concatenate(
        [_points_on_boxes(street, in_boxes, rng), _scenery_points(points - in_boxes, rng)]
    )
    cloud = cloud[np.argsort(np.arctan2(cloud[:, 1], cloud[:, 0]))]
    return Sweep(torch.from_numpy(rng.permutation(street)).float(), torch.from_numpy(cloud).float())


def load_sweep(path: Path | None = None) -> Sweep:
    """The sweep in an .npz file, or the synthetic one if there is no path.

    The file holds `points` (P, 3 or more; x, y, z first) and `boxes_bottom` (N, 7).
    """
    if path is None:
        return synthetic_sweep()
    with np.load(path) as arrays:
        boxes, points = arrays["boxes_bottom"], arrays["points"][:, :3]
    return Sweep(torch.from_numpy(boxes).float(), torch.from_numpy(points).float().contiguous())
