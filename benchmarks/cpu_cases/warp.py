"""warp, affine_grid and OpenCV's warps against torch, MONAI and OpenCV."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import Calls, Case, Group, Settings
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
    zoom: float = 1
    shift: tuple[int, int] = (0, 0)

    def _calls(self, name: str, *arguments: Any, maps: Sequence[torch.Tensor] = ()) -> Calls:
        image = inputs.frames((*self.size, self.channels), self.dtype).squeeze(-1)
        ours, peer = (
            partial(getattr(library, name), image.numpy(), *arguments, borderMode=self.border)
            for library in (cv, cv2)
        )
        return Calls(ours, peer, (image, *maps))

    def _matrix(self) -> NDArray[Any]:
        centre = self.size[1] / 2, self.size[0] / 2
        matrix: NDArray[Any] = cv2.getRotationMatrix2D(centre, self.degrees, self.zoom)
        matrix[:, 2] += self.shift
        return matrix

    def affine(self) -> Calls:
        return self._calls("warpAffine", self._matrix(), self.size[::-1], None, self.interpolation)

    def perspective(self) -> Calls:
        matrix = np.vstack([self._matrix(), [0.1 / self.size[1], -0.1 / self.size[0], 1]])
        return self._calls("warpPerspective", matrix, self.size[::-1], None, self.interpolation)

    def remap(self, fixed_point: bool = False) -> Calls:
        rows, columns = torch.meshgrid([torch.arange(n) for n in self.size], indexing="ij")
        maps = list(torch.stack([columns, rows]) + inputs.smooth_flow(1, self.size)[0])
        if fixed_point:
            x, y = (m.numpy() for m in maps)
            maps = [torch.from_numpy(m) for m in cv2.convertMaps(x, y, cv2.CV_16SC2)]
        return self._calls("remap", *(m.numpy() for m in maps), self.interpolation, maps=maps)


VARIATIONS: dict[str, dict[str, Any]] = {
    "cubic": {"interpolation": cv2.INTER_CUBIC},
    "Lanczos": {"interpolation": cv2.INTER_LANCZOS4},
    "gray Lanczos": {"channels": 1, "interpolation": cv2.INTER_LANCZOS4},
    "RGBA": {"channels": 4},
    "uint16": {"dtype": torch.uint16},
    "float32": {"dtype": torch.float32},
    "gray float32": {"channels": 1, "dtype": torch.float32},
    "upright": {"degrees": 0, "zoom": 1.3},
    "gray upright": {"channels": 1, "degrees": 0, "zoom": 1.3},
    "shift": {"degrees": 0, "shift": (190, -83)},
    "float32 shift": {"dtype": torch.float32, "degrees": 0, "shift": (190, -83)},
    "90 degrees": {"degrees": 90},
    "45 degrees, replicate": {"degrees": 45, "border": cv2.BORDER_REPLICATE},
    "45 degrees, reflect": {"degrees": 45, "border": cv2.BORDER_REFLECT},
    "45 degrees, wrap": {"degrees": 45, "border": cv2.BORDER_WRAP},
    "45 degrees, transparent": {"degrees": 45, "border": cv2.BORDER_TRANSPARENT},
    "1083x1917": {"size": (1083, 1917)},
}

PIPELINE_SIZES = {"224": (224, 224), "640": (640, 640), "1080p": (1080, 1920)}
STEEP_DEGREES = 55
PIPELINES = Group("warps of augmentation pipelines", 1.4)


def _pipeline_cases(scale: int) -> Iterator[Case]:
    """Images and masks, as data loaders warp them."""
    for (label, (height, width)), degrees, channels, is_linear, threads in product(
        PIPELINE_SIZES.items(), (DEGREES, STEEP_DEGREES), (3, 1), (True, False), (1, 2)
    ):
        interpolation = cv2.INTER_LINEAR if is_linear else cv2.INTER_NEAREST
        frame = Frame(
            (height * scale, width), channels, torch.uint8, interpolation, degrees=degrees
        )
        call = (
            f"{label} {'RGB' if channels == 3 else 'gray'} {'linear' if is_linear else 'nearest'}, "
            f"{degrees} degrees, {'1 thread' if threads == 1 else '2 threads'}"
        )
        for function, prepare, of_linear_rgb in (
            ("warpAffine", frame.affine, 1.7 if degrees == DEGREES else 1.5),
            ("warpPerspective", frame.perspective, 1.5),
        ):
            target = of_linear_rgb if is_linear and channels == 3 else 0.9
            name, peer = f"cv.{function}, pipeline: {call}", f"cv2.{function}"
            yield Case(name, peer, prepare, target, threads=threads, group=PIPELINES)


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
    yield Case(f"cv.warpAffine, {rgb}", "cv2.warpAffine", frame.affine, 1.7, headline=True)
    yield Case(f"cv.remap, {rgb}", "cv2.remap", frame.remap, 1.5, headline=True)
    yield Case(f"cv.remap, {rgb}, cubic", "cv2.remap", cubic.remap, 1)
    yield Case(f"cv.remap, {rgb}, fixed point", "cv2.remap", partial(frame.remap, fixed_point=True))
    yield from _pipeline_cases(settings.scale)
    for label, changes in VARIATIONS.items():
        yield Case(f"cv.warpAffine, {label}", "cv2.warpAffine", replace(frame, **changes).affine)
