"""Real data that ships inside the scikit-image and nibabel wheels, so nothing is downloaded."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from skimage import data
from torch import Tensor

MRI = Path(nibabel.__file__).parent / "tests" / "data" / "example4d.nii.gz"


def mri_volume() -> Tensor:
    """A head as (1, 1, D, H, W), from 0 to 1."""
    image: Any = nibabel.load(MRI)
    volume = torch.tensor(image.get_fdata(dtype=np.float32)[..., 0].T).contiguous()
    return (volume / volume.max())[None, None]


def wavy_grid(size: torch.Size) -> Tensor:
    """A smooth deformation of a volume, for `align_corners=True`."""
    axes = torch.meshgrid([torch.linspace(-1, 1, n) for n in size], indexing="ij")
    identity = torch.stack(axes[::-1], -1)[None]
    return identity + 0.07 * torch.sin(4 * identity[..., [1, 0, 0]])


def stereo_photo() -> tuple[NDArray[Any], NDArray[Any]]:
    """A motorcycle (Middlebury stereo data set), and each pixel's depth in metres, or NaN."""
    photo, _, disparity = data.stereo_motorcycle()
    focal_length, baseline, offset = 994.978, 0.193001, 31.086  # its published calibration
    depth = focal_length * baseline / (disparity + offset)
    return photo, np.where(np.isfinite(disparity), depth, np.nan).astype(np.float32)


def point_cloud() -> tuple[Tensor, Tensor, Tensor]:
    """Boxes, points (x right, y ahead, z up) and their colours, from the stereo photo."""
    photo, depth = stereo_photo()
    rows, columns = np.nonzero(np.isfinite(depth))
    ahead = depth[rows, columns]
    focal_length, centre_column, centre_row = 994.978, 311.193, 254.877
    right = (columns - centre_column) * ahead / focal_length
    up = (centre_row - rows) * ahead / focal_length
    points = torch.tensor(np.stack([right, ahead, up], 1), dtype=torch.float32)
    boxes = torch.tensor(
        [
            [0.17, 2.42, -0.5, 1.7, 0.65, 0.95, -0.15],  # the motorcycle
            [0.68, 2.33, -0.5, 0.56, 0.4, 0.58, -0.15],  # its front wheel
            [-0.27, 2.5, -0.45, 0.5, 0.45, 0.55, -0.15],  # its back wheel
        ]
    )
    return boxes, points, torch.tensor(photo[rows, columns]) / 255


def save_panels(panels: list[tuple[str, Any]], path: Path, rows: int = 1) -> None:
    """Writes titled images side by side."""
    columns = len(panels) // rows
    figure = Figure(figsize=(3.2 * columns, 2.9 * rows), layout="constrained")
    for axes, (title, image) in zip(np.ravel(figure.subplots(rows, columns)), panels, strict=True):
        axes.imshow(np.asarray(image), cmap="gray")
        axes.set_title(title, fontsize=11)
        axes.axis("off")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=240 // rows)
    print(f"Wrote {path}")


def scatter_view(points: Tensor, colours: Tensor, pixels: int = 300) -> Tensor:
    """A picture of points, looking along y. `colours` is (P, 3), from 0 to 1."""
    if len(points) == 0:
        return torch.ones(pixels, pixels, 3)
    plane = torch.stack([-points[:, 2], points[:, 0]], 1)
    low, high = plane.amin(0), plane.amax(0)
    at = ((plane - low) / (high - low).max().clamp(min=1e-6) * (pixels - 1)).long()
    picture = np.ones((*(at.amax(0) + 1).tolist(), 3), np.float32)
    far_first = points[:, 1].argsort(descending=True)
    picture[tuple(at[far_first].T.numpy())] = colours[far_first].numpy()
    return torch.from_numpy(picture)


def top_view(points: Tensor, colours: Tensor, boxes: Tensor, pixels: int = 600) -> Tensor:
    """A map of points and their boxes, with x to the right and y up."""
    along, across = (
        boxes[:, 3:5, None] / 2 * torch.tensor([[1, 1, -1, -1], [1, -1, -1, 1]])
    ).unbind(1)
    cos, sin = boxes[:, 6:].cos(), boxes[:, 6:].sin()
    corners = torch.stack([cos * along - sin * across, sin * along + cos * across], 2)
    corners = corners + boxes[:, None, :2]
    # A few far returns must not shrink the scene to a dot.
    most = np.quantile(points[:, :2].numpy(), [0.02, 0.98], 0) if len(points) else np.zeros((0, 2))
    shown = torch.cat([torch.from_numpy(most), corners.flatten(0, 1)])
    picture = np.full((pixels, pixels, 3), 255, np.uint8)
    if len(shown) == 0:
        return torch.from_numpy(picture)
    low, high = shown.amin(0), shown.amax(0)
    scale = torch.tensor([1, -1]) * 0.95 * pixels / (high - low).max().clamp(min=1e-6)

    def on_map(places: Tensor) -> Tensor:
        return (places[..., :2] - (low + high) / 2) * scale + pixels / 2

    at = on_map(points)
    inside = ((at >= 0) & (at < pixels)).all(1).nonzero()[:, 0]
    low_first = inside[points[inside, 2].argsort()]
    picture[tuple(at[low_first].long().flip(1).T.numpy())] = (255 * colours[low_first]).numpy()
    drawing = Image.fromarray(picture)
    for outline in on_map(corners):
        ImageDraw.Draw(drawing).polygon(outline.flatten().tolist(), outline="red")
    return torch.from_numpy(np.array(drawing))


def voxel_view(pooled: Tensor) -> Tensor:
    """A picture of one box's (x, y, z, 3) voxels: the nearest filled one along y."""
    filled = pooled.ne(0).any(-1, keepdim=True)
    nearest = pooled.take_along_dim(filled.byte().argmax(1, keepdim=True), 1)[:, 0]
    return nearest.where(filled.any(1), 1).transpose(0, 1).flip(0)
