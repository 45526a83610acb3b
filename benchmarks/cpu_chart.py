"""The chart of the CPU benchmark's headline cases."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.cpu_cases import Kind
from benchmarks.cpu_timing import Timing, by_caller

BAR_COLOURS = {Kind.FORWARD: "#2a6fb0", Kind.STEP: "#d9822b", Kind.JOB: "#3d9970"}
PEER_COLOUR = "#555555"
TICKS = [1, 2, 5, 10, 20, 50, 100, 200]


def _finish_section(
    axes: Axes, title: str, labels: Sequence[str], speedups: Sequence[float], room: float
) -> None:
    """The scale goes on to `room` times the largest speed-up, for the longest bar's label."""
    axes.axvline(1, color=PEER_COLOUR, linestyle="--", linewidth=1)
    axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_xlim(0.8 * min(1, *speedups), room * max(speedups))
    axes.set_xlabel("times as fast as the peer (logarithmic; dashed: equal)")


def _draw_real_calls(axes: Axes, timings: Sequence[Timing]) -> None:
    """Two bars for each caller, with our worst at the bottom."""
    callers = by_caller(timings)
    for kind, shift in [(Kind.FORWARD, -0.2), (Kind.STEP, 0.2)]:
        bars = {
            place + shift: row[kind].speedup
            for place, row in enumerate(callers.values())
            if kind in row
        }
        if bars:
            label = f"{kind.name.lower()}: geometric mean {geometric_mean(bars.values()):.1f}x"
            drawn = axes.barh([*bars], [*bars.values()], 0.38, color=BAR_COLOURS[kind], label=label)
            axes.bar_label(drawn, fmt="%.1fx", padding=3, fontsize="small")
    axes.legend(loc="lower right", frameon=False)
    title = "grid_sample in real programs, against torch"
    _finish_section(axes, title, [*callers], [timing.speedup for timing in timings], room=2)


def _draw_others(axes: Axes, timings: Sequence[Timing]) -> None:
    """One bar per case: kind by kind, and in each the largest on top."""
    ordered = sorted(timings, key=lambda timing: ([*Kind].index(timing.case.kind), -timing.speedup))
    speedups = [timing.speedup for timing in ordered]
    colours = [BAR_COLOURS[timing.case.kind] for timing in ordered]
    bars = axes.barh(range(len(ordered)), speedups, 0.65, color=colours)
    labels = [f"{timing.speedup:.1f}x {timing.case.peer}" for timing in ordered]
    axes.bar_label(bars, labels, padding=3, fontsize="small")
    title = "Forward passes, training steps (orange) and whole jobs (green)"
    _finish_section(axes, title, [timing.case.name for timing in ordered], speedups, room=8)


def draw_chart(timings: Sequence[Timing], machine: str, path: Path) -> None:
    """The real calls, and below them the other cases."""
    real = [timing for timing in timings if timing.case.caller]
    others = [timing for timing in timings if not timing.case.caller]
    sections = [
        (draw, section, 0.9 + inches)
        for draw, section, inches in [
            (_draw_real_calls, real, 0.36 * len(by_caller(real))),
            (_draw_others, others, 0.22 * len(others)),
        ]
        if section
    ]
    heights = [height for _, _, height in sections]
    figure = Figure(figsize=(10, 0.3 + sum(heights)), layout="constrained")
    column = figure.subplots(len(sections), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (draw, section, _) in zip(column, sections, strict=True):
        draw(axes, section)
    figure.suptitle(f"CPU kernels: {machine}", fontsize="medium")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
