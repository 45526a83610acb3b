"""A forward and backward step, against the same step through torch's own op; and whole jobs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import torch_ascend_ops as ops
from benchmarks import inputs
from benchmarks.cpu_cases import NO_CLIFF, Calls, Case, Kind, Settings

Function = Callable[..., Tensor]
Shape = tuple[int, ...]

VOLUME = (1, 1, 160, 192, 224)
FIELD = (1, 3, 80, 96, 112)
FEATURE_VOLUME = (2, 32, 16, 64, 64)
FRAME = (1, 3, 1080, 1920)
FEATURE_MAP = (8, 64, 128, 128)
TARGETS = {VOLUME: 5, FIELD: 6, FEATURE_VOLUME: 5, FRAME: 3, FEATURE_MAP: 4}
TINY_STEP = 0.85
# Shapes at which some overhead for each image, row or pixel would show.
EXTREMES = [(200_000, 1, 2, 2), (20_000, 16, 2, 2), (2, 3, 100_000, 1), (1, 1, 1, 9_000_000)]
SQUARINGS = 7


def steps(ours: Function, peer: Function, *tensors: Tensor, constants: int = 0) -> Calls:
    """Every tensor gets a gradient, apart from the first `constants`."""
    leaves = [tensor.requires_grad_() for tensor in tensors[constants:]]
    upstream = torch.ones_like(ours(*tensors))

    def step(function: Function) -> Tensor:
        for leaf in leaves:
            leaf.grad = None
        output = function(*tensors)
        torch.autograd.backward(output, upstream)
        return output.detach()

    return Calls(partial(step, ours), partial(step, peer), tensors)


def _sampling_steps(image: Tensor, grid: Tensor, constants: int = 0, **options: Any) -> Calls:
    ours: Function = partial(ops.grid_sample, align_corners=False, **options)
    peer: Function = partial(F.grid_sample, align_corners=False, **options)

    def in_float32(image: Tensor, grid: Tensor) -> Tensor:
        """As under autocast. In 16 bits, torch 2.13's backward pass can corrupt the heap."""
        return peer(image.float(), grid.float()).to(image.dtype)

    is_narrow = image.element_size() < 4
    return steps(ours, in_float32 if is_narrow else peer, image, grid, constants=constants)


def _image_and_grid(shape: Shape) -> tuple[Tensor, Tensor]:
    return inputs.frames(shape, torch.float32), inputs.smooth_grid(shape[0], shape[2:])


def _grid_sample(shape: Shape, constants: int = 0, **options: Any) -> Calls:
    return _sampling_steps(*_image_and_grid(shape), constants, **options)


def _varied(shape: Shape, change: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]) -> Calls:
    return _sampling_steps(*change(*_image_and_grid(shape)))


# Each takes the image and its smooth grid.
VARIATIONS: dict[str, Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]] = {
    "random grid": lambda image, grid: (image, inputs.random_grid(len(grid), grid.shape[1:-1])),
    "quarter turn": lambda image, grid: (image, grid.flip(-1)),
    "one pixel": lambda image, grid: (image, torch.full_like(grid, 0.1)),
    "1% NaN": lambda image, grid: (
        image,
        grid.masked_fill(inputs.frames((*grid.shape[:-1], 1), torch.float32) < 0.01, torch.nan),
    ),
    "few points": lambda image, grid: (image, grid[:, ::16, ::16].contiguous()),
    "half": lambda image, grid: (image.half(), grid),
    "channels_last": lambda image, grid: (image.movedim(1, -1).contiguous().movedim(-1, 1), grid),
}


def _deformable_attention(batch: int) -> Calls:
    size = (100, 150)
    values = inputs.frames((batch, 32, *size), torch.float32)
    return _sampling_steps(values, inputs.attention_grid(batch, 10_000, size))


def _scaling_and_squaring(shape: Shape) -> Calls:
    """Integrates a velocity field, as diffeomorphic registration does."""
    batch, _, *size = shape
    identity = inputs.smooth_grid(batch, size, displacement=0)

    def integrate(velocity: Tensor) -> Tensor:
        field: Tensor = velocity / 2**SQUARINGS
        for _ in range(SQUARINGS):
            grid = field.movedim(1, -1) + identity
            field = field + F.grid_sample(field, grid, padding_mode="border", align_corners=False)
        return field

    def patched(velocity: Tensor) -> Tensor:
        with ops.patch():
            return integrate(velocity)

    velocity = (inputs.smooth_grid(batch, size) - identity).movedim(-1, 1).contiguous()
    return steps(patched, integrate, velocity)


def _registration(shape: Shape) -> Calls:
    """One step of gradient descent on a dense flow, which moves one volume towards another."""
    # Imported here because it takes seconds.
    from monai.networks.blocks.warp import Warp

    moving, fixed = (inputs.frames(shape, torch.float32, seed) for seed in (0, 1))

    def stepper(sample: Function) -> Callable[[], Tensor]:
        flow = inputs.smooth_flow(shape[0], shape[2:]).requires_grad_()
        optimizer = torch.optim.SGD([flow], lr=0.1)

        def step() -> Tensor:
            moved = sample(moving, flow)
            torch.autograd.backward(F.mse_loss(moved, fixed))
            optimizer.step()
            optimizer.zero_grad()
            return moved.detach()

        return step

    ours = partial(ops.warp, padding_mode="border", indexing="ij")
    peer = Warp()
    return Calls(stepper(ours), stepper(peer), (moving, fixed))


def _warp_by_matrix(shape: Shape, constants: int = 1) -> Calls:
    """By default the gradient of a matrix alone, as in affine registration."""
    rank = len(shape) - 2

    def through_grid(image: Tensor, theta: Tensor) -> Tensor:
        grid = F.affine_grid(theta, list(shape), align_corners=False)
        return F.grid_sample(image, grid, align_corners=False)

    # So near the identity, it means about the same in pixels as in a grid's units.
    matrix = torch.eye(rank, rank + 1) + 0.05 * inputs.frames(
        (shape[0], rank, rank + 1), torch.float32
    )
    image = inputs.frames(shape, torch.float32)
    return steps(
        lambda x, m: ops.warp(x, matrix=m), through_grid, image, matrix, constants=constants
    )


def _shared_flow(shape: Shape) -> Calls:
    """The peer gets the same flow, expanded over the batch."""
    image, flow = inputs.frames(shape, torch.float32), inputs.smooth_flow(1, shape[2:])

    def expanded(image: Tensor, flow: Tensor) -> Tensor:
        return ops.warp(image, flow.expand(len(image), -1, -1, -1))

    return steps(ops.warp, expanded, image, flow, constants=1)


def _affine_grid(shape: Shape) -> Calls:
    theta = inputs.frames((shape[0], len(shape) - 2, len(shape) - 1), torch.float32)
    ours: Function = partial(ops.affine_grid, size=list(shape), align_corners=False)
    return steps(ours, partial(F.affine_grid, size=list(shape), align_corners=False), theta)


def _grid_sample_cases(scale: int) -> Iterator[Case]:
    def row(
        shape: Shape, detail: str, prepare: Callable[[Shape], Calls], target: float = NO_CLIFF
    ) -> Case:
        name = f"grid_sample step {'x'.join(map(str, shape))}{detail and ', '}{detail}"
        scaled = (*shape[:2], shape[2] * scale, *shape[3:])
        return Case(name, "F.grid_sample", partial(prepare, scaled), target, kind=Kind.STEP)

    for shape, target in TARGETS.items():
        headline = shape in (VOLUME, FRAME, FEATURE_MAP)
        yield replace(row(shape, "", _grid_sample, target), headline=headline)
    yield row(VOLUME, "grid only", partial(_grid_sample, constants=1), 8)
    yield Case(
        "grid_sample step, deformable attention",
        "F.grid_sample",
        partial(_deformable_attention, 16 * scale),
        target=3,
        headline=True,
        kind=Kind.STEP,
    )
    for shape in [(1, 1, 40, 96, 112), (1, 3, 540, 960), (4, 64, 96, 96)]:
        for label, change in VARIATIONS.items():
            # With one channel, channels_last is the contiguous layout.
            if label != "channels_last" or shape[1] > 1:
                yield row(shape, label, partial(_varied, change=change))
        yield row(shape, "reflection", partial(_grid_sample, padding_mode="reflection"))
        for mode in ["nearest", "bicubic"] if len(shape) == 4 else ["nearest"]:
            yield row(shape, mode, partial(_grid_sample, mode=mode))
    for shape in [(1, 5, 541, 957), (3, 19, 17, 33, 31), *EXTREMES]:
        yield row(shape, "", _grid_sample)
    for shape in [(1, 1, 4, 4), (1, 1, 4, 4, 4)]:
        yield row(shape, "tiny", _grid_sample, TINY_STEP)


def cases(settings: Settings) -> Iterator[Case]:
    yield from _grid_sample_cases(settings.scale)
    step = partial(Case, kind=Kind.STEP)
    volume = (settings.scale, *VOLUME[1:])
    yield step(
        "warp step 1x1x160x192x224, matrix only",
        "F.affine_grid, F.grid_sample",
        partial(_warp_by_matrix, volume),
    )
    yield step(
        "warp step 4096x64x7x7, a matrix for each",
        "F.affine_grid, F.grid_sample",
        partial(_warp_by_matrix, (4096 * settings.scale, 64, 7, 7), constants=0),
    )
    yield step(
        "warp step 256x1x256x256, one flow for all",
        "warp, the flow expanded",
        partial(_shared_flow, (256 * settings.scale, 1, 256, 256)),
    )
    yield step(
        "affine_grid step 500000x1x2x2",
        "F.affine_grid",
        partial(_affine_grid, (500_000 * settings.scale, 1, 2, 2)),
    )
    job = partial(Case, headline=True, kind=Kind.JOB)
    yield job("registration step 1x1x160x192x224", "MONAI's Warp", partial(_registration, volume))
    yield job(
        "scaling and squaring 1x3x80x96x112, under patch()",
        "torch",
        partial(_scaling_and_squaring, (settings.scale, *FIELD[1:])),
        target=3.5,
    )
