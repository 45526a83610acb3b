"""An oracle for the sampler that shares nothing with it: every pixel gets a weight at every point.

It works in float64, takes its paddings from `np.pad`, and leaves gradients to autograd.
"""

import numpy as np
import pytest
import torch

from tests.contract.support import assert_equal, assert_rounded_once

NUMPY_PADDINGS = {
    "constant": "constant",
    "border": "edge",
    "reflection": "reflect",
    "symmetric": "symmetric",
    "wrap": "wrap",
}
PADDINGS = list(NUMPY_PADDINGS)
MODES = ["nearest", "bilinear", "bicubic"]
every_padding = pytest.mark.parametrize("padding", PADDINGS)
every_mode = pytest.mark.parametrize("mode", MODES)
both_ranks = pytest.mark.parametrize("rank", [2, 3])


def _weights(position, pixels, mode):
    if mode == "nearest":
        return (position.round() == pixels) + 0 * position
    offset = position - pixels
    if mode == "bilinear":  # written so that a kink has the slope on its right
        tent = torch.where(offset < 0, 1 + offset, 1 - offset)
        return tent * ((offset >= -1) & (offset < 1))
    x = offset.abs()
    outer = (-0.75 * x**3 + 3.75 * x**2 - 6 * x + 3) * (x < 2)
    return torch.where(x < 1, 1.25 * x**3 - 2.25 * x**2 + 1, outer)


def dense_remap(input, positions, mode="bilinear", padding_mode="constant", fill=0, indexing="xy"):
    batch, _, *sizes = input.shape
    points = positions.double().flatten(1, -2).expand(batch, -1, -1)
    points = points.flip(-1) if indexing == "xy" else points
    margin = int(points.detach().abs().max()) + 3
    # The weights add up to 1, so the fill can be taken out first and put back afterwards.
    fill = torch.tensor(fill, dtype=torch.float64).view(-1, 1) * (padding_mode == "constant")
    total = (input.double().flatten(2) - fill).unflatten(2, sizes)
    for axis, size in enumerate(sizes):
        padded = np.pad(np.arange(1, size + 1), margin, NUMPY_PADDINGS[padding_mode])
        reads = torch.from_numpy(padded)[:, None] == torch.arange(1, size + 1)
        pixels = torch.arange(-margin, size + margin)
        weights = _weights(points[..., axis, None], pixels, mode) @ reads.double()
        equation = "npi,ncpi...->ncp..." if axis else "npi,nci...->ncp..."
        total = torch.einsum(equation, weights, total)
    return (total + fill).unflatten(2, positions.shape[1:-1])


def dense_grid_sample(input, grid, mode, padding_mode, align_corners):
    sizes = torch.tensor(input.shape[:1:-1])
    unit = (grid.double() + 1) / 2
    positions = unit * (sizes - 1) if align_corners else unit * sizes - 0.5
    mirror = "reflection" if align_corners else "symmetric"
    padding = {"zeros": "constant", "border": "border", "reflection": mirror}[padding_mode]
    return dense_remap(input, positions, mode, padding)


def own_positions(size, indexing="xy"):
    """(1, *size, d), in float64."""
    own = torch.stack(torch.meshgrid([torch.arange(n) for n in size], indexing="ij"), -1)
    return (own.flip(-1) if indexing == "xy" else own).double()[None]


def warped_positions(flow, matrix, size, indexing="xy"):
    positions, rank = own_positions(size, indexing), len(size)
    if matrix is not None:
        homogeneous = torch.nn.functional.pad(positions, (0, 1), value=1).flatten(1, -2)
        rows = (homogeneous @ matrix.double().mT).unflatten(1, size)
        positions = rows[..., :rank] / rows[..., rank:] if rows.shape[-1] > rank else rows
    return positions if flow is None else positions + flow.double().movedim(1, -1)


def dense_warp(input, flow=None, matrix=None, size=None, **options):
    size = size or (input if flow is None else flow).shape[2:]
    positions = warped_positions(flow, matrix, size, options.get("indexing", "xy"))
    return dense_remap(input, positions, **options)


def coarse(tensor):
    """Multiples of 1/64, whose sums float32 holds exactly. Some are ties and pixels' centres."""
    return (tensor * 64).round() / 64


def scattered_positions(batch, size, input, indexing="xy", reach=0.7):
    """Anywhere in the image, and up to `reach` times its size beyond each edge."""
    extent = torch.tensor(input.shape[2:] if indexing == "ij" else input.shape[:1:-1])
    return coarse((torch.rand(batch, *size, len(size)) * (1 + 2 * reach) - reach) * extent)


def smooth_flow(batch, size, strength=3):
    phases = 6 * torch.rand(batch, *[1] * len(size), len(size))
    waves = torch.sin(own_positions(size).float().roll(1, -1) / 9 + phases)
    return coarse(strength * waves).movedim(-1, 1).contiguous()


def random_matrix(rank, *batch, projective=False):
    """Near the identity. Only the division of a projective one is inexact in float32."""
    spread = torch.tensor([0.5] * rank + [4])
    matrix = torch.eye(rank + 1) + coarse((torch.rand(*batch, rank + 1, rank + 1) - 0.5) * spread)
    matrix[..., rank, :] = torch.rand(*batch, rank + 1) / 64 + torch.eye(rank + 1)[rank]
    return matrix if projective else matrix[..., :rank, :].contiguous()


def random_image(dtype, *shape):
    """Floats up to 1, or the whole range of an 8- or 16-bit integer."""
    if dtype.is_floating_point:
        return torch.rand(shape).to(dtype)
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1, shape).to(dtype)


def assert_sampled(actual, exact, dtype, mode, error=3e-6):
    """`error` is float32's, for pixels up to 1."""
    assert actual.is_contiguous() and actual.dtype == dtype
    if dtype.is_floating_point:
        assert_rounded_once(actual, exact, dtype, error)
    elif mode == "nearest":
        assert_equal(actual.double(), exact)
    else:
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        slack = 0.5 + error * (high - low)
        torch.testing.assert_close(actual.double(), exact.clamp(low, high), rtol=0, atol=slack)
