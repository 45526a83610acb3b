"""Launching compiled kernels on the engine, and reading their modelled times."""

import ctypes
import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sim.ascendc import build

if TYPE_CHECKING:
    import torch

PIPES = ("scalar", "vector", "mte2", "mte3")


class Fault(RuntimeError):
    """A kernel broke a rule of the hardware. The message gives file, line, core and rule."""


# These three mirror launch.h.
class _Argument(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("bytes", ctypes.c_uint64))


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel_library", ctypes.c_char_p),
        ("arguments", ctypes.POINTER(_Argument)),
        ("argument_count", ctypes.c_uint32),
        ("block_dim", ctypes.c_uint32),
        ("tiling_key", ctypes.c_uint64),
        ("core_count", ctypes.c_uint32),
        ("workspace_index", ctypes.c_int32),
        ("keep_going", ctypes.c_int32),
        ("explicit_sync", ctypes.c_int32),
    )


class _Figures(ctypes.Structure):
    _fields_ = (
        ("time_us", ctypes.c_double),
        ("core_us", ctypes.c_double),
        ("busiest_core_us", ctypes.c_double),
        ("pipe_us", ctypes.c_double * len(PIPES)),
        ("instructions", ctypes.c_uint64 * len(PIPES)),
        ("bytes_read", ctypes.c_uint64),
        ("bytes_written", ctypes.c_uint64),
        ("faults", ctypes.c_char_p),
        ("name", ctypes.c_char_p),
    )


@dataclass
class Report:
    """Modelled figures of one launch."""

    name: str = ""
    """Of the kernel function."""
    time_us: float = 0.0
    """From launch to completion."""
    core_us: float = 0.0
    """The mean running time of the cores in use."""
    busiest_core_us: float = 0.0
    pipe_us: dict[str, float] = field(default_factory=lambda: dict.fromkeys(PIPES, 0.0))
    """The mean busy time of each pipe."""
    instructions: dict[str, int] = field(default_factory=lambda: dict.fromkeys(PIPES, 0))
    bytes_read: int = 0
    bytes_written: int = 0
    faults: list[str] = field(default_factory=list)
    """Those that were logged, if the launch was to keep going."""

    @property
    def shares(self) -> dict[str, float]:
        """The part of the cores' running time for which each pipe is busy. Pipes overlap."""
        return {pipe: us / self.core_us if us else 0.0 for pipe, us in self.pipe_us.items()}

    def __str__(self) -> str:
        lines = [
            f"modelled time {self.time_us:.1f} us for {self.name}; "
            f"mean core {self.core_us:.1f} us, busiest {self.busiest_core_us:.1f} us; "
            f"{self.bytes_read / 1e6:.1f} MB read, {self.bytes_written / 1e6:.1f} MB written"
        ]
        for pipe, share in self.shares.items():
            busy_us, count = self.pipe_us[pipe], self.instructions[pipe]
            lines.append(f"  {pipe:<6} {share:6.1%} {busy_us:12.1f} us {count:14,} instructions")
        return "\n".join(lines)


def _report_of(figures: _Figures) -> Report:
    values = {name: getattr(figures, name) for name, *_ in _Figures._fields_}
    for name in ("pipe_us", "instructions"):
        values[name] = dict(zip(PIPES, values[name], strict=True))
    values["name"] = figures.name.decode()
    values["faults"] = figures.faults.decode(errors="replace").splitlines()
    return Report(**values)


@functools.cache
def _engine() -> ctypes.CDLL:
    engine = ctypes.CDLL(str(build.engine_library()))
    engine.SimLaunchKernel.restype = ctypes.c_char_p
    engine.SimLaunchCount.restype = ctypes.c_uint64
    engine.SimReadReport.restype = None
    return engine


def _argument(position: int, tensor: "torch.Tensor | None") -> _Argument:
    if tensor is None:
        return _Argument(None, 0)
    if tensor.device.type != "cpu" or not tensor.is_contiguous():
        raise ValueError(f"argument {position} must be a contiguous CPU tensor")
    return _Argument(tensor.data_ptr(), tensor.nbytes)


@dataclass(frozen=True)
class Kernel:
    """An Ascend C kernel, compiled for the simulator."""

    library: Path

    def launch(
        self,
        *tensors: "torch.Tensor | None",
        block_dim: int = 48,
        tiling_key: int = 0,
        core_count: int | None = None,
        workspace: int | None = None,
        keep_going: bool = False,
        explicit_sync: bool = False,
    ) -> Report:
        """Runs the kernel in place on one CPU tensor per GM_ADDR argument; None passes null.

        Tiling data is a tensor like the others. Blocks beyond `core_count`, by default the chip's,
        wait for a core. `workspace` is the position of the argument that starts with the library's
        workspace. Raises Fault if the kernel breaks a rule of the hardware; with `keep_going`,
        races and overlaps are listed in the report instead. `explicit_sync` adds the rules that our
        own kernels are held to, which rely less on the compiler's automatic synchronisation.
        """
        arguments = (_Argument * len(tensors))(*map(_argument, range(len(tensors)), tensors))
        launch = _Launch(
            bytes(self.library),
            arguments,
            len(tensors),
            block_dim,
            tiling_key,
            core_count or 0,
            -1 if workspace is None else workspace,
            keep_going or os.environ.get("ASCEND_SIM_KEEP_GOING") == "1",
            explicit_sync,
        )
        figures = _Figures()
        if fault := _engine().SimLaunchKernel(ctypes.byref(launch), ctypes.byref(figures)):
            raise Fault(fault.decode(errors="replace"))
        return _report_of(figures)


def compile(
    path: build.PathLike,
    entry: str,
    include_dirs: Sequence[build.PathLike] = (),
    defines: Mapping[str, object] | None = None,
    chip: str | None = None,
) -> Kernel:
    """Compiles the kernel function `entry` of an Ascend C file, or raises CompileError.

    The chip is by default that of `python -m sim --chip`, or else "910b".
    """
    return Kernel(build.kernel_library(path, entry, include_dirs, defines, chip))


def launch_count() -> int:
    """The launches that this process has completed."""
    return int(_engine().SimLaunchCount())


def launch_report(index: int) -> Report:
    """The report of one of them."""
    figures = _Figures()
    _engine().SimReadReport(ctypes.c_uint64(index), ctypes.byref(figures))
    return _report_of(figures)
