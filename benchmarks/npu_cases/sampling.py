"""grid_sample and the warps: real programs' calls, and points that take the kernel's other ways."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F

import torch_ascend_ops
from benchmarks import real_calls
from benchmarks.inputs import frames, random_grid, smooth_flow, smooth_grid
from benchmarks.npu_cases import FULL_HD, ODD_HD, Case, describe

VOLUME = (1, 1, 160, 192, 224)
SMALL_VOLUME = (1, 1, 64, 96, 112)
FEATURE_VOLUMES = (2, 32, 16, 64, 64)

# Modelled ns for each point of a forward pass.
REAL_TARGETS = {"RAFT, finest level": 0.35, "RAFT, coarsest level": 0.2, "TensoRF's lines": 0.8}

MakeGrid = Callable[[int, Sequence[int]], torch.Tensor]


def _turn(rank: int, degrees: float) -> torch.Tensor:
    """A matrix that turns about z."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = torch.eye(rank, rank + 1)
    matrix[:2, :2] = torch.tensor([[cos, -sin], [sin, cos]])
    return matrix


def _turned_grid(batch: int, size: Sequence[int]) -> torch.Tensor:
    """Turned by 30 degrees, so that the corners are outside the image."""
    matrices = _turn(len(size), 30).expand(batch, -1, -1)
    return F.affine_grid(matrices, [batch, 1, *size], align_corners=False)


def _shrinking_grid(batch: int, size: Sequence[int]) -> torch.Tensor:
    return smooth_grid(batch, [extent // 4 for extent in size])


def _grid_with_holes(batch: int, size: Sequence[int], share: float) -> torch.Tensor:
    """Some points are NaN, as where a depth map has no value."""
    invalid = frames((batch, *size, 1), torch.float32) < share
    return smooth_grid(batch, size).masked_fill(invalid, math.nan)


def _grid_with_nan_coordinates(batch: int, size: Sequence[int]) -> torch.Tensor:
    """Under border padding these points land along two edges, and not in one corner."""
    grid = smooth_grid(batch, size)
    return grid.masked_fill(frames(grid.shape, torch.float32) < 0.01, math.nan)


def _grid_with_strays(batch: int, size: Sequence[int], share: float) -> torch.Tensor:
    """Some points lie anywhere in the image."""
    stray = frames((batch, *size, 1), torch.float32, seed=1) < share
    return random_grid(batch, size).where(stray, smooth_grid(batch, size))


def _point_list(batch: int, _size: Sequence[int]) -> torch.Tensor:
    """Four points for each of 10,000 queries, as in deformable attention."""
    return random_grid(batch, (10_000, 4))


def _padded_list(batch: int, _size: Sequence[int]) -> torch.Tensor:
    """Half of it is zeros, as where lists of different lengths make a batch."""
    return F.pad(random_grid(batch, (20_000, 1)), (0, 0, 0, 0, 0, 20_000))


GRIDS: dict[str, MakeGrid] = {
    "smooth": smooth_grid,
    "random": random_grid,
    "turned": _turned_grid,
    "shrunk 4x": _shrinking_grid,
    "with holes": partial(_grid_with_holes, share=0.02),
    "1% of points NaN": partial(_grid_with_holes, share=0.01),
    "1% of coordinates NaN": _grid_with_nan_coordinates,
    "1 in 10,000 far": partial(_grid_with_strays, share=1e-4),
    "1 in 100 far": partial(_grid_with_strays, share=1e-2),
    "point list": _point_list,
    "padded list": _padded_list,
    "all on one pixel": lambda batch, size: torch.zeros(batch, *size, len(size)),
}


def _case(
    grid: str,
    shape: tuple[int, ...],
    dtype: torch.dtype = torch.float32,
    mode: str = "bilinear",
    padding: str = "zeros",
    target: float | None = None,
) -> Case:
    how = mode if padding == "zeros" else f"{mode} {padding}"
    return Case(
        f"grid_sample {how}, {grid}, {describe(shape, dtype)}",
        partial(torch_ascend_ops.grid_sample, mode=mode, padding_mode=padding, align_corners=False),
        lambda: (frames(shape, dtype), GRIDS[grid](shape[0], shape[2:])),
        target,
    )


def _turn_about_centre(size: Sequence[int], degrees: float = 7) -> torch.Tensor:
    """In pixels."""
    matrix = _turn(len(size), degrees)
    centre = (torch.tensor(size[::-1]) - 1) / 2
    matrix[:, -1] = centre - matrix[:, :-1] @ centre
    return matrix


def _warp_case(
    by: str,
    shape: tuple[int, ...],
    dtype: torch.dtype = torch.float32,
    mode: str = "bilinear",
    padding: str = "constant",
    target: float | None = None,
) -> Case:
    def make_inputs() -> tuple[torch.Tensor, ...]:
        size = shape[2:]
        where = smooth_flow(shape[0], size) if by == "flow" else _turn_about_centre(size)
        return frames(shape, dtype), where

    def call(input: torch.Tensor, where: torch.Tensor) -> torch.Tensor:
        flow, matrix = (where, None) if by == "flow" else (None, where)
        return torch_ascend_ops.warp(input, flow, matrix, mode=mode, padding_mode=padding)

    how = mode if padding == "constant" else f"{mode} {padding}"
    return Case(f"warp {how}, by a {by}, {describe(shape, dtype)}", call, make_inputs, target)


def _backward(case: Case, of: str = "both", target: float | None = None) -> Case:
    """`of` is "both", "input", or whatever the call's second argument is."""
    op, rest = case.name.split(" ", 1)
    gradients_of = {"both": (0, 1), "input": (0,)}.get(of, (1,))
    name = f"{op} backward ({of}) {rest}"
    return replace(case, name=name, target=target, gradients_of=gradients_of, target_us=None)


def _real_cases() -> Iterator[Case]:
    """The calls whose kernels the NPU has: it lacks float64 and second derivatives."""
    for call in real_calls.CALLS:
        if call.dtype == torch.float64 or call.eikonal:
            continue
        sample = partial(
            torch_ascend_ops.grid_sample,
            mode=call.mode,
            padding_mode=call.padding_mode,
            align_corners=call.align_corners,
        )
        case = Case(f"grid_sample real call: {call.name}", sample, call.tensors)
        if call.name in REAL_TARGETS:
            points = call.grid(call.shape)[..., 0].numel()
            case = replace(case, target_us=REAL_TARGETS[call.name] * points / 1000)
        yield case
        if call.gradients:
            yield _backward(case, "both" if len(call.gradients) == 2 else call.gradients[0])


def _cv_case(size: tuple[int, int], degrees: float, colour: tuple[int, ...] = (0, 0, 0)) -> Case:
    shape = (*size, 3)
    call = partial(
        torch_ascend_ops.cv.warpAffine,
        M=_turn_about_centre(size, degrees).numpy(),
        dsize=size[::-1],
        borderValue=colour,
    )
    how = f"by {degrees} degrees{' on a colour' if any(colour) else ''}"
    name = f"cv.warpAffine {how}, {describe(shape, torch.uint8)}"
    return Case(name, call, lambda: (frames(shape),), target_us=120)


def _backward_cases() -> Iterator[Case]:
    yield _backward(_case("smooth", VOLUME), "grid", target=8)
    yield _backward(_case("smooth", VOLUME), target=35)
    yield _backward(_case("smooth", FEATURE_VOLUMES), target=20)
    yield _backward(_case("random", SMALL_VOLUME))
    yield _backward(_case("all on one pixel", SMALL_VOLUME))
    yield _backward(_case("smooth", (1, 3, *ODD_HD)))
    yield _backward(_case("smooth", (8, 64, 128, 128), torch.half))
    yield _backward(_case("point list", (8, 32, 100, 150)))
    yield _backward(_warp_case("flow", VOLUME), "flow")
    yield _backward(_warp_case("matrix", VOLUME), "matrix")


def cases(_sweep: Path | None) -> Iterator[Case]:
    yield from _real_cases()
    yield _cv_case(FULL_HD, 7)
    yield _cv_case(FULL_HD, 45)
    yield _cv_case(ODD_HD, 30, colour=(114, 114, 114))
    yield _case("smooth", VOLUME, target=12)
    yield _case("smooth", (1, 1, 161, 191, 223))
    yield _case("smooth", VOLUME, mode="nearest")
    yield _case("turned", VOLUME)
    yield _case("random", SMALL_VOLUME)
    yield _case("smooth", FEATURE_VOLUMES)
    yield _case("random", FEATURE_VOLUMES)
    yield _case("smooth", (1, 3, *FULL_HD))
    yield _case("smooth", (1, 3, *ODD_HD))
    yield _case("smooth", (1, 3, *FULL_HD), torch.half)
    yield _case("turned", (1, 3, *FULL_HD))
    yield _case("shrunk 4x", (1, 3, *FULL_HD))
    yield _case("with holes", (1, 3, *FULL_HD))
    yield _case("1% of points NaN", (1, 3, *FULL_HD), padding="border", target=6)
    yield _case("1% of coordinates NaN", (1, 3, *FULL_HD), padding="border")
    yield _case("1 in 10,000 far", (1, 3, *FULL_HD), target=6)
    yield _case("1 in 100 far", (1, 3, *FULL_HD))
    yield _case("smooth", (1, 3, *FULL_HD), mode="bicubic", target=12)
    yield _case("random", (1, 3, 540, 960))
    yield _case("smooth", (8, 64, 128, 128))
    yield _case("point list", (8, 32, 100, 150))
    yield _case("padded list", (2, 32, 200, 200))
    yield _warp_case("flow", VOLUME, target=6)
    yield _warp_case("matrix", VOLUME, target=14)
    yield _warp_case("matrix", (1, 1, 95, 130, 161), target=14)
    yield _warp_case("matrix", (1, 1, 330, 350, 17), target=14)
    yield _warp_case("matrix", (1, 3, *FULL_HD), torch.uint8)
    yield _warp_case("flow", (1, 3, *FULL_HD), padding="wrap")
    yield from _backward_cases()
