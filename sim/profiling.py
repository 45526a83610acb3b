"""What a block of Python made the simulated NPU do."""

import collections
import contextlib
import ctypes
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from sim.ascendc.kernel import PIPES, Report, launch_count, launch_report


@dataclass
class Profile(Report):
    """The figures of a Report, summed over the launches, and the work that has no modelled time."""

    launches: list[Report] = field(default_factory=list)
    builtins: list[str] = field(default_factory=list)
    """The name of each built-in op of CANN that ran, in order."""
    host_bytes: int = 0
    """Copied between host and device, in either direction."""

    def __str__(self) -> str:
        lines = [super().__str__()]
        lines += [f"  launch {each.time_us:12.1f} us  {each.name}" for each in self.launches]
        if self.builtins:
            counts = collections.Counter(self.builtins).items()
            names = ", ".join(f"{name} x{count}" for name, count in counts)
            lines.append(f"  not timed: built-in ops {names}")
        if self.host_bytes:
            lines.append(f"  not timed: {self.host_bytes:,} bytes copied to or from the host")
        return "\n".join(lines)

    def _add(self, launch: Report) -> None:
        self.launches.append(launch)
        self.faults += launch.faults
        for name in ("time_us", "core_us", "busiest_core_us", "bytes_read", "bytes_written"):
            setattr(self, name, getattr(self, name) + getattr(launch, name))
        for pipe in PIPES:
            self.pipe_us[pipe] += launch.pipe_us[pipe]
            self.instructions[pipe] += launch.instructions[pipe]


def _runtime() -> ctypes.CDLL:
    runtime = ctypes.CDLL("libascendcl.so")  # The one that torch_npu has loaded.
    runtime.SimBuiltinCount.restype = runtime.SimHostBytes.restype = ctypes.c_uint64
    runtime.SimBuiltinName.restype = ctypes.c_char_p
    runtime.SimBuiltinName.argtypes = (ctypes.c_uint64,)
    return runtime


def _counters() -> tuple[int, int, int]:
    """The launches, built-in ops and host bytes of this process so far."""
    torch_npu = sys.modules.get("torch_npu")
    if not torch_npu or not torch_npu.npu.is_initialized():
        return launch_count(), 0, 0
    torch_npu.npu.synchronize()  # It launches from a queue of its own.
    runtime = _runtime()
    return launch_count(), runtime.SimBuiltinCount(), runtime.SimHostBytes()


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Records the work of the block, from any thread. The profile is filled in when it ends."""
    result = Profile()
    before = _counters()
    yield result
    launches, builtins, host_bytes = map(range, before, _counters())
    for index in launches:
        result._add(launch_report(index))
    result.name = f"{len(launches)} launch(es)"
    if builtins:
        name_of = _runtime().SimBuiltinName
        result.builtins = [name_of(index).decode() for index in builtins]
    result.host_bytes = len(host_bytes)
