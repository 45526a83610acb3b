"""Runs the five ops on real data, on the CPU and on the NPU if there is one, and draws them.

`make demo` starts it on the simulated NPU.
"""

from __future__ import annotations

import argparse
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import samples
import torch
import torch.nn.functional as F
from clean_page import even_out_lighting
from skimage import data
from torch import Tensor

import torch_ascend_ops as ops
from torch_ascend_ops import cv


class Scene(NamedTuple):
    name: str
    op: Callable[..., Any]
    inputs: tuple[Tensor, ...]
    peer_name: str
    peer: Callable[[], Any]
    before: Any
    view: Callable[[Tensor], Any] = lambda result: result


def scenes() -> Iterator[Scene]:
    volume = samples.mri_volume()
    grid = samples.wavy_grid(volume.shape[2:])

    def middle_slice(volume: Tensor) -> Tensor:
        return volume[0, 0, volume.shape[2] // 2].flip(0)

    yield Scene(
        "grid_sample",
        lambda *tensors: ops.grid_sample(*tensors, align_corners=True),  # type: ignore[misc]
        (volume, grid),
        "F.grid_sample",
        lambda: F.grid_sample(volume, grid, align_corners=True),
        middle_slice(volume),
        middle_slice,
    )

    page = even_out_lighting(torch.tensor(data.page())).numpy()
    yield Scene(
        "threshold (Otsu)",
        lambda image: cv.threshold(image, 0, 255, cv.THRESH_OTSU)[1],
        (torch.tensor(page),),
        "cv2.threshold",
        lambda: cv2.threshold(page, 0, 255, cv2.THRESH_OTSU)[1],
        page,
    )

    cat = data.chelsea()
    yield Scene(
        "rotate",
        lambda image: cv.rotate(image, cv.ROTATE_90_CLOCKWISE),
        (torch.tensor(cat),),
        "cv2.rotate",
        lambda: cv2.rotate(cat, cv2.ROTATE_90_CLOCKWISE),
        cat,
    )

    photo, depth = samples.stereo_photo()
    near = cv2.medianBlur((depth < 2.9).astype(np.uint8), 9)
    matte: Any = cv2.GaussianBlur(near.astype(np.float32), (0, 0), 1.5)
    backdrop, rest = cv2.resize(data.rocket(), matte.shape[::-1]), 1 - matte
    yield Scene(
        "background_replace",
        ops.background_replace,
        (torch.tensor(backdrop), torch.tensor(photo), torch.tensor(matte)),
        "cv2.blendLinear",
        lambda: cv2.blendLinear(photo, backdrop, matte, rest),
        photo,
    )

    boxes, points, colours = samples.point_cloud()
    voxels = (48, 14, 30)
    yield Scene(
        "roiaware_pool3d",
        ops.RoIAwarePool3d(voxels, mode="avg"),
        (boxes, points, colours),
        "the reference",
        lambda: ops.reference.roiaware_pool3d(boxes, points, colours, voxels, mode="avg"),
        samples.scatter_view(points, colours),
        lambda pooled: samples.voxel_view(pooled[0]),
    )


def best_milliseconds(function: Callable[[], Any]) -> float:
    return 1e3 * min(timeit.repeat(function, number=1, repeat=20))


def report(scene: Scene, devices: list[str]) -> Tensor:
    """Prints the scene's row, and returns its result on the last device."""
    expected = torch.as_tensor(scene.peer()).double()
    results = [scene.op(*(x.to(device) for x in scene.inputs)).cpu() for device in devices]
    differences = "".join(f"{(result - expected).abs().max():>10.2g}" for result in results)
    ours, peer = best_milliseconds(lambda: scene.op(*scene.inputs)), best_milliseconds(scene.peer)
    print(f"{scene.name:20}{differences}{ours:>10.3f}{peer:>10.3f}  {scene.peer_name}", flush=True)
    result: Tensor = results[-1]
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("output/demo.png"),
        help="the picture (default: %(default)s)",
    )
    output = parser.parse_args().output

    devices = ["cpu", "npu"] if hasattr(torch, "npu") and torch.npu.is_available() else ["cpu"]
    cv2.setNumThreads(torch.get_num_threads())
    print(f"{'largest difference':>{20 + 10 * len(devices)}}{'CPU time, ms':>20}")
    print(f"{'op':20}{''.join(f'{device:>10}' for device in devices)}{'ours':>10}{'peer':>10}")
    before, after = [], []
    for scene in scenes():
        before.append(("before", scene.before))
        after.append((scene.name, scene.view(report(scene, devices))))
    samples.save_panels(before + after, output, rows=2)


if __name__ == "__main__":
    main()
