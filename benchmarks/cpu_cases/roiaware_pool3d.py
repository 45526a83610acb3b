"""roiaware_pool3d against a threaded scalar loop with mmcv's dense index buffer."""

import ctypes
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import torch

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import TINY, Calls, Case, Settings
from builder.ninja_build import ROOT, Library, build_libraries

PEER = "scalar C++"
TARGET = 8
MAX_PTS_PER_VOXEL = 128


@cache
def _peer_library() -> ctypes.CDLL:
    source = Path(__file__).resolve().with_name("roiaware_pool3d_peer.cpp")
    flags = ["-std=c++20", "-O3", "-fPIC", "-fopenmp", "-ffp-contract=off"]
    folder = ROOT / "build" / "benchmarks"
    build_libraries([Library("roiaware_peer", [source], flags, ["-fopenmp"])], folder, folder)
    return ctypes.CDLL(str(folder / "libroiaware_peer.so"))


def peer(sweep: inputs.Sweep, features: torch.Tensor, out_size: int, mode: str) -> torch.Tensor:
    """All tensors are contiguous float32."""
    voxels = (len(sweep.boxes), out_size, out_size, out_size)
    lists = torch.zeros(*voxels, MAX_PTS_PER_VOXEL, dtype=torch.int32)
    pooled = torch.zeros(*voxels, features.shape[1])
    numbers = (len(sweep.boxes), *features.shape, out_size, MAX_PTS_PER_VOXEL, mode == "avg")
    _peer_library().roiaware_pool3d_peer(
        *(ctypes.c_void_p(tensor.data_ptr()) for tensor in (*sweep, features, lists, pooled)),
        *map(ctypes.c_int64, (*numbers, torch.get_num_threads())),
    )
    return pooled


def _calls(
    sweep: inputs.Sweep,
    channels: int = 16,
    out_size: int = 14,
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


def _side_by_side(sweep: inputs.Sweep, copies: int) -> inputs.Sweep:
    """Copies along x that do not touch: points, boxes, pairs and the result all grow alike."""
    width = 2 * sweep.points[:, 0].abs().max()

    def repeated(rows: torch.Tensor) -> torch.Tensor:
        result = rows.repeat(copies, 1, 1)
        result[..., 0] += width * torch.arange(copies)[:, None]
        return result.flatten(0, 1)

    return inputs.Sweep(repeated(sweep.boxes), repeated(sweep.points))


def cases(settings: Settings) -> Iterator[Case]:
    def sweep() -> inputs.Sweep:
        return _side_by_side(inputs.load_sweep(settings.sweep), settings.scale)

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
