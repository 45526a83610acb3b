"""warp, affine_grid and OpenCV's warps against torch, MONAI and OpenCV."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import Calls, Case, Settings
from torch_ascend_ops import cv

VOLUME = (160, 192, 224)
DEGREES = 7


def _turn(size: Sequence[int]) -> torch.Tensor:
    """A (3, 4) matrix in pixels that turns a volume about its centre, and about all three axes."""
    angle = math.radians(DEGREES) / math.sqrt(3)
    rotation = torch.linalg.matrix_exp(angle * torch.tensor([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]]))
    centre = (torch.tensor(size).flip(0)[:, None] - 1) / 2
    return torch.cat([rotation, centre - rotation @ centre], 1)


def _theta(size: Sequence[int]) -> torch.Tensor:
    """The same turn, as affine_grid takes it."""
    extent = torch.tensor(size).flip(0)
    return F.pad(_turn(size)[:, :3] * extent / extent[:, None], (0, 1))[None]


def _by_matrix(size: Sequence[int]) -> Calls:
    volume, matrix, theta = inputs.frames((1, 1, *size), torch.float32), _turn(size), _theta(size)
    shape = list(volume.shape)
    return Calls(
        lambda: torch_ascend_ops.warp(volume, matrix=matrix),
        lambda: F.grid_sample(volume, F.affine_grid(theta, shape, False), align_corners=False),
        (volume,),
    )


def _by_flow(size: Sequence[int]) -> Calls:
    from monai.networks.blocks.warp import Warp  # here, because it takes seconds

    volume, flow = inputs.frames((1, 1, *size), torch.float32), inputs.smooth_flow(1, size)
    return Calls(
        lambda: torch_ascend_ops.warp(volume, flow, padding_mode="border", indexing="ij"),
        partial(Warp(), volume, flow),
        (volume, flow),
    )


def _affine_grid(size: Sequence[int]) -> Calls:
    arguments = (_theta(size), [1, 1, *size], False)
    return Calls(
        lambda: torch_ascend_ops.affine_grid(*arguments), lambda: F.affine_grid(*arguments), ()
    )


@dataclass(frozen=True)
class Frame:
    """An interleaved image, and how OpenCV is asked to sample it."""

    size: tuple[int, int]
    channels: int = 3
    dtype: torch.dtype = torch.uint8
    interpolation: int = cv2.INTER_LINEAR
    border: int = cv2.BORDER_CONSTANT
    degrees: float = DEGREES

    def _calls(self, name: str, *arguments: Any, maps: Sequence[torch.Tensor] = ()) -> Calls:
        image = inputs.frames((*self.size, self.channels), self.dtype).squeeze(-1)
        ours, peer = (
            partial(getattr(library, name), image.numpy(), *arguments, borderMode=self.border)
            for library in (cv, cv2)
        )
        return Calls(ours, peer, (image, *maps))

    def _matrix(self) -> NDArray[Any]:
        return cv2.getRotationMatrix2D((self.size[1] / 2, self.size[0] / 2), self.degrees, 1)

    def affine(self) -> Calls:
        return self._calls("warpAffine", self._matrix(), self.size[::-1], None, self.interpolation)

    def perspective(self) -> Calls:
        matrix = np.vstack([self._matrix(), [0.1 / self.size[1], -0.1 / self.size[0], 1]])
        return self._calls("warpPerspective", matrix, self.size[::-1], None, self.interpolation)

    def remap(self) -> Calls:
        rows, columns = torch.meshgrid([torch.arange(n) for n in self.size], indexing="ij")
        maps = list(torch.stack([columns, rows]) + inputs.smooth_flow(1, self.size)[0])
        return self._calls("remap", *(m.numpy() for m in maps), self.interpolation, maps=maps)


VARIATIONS: dict[str, dict[str, Any]] = {
    "nearest": {"interpolation": cv2.INTER_NEAREST},
    "cubic": {"interpolation": cv2.INTER_CUBIC},
    "gray": {"channels": 1},
    "RGBA": {"channels": 4},
    "uint16": {"dtype": torch.uint16},
    "float32": {"dtype": torch.float32},
    "gray float32": {"channels": 1, "dtype": torch.float32},
    "45 degrees": {"degrees": 45},
    "90 degrees": {"degrees": 90},
    "45 degrees, replicate": {"degrees": 45, "border": cv2.BORDER_REPLICATE},
    "45 degrees, reflect": {"degrees": 45, "border": cv2.BORDER_REFLECT},
    "45 degrees, wrap": {"degrees": 45, "border": cv2.BORDER_WRAP},
    "1083x1917": {"size": (1083, 1917)},
}


def cases(settings: Settings) -> Iterator[Case]:
    size = (VOLUME[0] * settings.scale, *VOLUME[1:])
    shape = "1x1x" + "x".join(map(str, VOLUME))
    both = "F.affine_grid, F.grid_sample"
    yield Case(f"warp {shape}, by a matrix", both, partial(_by_matrix, size), 15)
    yield Case(
        f"warp {shape}, by a flow", "MONAI's Warp", partial(_by_flow, size), 12, headline=True
    )
    yield Case(
        f"affine_grid {shape}", "F.affine_grid", partial(_affine_grid, size), 5, headline=True
    )

    frame = Frame((1080 * settings.scale, 1920))
    cubic = replace(frame, interpolation=cv2.INTER_CUBIC)
    rgb = "1080p RGB uint8"
    yield Case(f"cv.warpAffine, {rgb}", "cv2.warpAffine", frame.affine, 1.1, headline=True)
    yield Case(f"cv.remap, {rgb}", "cv2.remap", frame.remap, 1.5, headline=True)
    yield Case(f"cv.remap, {rgb}, cubic", "cv2.remap", cubic.remap, 1)
    yield Case(f"cv.warpPerspective, {rgb}", "cv2.warpPerspective", frame.perspective)
    for label, changes in VARIATIONS.items():
        yield Case(f"cv.warpAffine, {label}", "cv2.warpAffine", replace(frame, **changes).affine)
