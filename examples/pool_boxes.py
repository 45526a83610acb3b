"""Pools a point cloud into boxes of 14 x 14 x 14 voxels, as Part-A2's second stage does.

Part-A2 averages each point's predicted place in its object, and takes the maximum of its learned
features. Here a point's colour, or its height, stands in for both. Without arguments, it takes a
sample cloud from a stereo camera.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
from matplotlib import colormaps
from readers import read_boxes, read_points
from samples import point_cloud, save_panels, scatter_view, voxel_view

from torch_ascend_ops import RoIAwarePool3d


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "points",
        nargs="?",
        type=Path,
        help=".npy of (..., 3 or more) that starts with x, y, z; .csv with those columns; "
        "KITTI's .bin; or nuScenes' .pcd.bin",
    )
    parser.add_argument(
        "boxes",
        nargs="?",
        type=Path,
        help=".npy of (N, 7), or .csv with the columns x, y, z, dx, dy, dz, yaw",
    )
    parser.add_argument("--origin", choices=["bottom", "center"], default="bottom")
    parser.add_argument("--output", type=Path, default=Path("output/pool_boxes.png"))
    arguments = parser.parse_args()

    if arguments.boxes:
        points, boxes = read_points(arguments.points), read_boxes(arguments.boxes)
        height_rank = points[:, 2].argsort().argsort() / len(points)
        colours = torch.tensor(colormaps["viridis"](height_rank.numpy())[:, :3]).float()
    elif arguments.points:
        parser.error("give a file of boxes with the file of points")
    else:
        boxes, points, colours = point_cloud()

    averaged, highest = (
        RoIAwarePool3d(14, 128, mode, origin=arguments.origin)(boxes, points, colours)
        for mode in ("avg", "max")
    )
    filled = averaged.ne(0).any(-1).flatten(1).sum(1)
    print(f"{len(points):,} points fill {filled.sum():,} voxels of {len(boxes)} boxes")
    panels = [("points", scatter_view(points, colours))]
    if len(boxes):
        fullest = int(filled.argmax())
        panels.append((f"box {fullest}, avg", voxel_view(averaged[fullest])))
        panels.append((f"box {fullest}, max", voxel_view(highest[fullest])))
    save_panels(panels, arguments.output)


if __name__ == "__main__":
    main()
