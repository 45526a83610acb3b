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
from typing import Any

import torch
from torch import Tensor

from ._declaration import Sample
from ._environment import describe
from ._selftest import by_reference, check, dtype_name, dtypes_on, samples, seeded_inputs

_SECONDS_PER_TIMING = 0.3
_SECONDS_UNTIL_HUNG = 300
_COLUMNS = "Call", "Result and gradient", "Timed on", "Peer", "Forward, ms", "Training step, ms"


def _milliseconds(call: Callable[[], Any], device: torch.device) -> float:
    """The median, after one call that is not counted."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < _SECONDS_PER_TIMING:
        start = time.perf_counter()
        call()
        torch.get_device_module(device).synchronize(device)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1000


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


def _timings(sample: Sample, size: int, device: torch.device) -> list[str]:
    """The cells from "Timed on" to the end."""
    dtype = sample.usual_dtype
    inputs = [x.to(device) for x in seeded_inputs(sample, dtype, size)]
    peer = sample.peer or partial(by_reference, sample.function)

    def compare(prepare: Callable[..., Callable[[], Any] | None]) -> str:
        if (call := prepare(sample.function, inputs)) is None:
            return ""
        ours = _milliseconds(call, device)
        try:
            theirs = _milliseconds(prepare(peer, inputs) or call, device)
        except RuntimeError as error:
            return f"{ours:.3g}; the peer fails with {_first_line(error)}"
        return f"{ours:.3g} / {theirs:.3g} = {theirs / ours:.1f}x"

    shape = f"{dtype_name(dtype)} {list(max(inputs, key=Tensor.numel).shape)}"
    return [shape, "torch's" if sample.peer else "reference", compare(_forward), compare(_step)]


def _row(sample: Sample, device: torch.device, small: bool) -> tuple[bool, list[str]]:
    for dtype in dtypes_on(sample, device):
        ok, outcome = check(sample, dtype, device)
        if not ok:
            return False, [f"**FAILED** in {dtype_name(dtype)}: {outcome.splitlines()[0]}"]
    size = sample.large if small else sample.timed
    return True, ["ok", *(_timings(sample, size, device) if sample.timed else [])]


def _work(results: Connection, labels: list[str], device: torch.device, small: bool) -> None:
    by_label = {sample.label: sample for sample in samples()}
    for label in labels:
        try:
            results.send(_row(by_label[label], device, small))
        except Exception as error:
            results.send((False, [f"**FAILED** with {_first_line(error)}"]))


def _rows(labels: list[str], device: torch.device, small: bool) -> Iterator[tuple[bool, list[str]]]:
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
                ok, cells = receiver.recv() if answered else (False, ["**FAILED**: it hangs"])
            except EOFError:
                worker.join()
                ok, cells = False, [f"**FAILED**: the process died with status {worker.exitcode}"]
            yield ok, [labels[0], *cells]
            labels = labels[1:]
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
    outcomes = []
    for ok, cells in _rows([s.label for s in samples() if only in s.label], device, small):
        add(_table_line(cells))
        outcomes.append(ok)
    add("", f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return all(outcomes), "\n".join(lines) + "\n"
