"""Times the CPU kernels against torch and OpenCV: `python -m benchmarks.cpu`."""

import argparse
import platform
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

import cv2
import torch
from tqdm import tqdm

from benchmarks.cpu_cases import Case, Kind, Settings, cases_of
from benchmarks.cpu_chart import draw_chart
from benchmarks.cpu_sweep import random_cases
from benchmarks.cpu_timing import QUICK, RECORDING, Pace, Timing, by_caller, footprint, time_case

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cpu-kernels.md"
CHART = PAGE.parent / "images" / "cpu-speed.png"
SCALE = 10
WORST = 10
MEGABYTE = 1e6
COMPARISON = ["Case", "Peer", "Ours, ms", "Peer, ms", "Speed-up"]


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


class Table:
    """A Markdown table that is printed row by row, above the progress bar."""

    def __init__(self, cases: Sequence[Case], headings: Sequence[str]) -> None:
        self.cases = cases
        entries = {"Case": [case.name for case in cases], "Peer": [case.peer for case in cases]}
        self.widths = [max(map(len, [name, *entries.get(name, [])])) for name in headings]
        self.print(*headings)
        self.print(*("-" * width for width in self.widths))

    def print(self, *cells: str) -> None:
        padded = (cell.ljust(width) for cell, width in zip(cells, self.widths, strict=True))
        tqdm.write(_row(*padded))

    def cases_with_progress(self) -> Iterator[Case]:
        with tqdm(self.cases, unit="case", leave=False, disable=None) as progress:
            for case in progress:
                progress.set_description(case.name)
                yield case


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:.0f}"


def _machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else []
    return (
        f"{models[0] if models else platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"
        f", torch {torch.__version__}, OpenCV {cv2.__version__}"
    )


def _comparison(timing: Timing) -> list[str]:
    times = map(_milliseconds, (timing.ours, timing.peer))
    return [timing.case.name, timing.case.peer, *times, f"{timing.speedup:.2f}x"]


def _peak_memory(timings: Sequence[Timing]) -> list[str]:
    """A table of the rows that have a peak, if any has."""
    rows = [
        _row(timing.case.name, *(f"{peak / MEGABYTE:.0f}" for peak in timing.peaks))
        for timing in timings
        if timing.peaks
    ]
    return rows and ["", _row("Peak memory", "Ours, MB", "Peer, MB"), "|---|--:|--:|", *rows]


def _real_calls(timings: Sequence[Timing]) -> list[str]:
    """A row for each caller, and the geometric means."""
    callers = by_caller(timings)
    kinds = (Kind.FORWARD, Kind.STEP)

    def cell(timing: Timing | None) -> str:
        return f"{_milliseconds(timing.ours)} ms, {timing.speedup:.1f}x" if timing else ""

    def mean(kind: Kind) -> str:
        speedups = [row[kind].speedup for row in callers.values() if kind in row]
        return f"**{geometric_mean(speedups):.1f}x**"

    return [
        _row("grid_sample in real programs, against torch", "Forward", "Step"),
        "|---|--:|--:|",
        *(_row(name, *(cell(row.get(kind)) for kind in kinds)) for name, row in callers.items()),
        _row("**Geometric mean**", *map(mean, kinds)),
    ]


def record(timings: Sequence[Timing]) -> None:
    """Replaces what stands between the two comments in the manual."""
    start, end = "<!-- speed -->", "<!-- end of speed -->"
    before, _, rest = PAGE.read_text().partition(start)
    _, after = rest.split(end)
    lines = [start, f"{_machine()}:", "", *_real_calls(timings), ""]
    lines += [_row(*COMPARISON), "|---|---|--:|--:|--:|"]
    others = (timing for timing in timings if not timing.case.caller)
    for kind, section in groupby(others, lambda timing: timing.case.kind):
        lines.append(_row(f"**{kind.value}**", *[""] * (len(COMPARISON) - 1)))
        lines += [_row(*_comparison(timing)) for timing in section]
    PAGE.write_text(before + "\n".join([*lines, *_peak_memory(timings), "", end]) + after)


def compare_with_peers(cases: Sequence[Case], pace: Pace) -> list[Timing]:
    """Prints a row per case, and then the cases that missed their target."""
    table = Table(cases, [*COMPARISON, "Target", "Ours / copy"])
    timings = []
    for case in table.cases_with_progress():
        timing = time_case(case, pace)
        timings.append(timing)
        table.print(*_comparison(timing), f"{case.target:g}x", f"{timing.ours / timing.copy:.1f}")
    for line in _peak_memory(timings):
        print(line)
    for group in dict.fromkeys(case.group for case in cases):
        if group:
            speedups = [timing.speedup for timing in timings if timing.case.group == group]
            print(
                f"Geometric mean of {len(speedups)} {group.name}: "
                f"{geometric_mean(speedups):.2f}x, target {group.target:g}x"
            )
    missed = [timing.case.name for timing in timings if timing.speedup < timing.case.target]
    print(f"\n{len(timings) - len(missed)} of {len(timings)} cases reach their target.")
    for name in missed:
        print(f"Below its target: {name}")
    return timings


def find_worst(cases: Sequence[Case], pace: Pace) -> None:
    """Prints the cases with the least speed-ups."""
    progress = tqdm(cases, unit="case", leave=False, disable=None)
    timings = sorted((time_case(case, pace) for case in progress), key=lambda one: one.speedup)
    table = Table([timing.case for timing in timings[:WORST]], COMPARISON)
    for timing in timings[:WORST]:
        table.print(*_comparison(timing))
    mean = geometric_mean(timing.speedup for timing in timings)
    print(f"\nThe worst of {len(timings)} cases, whose geometric mean is {mean:.2f}x.")


def compare_sizes(cases: Sequence[Case], settings: Settings, pace: Pace) -> None:
    """Prints how time and memory grow from each case to the same at ten times the size."""
    # A name may hold a shape, which changes with the scale.
    names = (case.name for case in cases_of(settings))
    scaled = dict(zip(names, cases_of(replace(settings, scale=SCALE)), strict=True))
    times = ["Ours, ms", f"At {SCALE}x, ms", "Growth", "Copy's growth"]
    table = Table(cases, ["Case", *times, "Inputs, MB", "Output, MB", "Peak, MB"])
    for case in table.cases_with_progress():
        small, large = footprint(case, pace), footprint(scaled[case.name], pace)
        table.print(
            case.name,
            _milliseconds(small.seconds),
            _milliseconds(large.seconds),
            f"{large.seconds / small.seconds:.1f}x",
            f"{large.copy_seconds / small.copy_seconds:.1f}x",
            *(f"{size / MEGABYTE:.0f}" for size in (large.inputs, large.output, large.peak)),
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpu", description=__doc__)
    whole_or_part = parser.add_mutually_exclusive_group()
    whole_or_part.add_argument(
        "--record",
        action="store_true",
        help=f"only the headline cases, into {PAGE.name} and its chart",
    )
    whole_or_part.add_argument(
        "-k", dest="pattern", type=re.compile, help="only the cases whose name matches this regex"
    )
    parser.add_argument(
        "--random",
        type=int,
        metavar="N",
        help=f"N random calls of grid_sample in place of the cases; prints the {WORST} worst",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the random calls (default: 0)")
    parser.add_argument("--quick", action="store_true", help="short bursts, for a rough figure")
    parser.add_argument(
        "--rounds",
        type=int,
        help="most bursts per side (default: 7, or fewer with --record or --quick)",
    )
    parser.add_argument(
        "--sweep", type=Path, help="an .npz with `points` (P, 3+) and `boxes_bottom` (N, 7)"
    )
    parser.add_argument(
        "--scale",
        action="store_true",
        help=f"time and peak memory of the headline cases at {SCALE} times the size (Linux)",
    )
    parser.add_argument("--chart", type=Path, help="draw a chart of the results there")
    return parser


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    for option, count in [("--rounds", arguments.rounds), ("--random", arguments.random)]:
        if count is not None and count < 1:
            parser.error(f"{option} must be 1 or more, but got {count}")
    if arguments.random and (arguments.record or arguments.scale or arguments.chart):
        parser.error("--random only prints, so it does not go with --record, --scale or --chart")
    if arguments.sweep and not arguments.sweep.is_file():
        parser.error(f"--sweep: {arguments.sweep} is not a file")
    if arguments.record and arguments.scale:
        parser.error("--record takes the cases at their own size, so it does not go with --scale")
    settings = Settings(sweep=arguments.sweep)
    pace = (
        QUICK if arguments.quick or arguments.random else RECORDING if arguments.record else Pace()
    )
    pace = replace(pace, rounds=arguments.rounds or pace.rounds)
    cases = (
        random_cases(arguments.random, arguments.seed) if arguments.random else cases_of(settings)
    )
    if arguments.pattern:
        cases = [case for case in cases if arguments.pattern.search(case.name)]
    elif arguments.scale or arguments.record:
        # At ten times their size some real calls need several gigabytes.
        cases = [case for case in cases if case.headline and not (arguments.scale and case.caller)]
    if not cases:
        parser.error(f"no case's name matches {arguments.pattern.pattern!r}")

    print(f"{_machine()}\n")
    if arguments.random:
        find_worst(cases, pace)
        return
    if arguments.scale:
        compare_sizes(cases, settings, pace)
        return
    timings = compare_with_peers(cases, pace)
    if arguments.record:
        record(timings)
    chart = arguments.chart or (CHART if arguments.record else None)
    if chart:
        headlines = [timing for timing in timings if timing.case.headline]
        draw_chart(headlines or timings, _machine(), chart)
        print(f"Chart: {chart}")


if __name__ == "__main__":
    main()
