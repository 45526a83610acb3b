"""Seeded random calls of grid_sample, to find the shapes on which it is slowest against torch."""

import math
import random
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from benchmarks import inputs
from benchmarks.cpu_cases import Case, Kind
from benchmarks.cpu_cases.real_calls import calls_of
from benchmarks.real_calls import BOTH, GRID, INPUT, SamplingCall, Shape

# Of the input and of the result. Below this range a call is all overhead.
ELEMENTS = (20_000, 2_000_000)
DTYPES = [torch.float32] * 6 + [torch.float64]
# With 16 bits torch's 2-D kernels read and write out of bounds.
VOLUME_DTYPES = [*DTYPES, torch.float16, torch.bfloat16]
VIEWS = {
    "contiguous": lambda image: image,
    "channels_last": lambda image: image.movedim(1, -1).contiguous().movedim(-1, 1),
    "transposed": lambda image: image.mT.contiguous().mT,
}


def _grid(points: str, layout: str, size: Shape, shape: Shape) -> Tensor:
    batch = 1 if layout == "expanded" else shape[0]
    if points == "smooth":
        grid = inputs.smooth_grid(batch, size, displacement=min(3, min(size) / 8))
    else:
        grid = inputs.random_grid(batch, size) * (2 if points == "half outside" else 1)
    if layout == "planar":
        return grid.movedim(-1, 1).contiguous().movedim(1, -1)
    return grid.expand(shape[0], *grid.shape[1:])


def _shapes(rng: random.Random, rank: int) -> tuple[Shape, Shape]:
    """The input's shape and the output's size, with every order of magnitude as likely."""

    def up_to(most: int) -> int:
        return int((most + 1) ** rng.random())

    while True:
        batch, channels = up_to(rng.choice([8, 50_000])), up_to(rng.choice([4, 256]))
        image, other = (tuple(up_to(2048 if rank == 2 else 128) for _ in range(rank)) for _ in "io")
        size = rng.choice([image, other])
        pixels, points = (batch * channels * math.prod(dims) for dims in (image, size))
        if ELEMENTS[0] <= points <= ELEMENTS[1] and pixels <= 2 * ELEMENTS[1]:
            return (batch, channels, *image), size


def _random_call(rng: random.Random) -> SamplingCall:
    rank = rng.choice([2, 2, 2, 3])
    shape, size = _shapes(rng, rank)
    view = rng.choice(["contiguous", "contiguous", *VIEWS])
    points = rng.choice(["smooth", "smooth", "scattered", "half outside"])
    layout = rng.choice(["dense", "dense", "dense", "planar", "expanded"])
    mode = rng.choice(["bilinear", "bilinear", "nearest", "bicubic"][: 4 if rank == 2 else 3])
    padding = rng.choice(["zeros", "zeros", "border", "reflection"])
    dtype = rng.choice(DTYPES if rank == 2 else VOLUME_DTYPES)
    dims = " to ".join("x".join(map(str, dims)) for dims in (shape, size))
    details = [view, f"{points} {layout} grid", mode, padding, str(dtype).removeprefix("torch.")]
    return SamplingCall(
        ", ".join([dims, *details]),
        shape,
        partial(_grid, points, layout, size),
        rng.choice([INPUT, GRID, BOTH]),
        mode,
        padding,
        align_corners=rng.random() < 0.5,
        dtype=dtype,
        view=VIEWS[view],
    )


def random_cases(count: int, seed: int) -> list[Case]:
    """`count` calls, each forward and as a step. None may be slower than torch's."""
    rng = random.Random(seed)
    cases = []
    for call in (_random_call(rng) for _ in range(count)):
        name = f"{call.name} (forward)"
        cases.append(Case(name, "F.grid_sample", partial(calls_of, call, Kind.FORWARD), target=1))
        name = f"{call.name} (step: {' and '.join(call.gradients)})"
        prepare = partial(calls_of, call, Kind.STEP)
        cases.append(replace(cases[-1], name=name, prepare=prepare, kind=Kind.STEP))
    return cases
