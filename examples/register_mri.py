"""Registers one MRI volume to another by gradient descent on a smooth displacement field.

The volumes should be roughly aligned and of the same contrast. Without arguments, a sample scan is
registered to a warped copy of itself.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from samples import MRI, identity_grid, load_volume, save_panels, wavy_grid
from torch import Tensor
from tqdm import trange

from torch_ascend_ops import grid_sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("moving", nargs="?", type=Path, default=MRI, help="a NIfTI file")
    parser.add_argument("fixed", nargs="?", type=Path, help="the NIfTI file to align it with")
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--output", type=Path, default=Path("output/register_mri.png"))
    arguments = parser.parse_args()

    moving = load_volume(arguments.moving)
    if arguments.fixed:
        fixed = load_volume(arguments.fixed)
    else:
        fixed = grid_sample(moving, wavy_grid(moving.shape[2:]), align_corners=True)
    identity = identity_grid(fixed.shape[2:])
    control_points = torch.zeros(1, 3, 6, 10, 10, requires_grad=True)
    optimizer = torch.optim.Adam([control_points], lr=0.005)

    def warp(sample: Callable[..., Tensor]) -> Tensor:
        field = F.interpolate(control_points, fixed.shape[2:], mode="trilinear", align_corners=True)
        return sample(moving, identity + field.movedim(1, -1), align_corners=True)

    def timed_gradient(sample: Callable[..., Tensor]) -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        roughness = sum(control_points.diff(dim=dim).square().mean() for dim in (2, 3, 4))
        (F.mse_loss(warp(sample), fixed) + 0.002 * roughness).backward()
        return time.perf_counter() - start

    before = warp(grid_sample).detach()
    ours, theirs = [], []
    for step in trange(max(arguments.steps, 1), desc="registering"):
        if step % 5 == 0:
            theirs.append(timed_gradient(F.grid_sample))
        ours.append(timed_gradient(grid_sample))
        optimizer.step()
    after = warp(grid_sample).detach()

    errors = [F.mse_loss(volume, fixed).item() for volume in (before, after)]
    print(f"Mean squared error: {errors[0]:.5f} before, {errors[1]:.5f} after")
    our_ms, their_ms = (1e3 * statistics.median(times) for times in (ours, theirs))
    print(f"Time per step: {our_ms:.1f} ms, and {their_ms:.1f} ms with F.grid_sample")

    def over_fixed(volume: Tensor) -> Tensor:
        overlay = torch.stack([volume, fixed, volume], -1)[0, 0, fixed.shape[2] // 2]
        return (overlay / overlay.max()).clamp(0, 1).flip(0)

    panels = [("before (grey where they agree)", over_fixed(before)), ("after", over_fixed(after))]
    save_panels(panels, arguments.output)


if __name__ == "__main__":
    main()
