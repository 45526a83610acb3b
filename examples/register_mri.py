"""Registers one MRI volume to another by gradient descent on a smooth displacement field.

The volumes should be of the same contrast, and their affines should roughly align them. Of a time
series, the first volume is taken. Without arguments, a sample scan is registered to a warped copy
of itself. Beside the picture, the registered volume is saved as NIfTI, on the fixed scan's grid.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import torch
import torch.nn.functional as F
from nibabel.orientations import apply_orientation, io_orientation, ornt_transform
from readers import reading
from readers.scans import in_millimetres, on_grid_of, read_scan
from samples import MRI, save_panels, wavy_grid
from torch import Tensor
from tqdm import trange

from torch_ascend_ops import grid_sample, warp

# The share of the darkest and of the brightest voxels that do not set the scale.
OUTLIERS = 0.01


def voxels_of(scan: Any) -> Tensor:
    """(1, 1, D, H, W), so that the affine's i, j and k are warp's x, y and z."""
    return torch.tensor(np.asarray(scan.dataobj).T.copy())[None, None]


def black_and_white(values: Tensor, path: Path) -> tuple[float, float]:
    """White is taken from the foreground, so that the amount of background does not matter."""
    black = np.quantile(values.numpy(), OUTLIERS, method="higher")
    foreground = values[values > black].numpy()
    with reading(path):
        if len(foreground) == 0:
            raise ValueError("it is blank where the scans overlap")
    return float(black), float(np.quantile(foreground, 1 - OUTLIERS, method="lower"))


def scaled(volume: Tensor, black: float, white: float) -> Tensor:
    return ((volume - black) / (white - black)).nan_to_num(0).clamp(0, 1)


def warp_by_torch(moving: Tensor, matrix: Tensor, size: torch.Size) -> Callable[[Tensor], Tensor]:
    """What `warp(moving, flow, matrix)` computes, through a grid for `F.grid_sample`."""
    own = torch.stack(torch.meshgrid([torch.arange(n) for n in size], indexing="ij")[::-1], -1)
    positions = (own.double() @ matrix[:, :3].T + matrix[:, 3]).float()
    per_voxel = 2 / torch.tensor(moving.shape[:1:-1])
    still = (positions + 0.5) * per_voxel - 1
    return lambda flow: F.grid_sample(
        moving, still + flow.movedim(1, -1) * per_voxel, align_corners=False
    )


def register(moving: Tensor, fixed: Tensor, matrix: Tensor, steps: int) -> tuple[Tensor, str]:
    """The flow that, after `matrix`, takes `moving` to `fixed`; and how long a step took."""
    size = fixed.shape[2:]
    # The control points move along the fixed scan's axes, in halves of its extent. So it does not
    # matter how the moving scan is stored.
    control_points = torch.zeros(1, 3, 6, 10, 10, requires_grad=True)
    to_moving_voxels = (matrix[:, :3] * (torch.tensor(size[::-1]) - 1) / 2).float()
    optimizer = torch.optim.Adam([control_points], lr=0.005)

    def flow() -> Tensor:
        coarse = torch.einsum("ab,nbdhw->nadhw", to_moving_voxels, control_points).contiguous()
        return F.interpolate(coarse, size, mode="trilinear", align_corners=True)

    def timed_gradient(move: Callable[[Tensor], Tensor]) -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        roughness = sum(control_points.diff(dim=dim).square().mean() for dim in (2, 3, 4))
        (F.mse_loss(move(flow()), fixed) + 0.002 * roughness).backward()
        return time.perf_counter() - start

    by_torch = warp_by_torch(moving, matrix, size)
    ours, theirs = [], []
    for step in trange(max(steps, 1), desc="registering"):
        if step % 5 == 0:
            theirs.append(timed_gradient(by_torch))
        ours.append(timed_gradient(lambda flow: warp(moving, flow, matrix)))
        optimizer.step()
    our_ms, their_ms = (1e3 * statistics.median(times) for times in (ours, theirs))
    return flow().detach(), f"{our_ms:.1f} ms, and {their_ms:.1f} ms with F.grid_sample"


def save_scan(volume: Tensor, affine: Any, like: Any, path: Path) -> None:
    """Saves a volume whose axes `affine` describes, on the grid of `like`."""
    back = ornt_transform(io_orientation(affine), io_orientation(like.affine))
    voxels = apply_orientation(volume[0, 0].numpy().T, back)
    nibabel.save(on_grid_of(like, voxels), path)
    print(f"Wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "moving", nargs="?", type=Path, default=MRI, help="a NIfTI file (default: the sample)"
    )
    parser.add_argument(
        "fixed",
        nargs="?",
        type=Path,
        help="the NIfTI file to align it with (default: a warped copy of it)",
    )
    parser.add_argument(
        "--steps", type=int, default=80, help="of gradient descent (default: %(default)s)"
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("output/register_mri.png"),
        help="the picture; the volume goes beside it, as .nii.gz (default: %(default)s)",
    )
    arguments = parser.parse_args()

    paths = arguments.moving, arguments.fixed or arguments.moving
    as_stored = [read_scan(path) for path in paths]
    moving_scan, fixed_scan = (nibabel.as_closest_canonical(in_millimetres(x)) for x in as_stored)
    original, fixed = voxels_of(moving_scan), voxels_of(fixed_scan)
    size = fixed.shape[2:]
    matrix = torch.from_numpy(np.linalg.solve(moving_scan.affine, fixed_scan.affine)[:3])

    # Each scan is scaled by the voxels that both have, so padding and masks change nothing.
    seen = warp(original, matrix=matrix, size=size, mode="nearest", fill=torch.nan)
    shared = seen.isfinite() & fixed.isfinite()
    if not shared.any():
        sys.exit(f"Cannot use {paths[0]}: by the affines, no finite voxel of it lies in {paths[1]}")
    black, white = black_and_white(seen[shared], paths[0])
    moving = scaled(original, black, white)
    fixed = scaled(fixed, *black_and_white(fixed[shared], paths[1]))
    if not arguments.fixed:
        fixed = grid_sample(fixed, wavy_grid(size), align_corners=True)

    flow, step_times = register(moving, fixed, matrix, arguments.steps)
    before, after = warp(moving, matrix=matrix, size=size), warp(moving, flow, matrix)
    errors = [F.mse_loss(volume, fixed).item() for volume in (before, after)]
    print(f"Mean squared error: {errors[0]:.5f} before, {errors[1]:.5f} after")
    print(f"Time per step: {step_times}")

    def over_fixed(volume: Tensor) -> Tensor:
        return torch.stack([volume, fixed, volume], -1)[0, 0, size[0] // 2].clamp(0, 1).flip(0)

    panels = [("before (grey where they agree)", over_fixed(before)), ("after", over_fixed(after))]
    save_panels(panels, arguments.output)
    registered = warp(original.nan_to_num(black, white, black), flow, matrix, fill=black)
    save_scan(registered, fixed_scan.affine, as_stored[1], arguments.output.with_suffix(".nii.gz"))


if __name__ == "__main__":
    main()
