"""Compares every op, in each of its kernel dtypes, with the reference on the CPU."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import cv, reference
from .ops.background_replace import background_replace
from .ops.grid_sample import grid_sample
from .ops.roiaware_pool3d import roiaware_pool3d
from .ops.rotate import rot90
from .ops.threshold import threshold

_FLOATS = [torch.float32, torch.float16, torch.bfloat16]
_INTEGERS = [torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32]


class _Check(NamedTuple):
    name: str
    dtype: torch.dtype
    op: Callable[..., Any]
    reference: Callable[..., Any]
    calls: list[tuple[Any, ...]]
    tolerance: float = 0


def _one_step(dtype: torch.dtype) -> float:
    """How far two right results for values up to 1 can differ: float32's error, or one rounding."""
    return max(torch.finfo(dtype).eps, 2e-5) if dtype.is_floating_point else 1


def _lattice_scene(generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Turned boxes whose points keep clear of the faces of 4 x 4 x 4 voxels."""
    rand = partial(torch.rand, generator=generator)
    rois = torch.cat([10 * torch.arange(60.0)[:, None].expand(-1, 3), 1 + rand(60, 4) * 3], 1)
    cells = (rand(60, 150, 3) * 6).floor() - 1 + 0.1 + 0.8 * rand(60, 150, 3)
    x, y, z = ((cells / 4 - torch.tensor([0.5, 0.5, 0])) * rois[:, None, 3:6]).unbind(-1)
    cos, sin = rois[:, 6:].cos(), rois[:, 6:].sin()
    offsets = torch.stack([x * cos - y * sin, x * sin + y * cos, z], -1)
    return rois, (rois[:, None, :3] + offsets).flatten(0, 1)


def _checks() -> Iterator[_Check]:
    generator = torch.Generator().manual_seed(0)
    rand = partial(torch.rand, generator=generator)

    def image(dtype: torch.dtype, *shape: int) -> Tensor:
        return (rand(shape) * (1 if dtype.is_floating_point else 127)).to(dtype)

    for dtype, size in itertools.product(_FLOATS, [(45, 67), (11, 13, 19)]):
        axes = torch.meshgrid([torch.linspace(-1.1, 1.1, n) for n in size], indexing="ij")
        grids = torch.stack([torch.stack(axes[::-1], -1), rand(*size, len(size)) * 2.4 - 1.2])
        input, paddings = image(dtype, 2, 3, *size), ["zeros", "border", "reflection"]
        calls: list[tuple[Any, ...]] = [
            (input, grids, "bilinear", padding, padding == "border") for padding in paddings
        ]
        # Whole positions plus a quarter, since nearest may go either way within rounding of a tie.
        extent = torch.tensor(size[::-1])
        calls.append((input, ((grids * extent / 2).round() + 0.25) * 2 / extent, "nearest"))
        name = f"grid_sample {len(size)}-D"
        yield _Check(name, dtype, grid_sample, reference.grid_sample, calls, _one_step(dtype))

    for dtype in _INTEGERS + _FLOATS:
        input, level = image(dtype, 301, 403), 0.5 if dtype.is_floating_point else 60
        yield _Check("threshold", dtype, threshold, reference.threshold, [(input, level, 3)])
        calls = [(input, level, 100, type) for type in range(5)]
        yield _Check(
            "cv.threshold", dtype, lambda *a: cv.threshold(*a)[1], reference.cv_threshold, calls
        )

    for dtype in (torch.uint8, torch.float16, torch.float32, torch.int64):
        shapes = [(201, 303), (101, 153, 3), (31, 43, 40)]
        calls = [(image(dtype, *shape), k) for shape in shapes for k in (1, 2, 3)]
        yield _Check("rotate", dtype, rot90, reference.rot90, calls)

    for dtype in [torch.uint8, *_FLOATS]:
        calls = [
            (image(dtype, 3), image(dtype, 101, 153, 3), rand(101, 153)),
            (image(dtype, 3, 51, 73), image(dtype, 2, 3, 51, 73), image(dtype, 2, 1, 51, 73)),
        ]
        ops = background_replace, reference.background_replace
        yield _Check("background_replace", dtype, *ops, calls, _one_step(dtype))

    rois, pts = _lattice_scene(generator)
    for dtype in _FLOATS:
        calls = [(rois, pts, image(dtype, len(pts), 19), 4, 3, mode) for mode in ("max", "avg")]
        poolings = roiaware_pool3d, reference.roiaware_pool3d
        yield _Check("roiaware_pool3d", dtype, *poolings, calls, _one_step(dtype))


def _largest_difference(check: _Check, device: torch.device | str) -> float:
    differences = []
    for call in check.calls:
        actual = check.op(*(arg.to(device) if isinstance(arg, Tensor) else arg for arg in call))
        differences.append((actual.cpu().double() - check.reference(*call).double()).abs().max())
    return torch.stack(differences).max().item()  # NaN, if there is one


def selftest(devices: Sequence[torch.device | str]) -> bool:
    """Prints a line for each op, dtype and device, and returns whether all passed."""
    passed = failed = 0
    for device, check in itertools.product(devices, _checks()):
        dtype = str(check.dtype).removeprefix("torch.")
        # Named before it runs, so that a crash on a new device shows where it happened.
        print(f"{device!s:7}{check.name:20}{dtype:10}", end="", flush=True)
        try:
            difference = _largest_difference(check, device)
            ok, outcome = difference <= check.tolerance, f"largest difference {difference:.2g}"
        except RuntimeError as error:
            ok, outcome = False, str(error)
        print(f"{'ok' if ok else 'FAILED':8}{outcome}")
        passed, failed = passed + ok, failed + (not ok)
    print(f"{passed} passed, {failed} failed")
    return failed == 0
