"""How real programs call grid_sample, for the CPU and NPU benchmarks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks import inputs

Shape = tuple[int, ...]


@dataclass(frozen=True)
class SamplingCall:
    """One call of grid_sample. `grid` makes the grid from the input's shape."""

    name: str
    shape: Shape
    grid: Callable[[Shape], Tensor]
    gradients: tuple[str, ...] = ()  # what a step asks for: "input", "grid" or both
    mode: str = "bilinear"
    padding_mode: str = "zeros"
    align_corners: bool = False
    dtype: torch.dtype = torch.float32
    view: Callable[[Tensor], Tensor] = lambda image: image
    eikonal: bool = False  # the loss holds the samples' gradient, so it takes second derivatives

    def tensors(self) -> tuple[Tensor, Tensor]:
        """The input and the grid, on the CPU."""
        image = self.view(inputs.frames(self.shape, self.dtype))
        return image, self.grid(self.shape).to(self.dtype)


def smooth(shape: Shape) -> Tensor:
    return inputs.smooth_grid(shape[0], shape[2:])


def scattered(*size: int) -> Callable[[Shape], Tensor]:
    """Uniformly random points, by default as many as there are pixels."""
    return lambda shape: inputs.random_grid(shape[0], size or shape[2:])


def _turned(shape: Shape) -> Tensor:
    """Each image is turned by up to 30 degrees in its last two dims, zoomed and shifted."""
    rank = len(shape) - 2
    angle, zoom, shift = (2 * inputs.frames((3, shape[0]), torch.float32) - 1).unbind()
    cos, sin = (angle * math.pi / 6).cos(), (angle * math.pi / 6).sin()
    theta = torch.eye(rank, rank + 1).repeat(shape[0], 1, 1)
    theta[:, :2, :2] = torch.stack([cos, -sin, sin, cos], -1).view(-1, 2, 2)
    theta *= 1 + zoom.view(-1, 1, 1) / 10
    theta[:, :, -1] = shift.view(-1, 1) / 10
    return F.affine_grid(theta, list(shape), align_corners=False)


def _one_turn_for_all(shape: Shape) -> Tensor:
    return _turned((1, *shape[1:])).expand(shape[0], -1, -1, -1)


def _windows(rows: int) -> Callable[[Shape], Tensor]:
    """`rows` x 9 points a pixel apart, around some point of each image. As in RAFT, y runs last."""

    def grid(shape: Shape) -> Tensor:
        steps = torch.arange(9.0) - 4
        offsets = torch.meshgrid(steps, steps if rows > 1 else torch.zeros(1), indexing="ij")
        window = torch.stack(offsets, -1).view(rows, 9, 2)
        last = (torch.tensor(shape[:1:-1]) - 1).clamp(min=1)
        return inputs.random_grid(shape[0], (1, 1)) + 2 * window / last

    return grid


def _heads_side_by_side(image: Tensor) -> Tensor:
    """The same values as a view of (H, W, heads, channels), as attention layers hold them."""
    return image.permute(2, 3, 0, 1).contiguous().permute(2, 3, 0, 1)


def _planar_flow(shape: Shape) -> Tensor:
    return smooth(shape).movedim(-1, 1).contiguous().movedim(1, -1)


def _along_a_line(shape: Shape) -> Tensor:
    return inputs.random_grid(shape[0], (100_000, 1)) * torch.tensor([0.0, 1.0])


def _colours_of_a_photo(shape: Shape) -> Tensor:
    photo = torch.stack([inputs.gray_photo(540, 960, seed) for seed in (0, 2, 4)], -1)
    return (photo / 127.5 - 1).repeat(shape[0], 1, 1, 1, 1)


INPUT, GRID, BOTH = ("input",), ("grid",), ("input", "grid")
_aligned = partial(SamplingCall, align_corners=True)
_LIVE_PORTRAIT = SamplingCall("LivePortrait", (22, 4, 16, 64, 64), smooth, BOTH)
_DISTANCE_FIELD = _aligned("distance field", (1, 1, 128, 128, 128), scattered(1, 1, 300_000), BOTH)
CALLS = [
    SamplingCall("spatial transformer", (64, 1, 28, 28), _turned, GRID),
    SamplingCall("torchvision's rotate", (32, 3, 224, 224), _one_turn_for_all),
    SamplingCall("label maps, nearest", (32, 1, 224, 224), _turned, mode="nearest"),
    _aligned("RAFT, finest level", (7040, 1, 55, 128), _windows(9), INPUT),
    _aligned("RAFT, coarsest level", (7040, 1, 6, 16), _windows(9), INPUT),
    _aligned("RAFT-Stereo", (28800, 1, 1, 22), _windows(1), INPUT),
    SamplingCall(
        "RT-DETR's decoder", (8, 32, 80, 80), scattered(300, 4), BOTH, view=_heads_side_by_side
    ),
    SamplingCall("Mask2Former's loss", (100, 1, 256, 256), scattered(12544, 1), INPUT),
    _aligned("RIFE", (1, 3, 1152, 1920), _planar_flow, BOTH, padding_mode="border"),
    _LIVE_PORTRAIT,
    replace(_LIVE_PORTRAIT, name="LivePortrait, half", dtype=torch.float16),
    _aligned("TensoRF's planes", (1, 48, 300, 300), scattered(100_000, 1), INPUT),
    _aligned("TensoRF's lines", (1, 48, 300, 1), _along_a_line, INPUT),
    _DISTANCE_FIELD,
    replace(_DISTANCE_FIELD, name="distance field, eikonal loss", eikonal=True),
    _aligned("colour look-up table", (1, 3, 33, 33, 33), _colours_of_a_photo, INPUT),
    SamplingCall(
        "MONAI's Spacing", (1, 1, 96, 96, 96), _turned, padding_mode="border", dtype=torch.float64
    ),
    SamplingCall("float64 image", (4, 3, 256, 256), smooth, BOTH, dtype=torch.float64),
    SamplingCall("points on a photo", (2, 3, 512, 512), scattered(), BOTH),
]
