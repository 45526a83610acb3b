"""roiaware_pool3d against a threaded scalar loop with mmcv's dense index buffer."""

import ctypes
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import TINY, Calls, Case, Kind, Settings
from builder.ninja_build import ROOT, Library, build_libraries

PEER = "scalar C++"
TARGET = 8
BACKWARD_TARGET = 1 / 2  # at most twice the forward pass
OUT_SIZE = 14
MAX_PTS_PER_VOXEL = 128


@cache
def _peer_library() -> ctypes.CDLL:
    source = Path(__file__).resolve().with_name("roiaware_pool3d_peer.cpp")
    flags = ["-std=c++20", "-O3", "-fPIC", "-fopenmp", "-ffp-contract=off"]
    folder = ROOT / "build" / "benchmarks"
    build_libraries([Library("roiaware_peer", [source], flags, ["-fopenmp"])], folder, folder)
    return ctypes.CDLL(str(folder / "libroiaware_peer.so"))


def call_peer(name: str, tensors: Sequence[torch.Tensor | None], numbers: Sequence[int]) -> None:
    """The tensors are contiguous. The number of threads is added as the last argument."""
    getattr(_peer_library(), name)(
        *(ctypes.c_void_p(None if tensor is None else tensor.data_ptr()) for tensor in tensors),
        *map(ctypes.c_int64, (*numbers, torch.get_num_threads())),
    )


def _peer_with_lists(
    sweep: inputs.Sweep, features: torch.Tensor, out_size: int, mode: str
) -> tuple[torch.Tensor, torch.Tensor]:
    voxels = (len(sweep.boxes), out_size, out_size, out_size)
    lists = torch.zeros(*voxels, MAX_PTS_PER_VOXEL, dtype=torch.int32)
    pooled = torch.zeros(*voxels, features.shape[1])
    numbers = (len(sweep.boxes), *features.shape, out_size, MAX_PTS_PER_VOXEL, mode == "avg")
    call_peer("roiaware_pool3d_peer", (*sweep, features, lists, pooled), numbers)
    return pooled, lists


def peer(sweep: inputs.Sweep, features: torch.Tensor, out_size: int, mode: str) -> torch.Tensor:
    """All tensors are contiguous float32."""
    return _peer_with_lists(sweep, features, out_size, mode)[0]


def _calls(
    sweep: inputs.Sweep,
    channels: int = 16,
    out_size: int = OUT_SIZE,
    mode: str = "max",
    dtype: torch.dtype = torch.float32,
) -> Calls:
    features = inputs.frames((len(sweep.points), channels), dtype)
    ours = partial(
        torch_ascend_ops.roiaware_pool3d, *sweep, features, out_size, MAX_PTS_PER_VOXEL, mode
    )
    theirs = partial(peer, sweep, features.float(), out_size, mode)
    # The peer is this project's too, so nothing else shows that it does the whole job.
    torch.testing.assert_close(ours(), theirs().to(dtype))
    return Calls(ours, theirs, (*sweep, features))


def _steps(sweep: inputs.Sweep) -> Calls:
    features = inputs.frames((len(sweep.points), 16), torch.float32).requires_grad_()
    pool = partial(torch_ascend_ops.roiaware_pool3d, *sweep, features, OUT_SIZE)
    upstream = torch.rand_like(pool())

    def ours() -> torch.Tensor:
        return torch.autograd.grad(pool(), features, upstream)[0]

    def theirs() -> torch.Tensor:
        lists = _peer_with_lists(sweep, features, OUT_SIZE, "max")[1]
        gradient = torch.zeros(features.shape)
        numbers = (lists.shape[:-1].numel(), features.shape[1], MAX_PTS_PER_VOXEL)
        call_peer("roiaware_pool3d_backward_peer", (features, lists, upstream, gradient), numbers)
        return gradient

    torch.testing.assert_close(ours(), theirs())
    return Calls(ours, theirs, (*sweep, features, upstream))


def _backward_and_forward(
    sweep: inputs.Sweep, channels: int = 16, mode: str = "max", dtype: torch.dtype = torch.float32
) -> Calls:
    features = inputs.frames((len(sweep.points), channels), dtype).requires_grad_()
    forward = partial(torch_ascend_ops.roiaware_pool3d, *sweep, features, OUT_SIZE, mode=mode)
    pooled = forward()
    upstream = torch.rand_like(pooled)

    def backward() -> torch.Tensor:
        return torch.autograd.grad(pooled, features, upstream, retain_graph=True)[0]

    return Calls(backward, forward, (*sweep, features, upstream))


def _scenes_and_loop(sweep: inputs.Sweep, scenes: int = 8) -> Calls:
    """Every scene has the sweep's boxes, and a share of its points."""
    points = len(sweep.points)
    pts_batch = torch.arange(points) * scenes // points
    pts = sweep.points[(torch.arange(points) % scenes).argsort(stable=True)]
    features = inputs.frames((points, 4), torch.float32)
    rois = sweep.boxes.repeat(scenes, 1)
    rois_batch = torch.arange(len(rois)) // len(sweep.boxes)
    pool = partial(torch_ascend_ops.roiaware_pool3d, out_size=OUT_SIZE)

    def loop() -> torch.Tensor:
        masks = (pts_batch == scene for scene in range(scenes))
        return torch.cat([pool(sweep.boxes, pts[mask], features[mask]) for mask in masks])

    ours = partial(pool, rois, pts, features, rois_batch=rois_batch, pts_batch=pts_batch)
    torch.testing.assert_close(ours(), loop())
    return Calls(ours, loop, (rois, pts, features))


def side_by_side(sweep: inputs.Sweep, copies: int) -> inputs.Sweep:
    """Copies along x that do not touch: points, boxes, pairs and the result all grow alike."""
    width = 2 * sweep.points[:, 0].abs().max()

    def repeated(rows: torch.Tensor) -> torch.Tensor:
        result = rows.repeat(copies, 1, 1)
        result[..., 0] += width * torch.arange(copies)[:, None]
        return result.flatten(0, 1)

    return inputs.Sweep(repeated(sweep.boxes), repeated(sweep.points))


def cases(settings: Settings) -> Iterator[Case]:
    def sweep() -> inputs.Sweep:
        return side_by_side(inputs.load_sweep(settings.sweep), settings.scale)

    name = "roiaware_pool3d sweep"
    yield Case(name, PEER, lambda: _calls(sweep()), TARGET, headline=True)
    yield Case(f"{name}, avg", PEER, lambda: _calls(sweep(), mode="avg"))
    yield Case(f"{name}, half", PEER, lambda: _calls(sweep(), dtype=torch.float16))
    yield Case(f"{name}, bfloat16", PEER, lambda: _calls(sweep(), dtype=torch.bfloat16))
    yield Case(f"{name}, 1 channel", PEER, lambda: _calls(sweep(), channels=1))
    yield Case(f"{name}, 4 channels", PEER, lambda: _calls(sweep(), channels=4))
    yield Case(f"{name}, 19 channels, out 5", PEER, lambda: _calls(sweep(), 19, out_size=5))
    tiny = partial(inputs.synthetic_sweep, points=16, boxes=1)
    yield Case("roiaware_pool3d, tiny", PEER, lambda: _calls(tiny(), 2, out_size=2), TINY)
    yield Case(f"{name}, 8 scenes", "a call for each", lambda: _scenes_and_loop(sweep()))

    step = partial(Case, kind=Kind.STEP)
    yield step("roiaware_pool3d step, sweep", PEER, lambda: _steps(sweep()), TARGET, headline=True)

    def backward(label: str, **options: Any) -> Case:
        return step(
            f"roiaware_pool3d backward, {label}",
            "its forward pass",
            lambda: _backward_and_forward(sweep(), **options),
            BACKWARD_TARGET,
        )

    yield backward("sweep")
    yield backward("sweep, avg", mode="avg")
    yield backward("sweep, half", dtype=torch.float16)
    yield backward("sweep, 3 channels", channels=3)
