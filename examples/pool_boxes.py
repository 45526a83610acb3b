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
from readers.clouds import read_boxes, read_points
from samples import point_cloud, save_panels, scatter_view, top_view, voxel_view

from torch_ascend_ops import RoIAwarePool3d


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "points",
        nargs="?",
        type=Path,
        help=".npy of (..., 3 or more) that starts with x, y, z; .csv with those columns; "
        "KITTI's .bin; nuScenes' .pcd.bin; or any .bin of float32 with --columns "
        "(default: the sample)",
    )
    parser.add_argument(
        "boxes",
        nargs="?",
        type=Path,
        help=".npy of (N, 7) or, with a velocity, (N, 9); or .csv with the columns x, y, z, dx, "
        "dy, dz, yaw (default: the sample's)",
    )
    parser.add_argument(
        "--columns",
        type=int,
        help="how many numbers a .bin file has for each point (default: 4, or 5 for .pcd.bin)",
    )
    parser.add_argument(
        "--origin",
        choices=["bottom", "center"],
        default="bottom",
        help="a box's z is its floor, as in mmcv, or its middle, as in OpenPCDet "
        "(default: %(default)s)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("output/pool_boxes.png"),
        help="the picture (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if arguments.columns is not None and arguments.columns < 3:
        parser.error(f"--columns must be 3 or more, but is {arguments.columns}")

    notes, panels = [], []
    if arguments.boxes:
        points, about_points = read_points(arguments.points, arguments.columns)
        boxes, about_boxes = read_boxes(arguments.boxes)
        notes = about_points + about_boxes
        height_rank = points[:, 2].argsort().argsort() / len(points)
        colours = torch.tensor(colormaps["viridis"](height_rank.numpy())[:, :3]).float()
    elif arguments.points:
        parser.error("give a file of boxes with the file of points")
    else:
        boxes, points, colours = point_cloud()
        panels.append(("from the camera", scatter_view(points, colours)))

    averaged, highest = (
        RoIAwarePool3d(14, 128, mode, origin=arguments.origin)(boxes, points, colours)
        for mode in ("avg", "max")
    )
    filled = averaged.ne(0).any(-1).flatten(1).sum(1)
    print(f"{len(points):,} points fill {filled.sum():,} voxels of {len(boxes)} boxes")
    for note in notes:
        print(note)
    panels.append(("from above", top_view(points, colours, boxes)))
    if len(boxes):
        fullest = int(filled.argmax())
        panels.append((f"box {fullest}, avg", voxel_view(averaged[fullest])))
        panels.append((f"box {fullest}, max", voxel_view(highest[fullest])))
    save_panels(panels, arguments.output)


if __name__ == "__main__":
    main()
