"""Boxes and points for the samples of the ops that take them."""

from __future__ import annotations

import torch
from torch import Tensor


def lattice_scene(size: int) -> tuple[Tensor, Tensor]:
    """Turned boxes, and points in and around them that keep clear of the faces of 2^3 voxels."""
    centres = 10 * torch.arange(float(size))[:, None].expand(-1, 3)
    boxes = torch.cat([centres, 1 + torch.rand(size, 4) * 3], 1)
    shape = size, 3 * size, 3
    cells = (torch.rand(shape) * 2.4).floor() + 0.1 + 0.8 * torch.rand(shape)
    x, y, z = ((cells / 2 - torch.tensor([0.5, 0.5, 0])) * boxes[:, None, 3:6]).unbind(-1)
    cos, sin = boxes[:, 6:].cos(), boxes[:, 6:].sin()
    offsets = torch.stack([x * cos - y * sin, x * sin + y * cos, z], -1)
    return boxes, (boxes[:, None, :3] + offsets).flatten(0, 1)
