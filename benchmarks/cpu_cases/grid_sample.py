"""grid_sample against torch and OpenCV."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cv2
import torch
import torch.nn.functional as F

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import TINY, Calls, Case, Settings


@dataclass(frozen=True)
class Warp:
    """An input, and a grid of the same size."""

    shape: tuple[int, ...]
    dtype: torch.dtype = torch.float32
    mode: str = "bilinear"
    padding_mode: str = "zeros"
    random_grid: bool = False
    channels_last: bool = False

    def tensors(self) -> tuple[torch.Tensor, torch.Tensor]:
        batch, _, *size = self.shape
        image = inputs.frames(self.shape, self.dtype)
        if self.channels_last:
            image = image.movedim(1, -1).contiguous().movedim(-1, 1)
        grid = (inputs.random_grid if self.random_grid else inputs.smooth_grid)(batch, size)
        return image, grid.to(self.dtype)

    def against_torch(self) -> Calls:
        image, grid = self.tensors()
        arguments = (image, grid, self.mode, self.padding_mode, False)
        return Calls(
            lambda: torch_ascend_ops.grid_sample(*arguments),
            lambda: F.grid_sample(*arguments),
            (image, grid),
        )

    def against_our_bilinear(self) -> Calls:
        image, grid = self.tensors()
        return Calls(
            lambda: torch_ascend_ops.grid_sample(image, grid, self.mode, align_corners=False),
            lambda: torch_ascend_ops.grid_sample(image, grid, align_corners=False),
            (image, grid),
        )

    def against_opencv(self) -> Calls:
        """OpenCV gets its own layout, and its map in pixels, ready made."""
        image, grid = self.tensors()
        interleaved = image[0].movedim(0, -1).contiguous().numpy()
        positions = (((grid[0] + 1) * torch.tensor(self.shape[:1:-1]) - 1) / 2).numpy()
        map_x, map_y = positions[..., 0].copy(), positions[..., 1].copy()
        return Calls(
            lambda: torch_ascend_ops.grid_sample(image, grid, align_corners=False),
            lambda: cv2.remap(interleaved, map_x, map_y, cv2.INTER_LINEAR),
            (image, grid),
        )


VOLUME = (1, 1, 160, 192, 224)
FEATURE_VOLUME = (2, 32, 16, 64, 64)
FRAME = (1, 3, 1080, 1920)
FEATURE_MAP = (8, 64, 128, 128)
TARGETS = {VOLUME: 8, FEATURE_VOLUME: 3, FRAME: 3, FEATURE_MAP: 1.2}
VOLUME_TARGET_ON_ONE_THREAD = 4
# In half, torch takes seconds for each call on the whole volume.
THIN_VOLUME = (1, 1, 16, 192, 224)

VARIATIONS: dict[str, dict[str, Any]] = {
    "nearest": {"mode": "nearest"},
    "border": {"padding_mode": "border"},
    "reflection": {"padding_mode": "reflection"},
    "random grid": {"random_grid": True},
    "half": {"dtype": torch.float16},
    "bfloat16": {"dtype": torch.bfloat16},
    "channels_last": {"channels_last": True},
}
OTHER_SHAPES = [(1, 1, 1080, 1920), (1, 4, 1080, 1920), (1, 3, 1083, 1917), (1, 4, 61, 97, 113)]
TINY_SHAPES = [(1, 1, 4, 4), (1, 1, 4, 4, 4)]


def _name(shape: tuple[int, ...], *details: str) -> str:
    return ", ".join([f"grid_sample {'x'.join(map(str, shape))}", *details])


def cases(settings: Settings) -> Iterator[Case]:
    def scaled(shape: tuple[int, ...]) -> Warp:
        return Warp((*shape[:2], shape[2] * settings.scale, *shape[3:]))

    peer = "F.grid_sample"
    for shape, target in TARGETS.items():
        headline = shape != FEATURE_VOLUME
        yield Case(_name(shape), peer, scaled(shape).against_torch, target, headline)
    yield Case(
        _name(VOLUME, "one thread"),
        peer,
        scaled(VOLUME).against_torch,
        VOLUME_TARGET_ON_ONE_THREAD,
        threads=1,
    )
    yield Case(_name(FRAME, "OpenCV"), "cv2.remap", scaled(FRAME).against_opencv, 1)
    for shape in TARGETS:
        for label, changes in VARIATIONS.items():
            # With one channel, channels_last is the contiguous layout.
            if label != "channels_last" or shape[1] > 1:
                timed = THIN_VOLUME if (shape, label) == (VOLUME, "half") else shape
                warp = replace(scaled(timed), **changes)
                yield Case(_name(timed, label), peer, warp.against_torch)
    bicubic, tricubic = (replace(scaled(shape), mode="bicubic") for shape in (FRAME, VOLUME))
    yield Case(_name(FRAME, "bicubic"), peer, bicubic.against_torch, 6)
    yield Case(_name(VOLUME, "tricubic"), "our trilinear", tricubic.against_our_bilinear, 1 / 8)
    yield Case(
        _name(FEATURE_MAP, "bicubic"),
        peer,
        replace(scaled(FEATURE_MAP), mode="bicubic").against_torch,
    )
    for other in OTHER_SHAPES:
        yield Case(_name(other), peer, scaled(other).against_torch)
    for tiny in TINY_SHAPES:
        yield Case(_name(tiny, "tiny"), peer, Warp(tiny).against_torch, TINY)
