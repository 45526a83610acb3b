"""Time and memory of one case of the CPU benchmark."""

import ctypes
import os
import platform
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2
import torch

from benchmarks.cpu_cases import Calls, Case, Kind

# The first calls get their results on pages that nobody has used lately, and a virtual machine may
# take ten times as long to fault those in. A loop soon comes round to pages that it freed itself.
SETTLING_CALLS = 10
FEWEST_ROUNDS = 3  # that give a median


@dataclass(frozen=True)
class Pace:
    """How long a case is measured, in seconds."""

    rounds: int = 7  # at most; in each, every side has one burst of calls
    burst: float = 0.03
    # The idle threads of one library spin for a few milliseconds, on the cores that the next needs.
    warm_up: float = 0.01
    long_call: float = 0.4  # hardly feels that, and is not worth making twice
    settling: float = 0.8
    case: float = 3  # a slow case stops after this long, once it has had the fewest rounds


# All headline cases then take under four minutes.
RECORDING = Pace(rounds=5, long_call=0.1, settling=0.3, case=1)
QUICK = Pace(FEWEST_ROUNDS, burst=0.005, warm_up=0.001, long_call=0.005, settling=0.02)


@dataclass(frozen=True)
class Timing:
    """Seconds per call."""

    case: Case
    ours: float
    peer: float
    copy: float
    peaks: tuple[int, int] | None  # for a whole job: our peak memory and the peer's, in bytes

    @property
    def speedup(self) -> float:
        return self.peer / self.ours


def by_caller(timings: Sequence[Timing]) -> dict[str, dict[Kind, Timing]]:
    """The real calls among these, with the one that has the least speed-up last."""
    callers: dict[str, dict[Kind, Timing]] = {}
    for timing in sorted(timings, key=lambda timing: timing.speedup):
        if timing.case.caller:
            callers.setdefault(timing.case.caller, {}).setdefault(timing.case.kind, timing)
    return dict(reversed(callers.items()))


def _burst(call: Callable[[], object], seconds: float) -> float:
    """The median time of as many calls as fit, and of one at least."""
    durations: list[float] = []
    now = time.perf_counter()
    end = now + seconds
    while now < end:
        start = time.perf_counter()
        call()
        now = time.perf_counter()
        durations.append(now - start)
    return median(durations)


def _settle(call: Callable[[], object], seconds: float) -> None:
    end = time.perf_counter() + seconds
    for _ in range(SETTLING_CALLS):
        if time.perf_counter() < end:
            call()


@contextmanager
def _workers_on_other_cores() -> Iterator[None]:
    """Gives this thread a core to itself, and every library's worker threads the rest.

    Linux may otherwise leave two threads of one call on one core, for seconds on end. Each
    then waits out the other's time slice, and every op seems to take 8 ms.
    """
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    if len(cores) < 2:
        yield
        return

    def place(caller: set[int], workers: set[int]) -> None:
        for thread in map(int, os.listdir("/proc/self/task")):
            with suppress(ProcessLookupError):  # it has just ended
                is_caller = thread == threading.get_native_id()
                os.sched_setaffinity(thread, caller if is_caller else workers)

    place({min(cores)}, cores - {min(cores)})
    try:
        yield
    finally:
        place(cores, cores)


def _alternate(calls: Sequence[Callable[[], object]], pace: Pace) -> list[float]:
    """The calls take turns, so that a change in the machine's speed reaches them all."""

    def warm_burst(call: Callable[[], object]) -> float:
        first = _burst(call, pace.warm_up)
        return first if first > pace.long_call else _burst(call, pace.burst)

    for call in calls:
        call()  # starts its threads
    bursts: list[list[float]] = []
    with _workers_on_other_cores():
        for call in calls:
            _settle(call, pace.settling)
        deadline = time.perf_counter() + pace.case
        while len(bursts) < pace.rounds:
            bursts.append([warm_burst(call) for call in calls])
            if len(bursts) >= FEWEST_ROUNDS and time.perf_counter() > deadline:
                break
    return [median(of_one_call) for of_one_call in zip(*bursts, strict=True)]


def _plain_copy(calls: Calls) -> Callable[[], object]:
    """A copy between two existing buffers, whose reads and writes add up to those of the op."""
    traffic = calls.ours().nbytes + sum(tensor.nbytes for tensor in calls.inputs)
    source, destination = torch.ones(2, traffic // 2, dtype=torch.uint8)
    return lambda: destination.copy_(source)


def _prepare(case: Case) -> Calls:
    torch.set_num_threads(case.threads)
    cv2.setNumThreads(case.threads)
    return case.prepare()


def time_case(case: Case, pace: Pace) -> Timing:
    """Our time, the peer's and a plain copy's."""
    calls = _prepare(case)
    ours, peer, copy = _alternate([calls.ours, calls.peer, _plain_copy(calls)], pace)
    has_peaks = case.kind is Kind.JOB and platform.libc_ver()[0] == "glibc"
    peaks = (_peak_bytes(calls.ours), _peak_bytes(calls.peer)) if has_peaks else None
    return Timing(case, ours, peer, copy, peaks)


@dataclass(frozen=True)
class Footprint:
    """What one of our calls costs: its seconds, and bytes."""

    seconds: float
    copy_seconds: float
    inputs: int
    output: int
    peak: int  # the growth of resident memory during the call, the output included


def _process_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def _peak_bytes(call: Callable[[], object]) -> int:
    """How far resident memory grows during the call. Needs Linux and glibc."""
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _process_bytes("VmRSS")
    call()
    return _process_bytes("VmHWM") - before


def footprint(case: Case, pace: Pace) -> Footprint:
    """Our time and memory, without the peer."""
    calls = _prepare(case)
    seconds, copy_seconds = _alternate([calls.ours, _plain_copy(calls)], pace)
    input_bytes = sum(tensor.nbytes for tensor in calls.inputs)
    output_bytes = calls.ours().nbytes
    return Footprint(seconds, copy_seconds, input_bytes, output_bytes, _peak_bytes(calls.ours))
