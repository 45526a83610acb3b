"""Checks and times every op on one device, and reports it in Markdown."""

from __future__ import annotations

import multiprocessing
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._declaration import Sample
from ._environment import describe
from ._selftest import by_reference, check, dtype_name, dtypes_on, samples, seeded_inputs

_SECONDS_PER_TIMING = 0.3
_SECONDS_UNTIL_HUNG = 300
_COLUMNS = "Call", "Result and gradient", "Timed on", "Peer", "Forward, ms", "Training step, ms"
# Times are noisy if their middle half spreads over more than this share of their median.
_TOO_NOISY = 0.25
_FEWEST_TIMES = 4


class _Row(NamedTuple):
    ok: bool
    cells: list[str]
    noisy: bool = False


class _Timing(NamedTuple):
    milliseconds: float  # the median
    noisy: bool


def summarise(seconds: Sequence[float]) -> _Timing:
    low, median, high = statistics.quantiles(seconds, method="inclusive")
    # Under a steady load the times agree, but a lucky call shows how much faster they could be.
    return _Timing(median * 1000, high - low > _TOO_NOISY * median or median > 2 * min(seconds))


def _time(call: Callable[[], Any], device: torch.device) -> _Timing:
    """The first call is not counted."""
    times: list[float] = []
    total = 0.0
    while len(times) <= _FEWEST_TIMES or total - times[0] < _SECONDS_PER_TIMING:
        start = time.perf_counter()
        call()
        torch.get_device_module(device).synchronize(device)
        times.append(time.perf_counter() - start)
        total += times[-1]
    return summarise(times[1:])


def _forward(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Callable[[], Any]:
    return partial(function, *inputs)


def _step(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Callable[[], Any] | None:
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    result = function(*leaves)
    if not result.requires_grad:
        return None
    upstream, wanted = torch.ones_like(result), [x for x in leaves if x.requires_grad]
    return lambda: torch.autograd.grad(function(*leaves), wanted, upstream, allow_unused=True)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0].replace("|", "/")


def _timed_row(sample: Sample, size: int, device: torch.device) -> _Row:
    timings: list[_Timing] = []
    dtype = sample.usual_dtype
    inputs = [x.to(device) for x in seeded_inputs(sample, dtype, size)]
    peer = sample.peer or partial(by_reference, sample.function)

    def milliseconds(call: Callable[[], Any]) -> float:
        timings.append(_time(call, device))
        return timings[-1].milliseconds

    def compare(prepare: Callable[..., Callable[[], Any] | None]) -> str:
        if (call := prepare(sample.function, inputs)) is None:
            return ""
        ours = milliseconds(call)
        try:
            theirs = milliseconds(prepare(peer, inputs) or call)
        except RuntimeError as error:
            return f"{ours:.3g}; the peer fails with {_first_line(error)}"
        return f"{ours:.3g} / {theirs:.3g} = {theirs / ours:.1f}x"

    shape = f"{dtype_name(dtype)} {list(max(inputs, key=Tensor.numel).shape)}"
    cells = [shape, "torch's" if sample.peer else "reference", compare(_forward), compare(_step)]
    return _Row(True, ["ok", *cells], any(timing.noisy for timing in timings))


def _row(sample: Sample, device: torch.device, small: bool) -> _Row:
    for dtype in dtypes_on(sample, device):
        ok, outcome = check(sample, dtype, device)
        if not ok:
            return _Row(False, [f"**FAILED** in {dtype_name(dtype)}: {outcome.splitlines()[0]}"])
    size = sample.large if small else sample.timed
    return _timed_row(sample, size, device) if sample.timed else _Row(True, ["ok"])


def _work(results: Connection, labels: list[str], device: torch.device, small: bool) -> None:
    by_label = {sample.label: sample for sample in samples()}
    for label in labels:
        try:
            results.send(_row(by_label[label], device, small))
        except Exception as error:
            results.send(_Row(False, [f"**FAILED** with {_first_line(error)}"]))


def _rows(labels: list[str], device: torch.device, small: bool) -> Iterator[_Row]:
    """From a worker process that is replaced after each failure.

    A fault on a card may kill the process, hang it, or make torch_npu drop all its later ops.
    """
    context = multiprocessing.get_context("spawn")
    while labels:
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(sender, labels, device, small), daemon=True)
        worker.start()
        sender.close()
        ok = True
        while ok and labels:
            try:
                answered = receiver.poll(_SECONDS_UNTIL_HUNG)
                row = receiver.recv() if answered else _Row(False, ["**FAILED**: it hangs"])
            except EOFError:
                worker.join()
                row = _Row(False, [f"**FAILED**: the process died with status {worker.exitcode}"])
            yield row._replace(cells=[labels[0], *row.cells])
            ok, labels = row.ok, labels[1:]
        worker.kill()
        worker.join()


def _table_line(cells: Sequence[str]) -> str:
    return f"| {' | '.join([*cells, *[''] * (len(_COLUMNS) - len(cells))])} |"


def bench(device: torch.device, only: str = "", small: bool = False) -> tuple[bool, str]:
    """Prints the report as it grows. Returns whether every check passed, and the report."""
    lines: list[str] = []

    def add(*new: str) -> None:
        lines.extend(new)
        print(*new, sep="\n", flush=True)

    add(f"## torch_ascend_ops on {device}", "")
    # Whoever stands in for the device can say here what that means for the times.
    if note := os.environ.get("TORCH_ASCEND_OPS_BENCH_NOTE"):
        add(f"**{note}**", "")
    host = f"Python {sys.version.split()[0]} on {platform.machine()}"
    add("```", *describe(), host, "```", "")
    add("Times are ours / the peer's = speed-up. Half of a sampler's points are scattered.")
    add("", _table_line(_COLUMNS), "|---" * len(_COLUMNS) + "|")
    outcomes, noisy = [], []
    for row in _rows([s.label for s in samples() if only in s.label], device, small):
        add(_table_line(row.cells))
        outcomes.append(row.ok)
        if row.noisy:
            noisy.append(row.cells[0])
    if noisy:
        add("", f"**Too noisy to trust:** the times of {'; '.join(noisy)}.")
        add("They varied widely from call to call. Stop other work on this machine, and run again.")
    add("", f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return all(outcomes), "\n".join(lines) + "\n"
