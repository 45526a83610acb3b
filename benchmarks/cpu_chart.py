"""The chart of the CPU benchmark's headline cases."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.cpu_cases import Kind
from benchmarks.cpu_timing import Timing

BAR_COLOURS = {Kind.FORWARD: "#2a6fb0", Kind.STEP: "#d9822b", Kind.JOB: "#3d9970"}
PEER_COLOUR = "#555555"
TICKS = [1, 2, 5, 10, 20, 50, 100]


def _draw_section(axes: Axes, kind: Kind, timings: Sequence[Timing]) -> None:
    """One bar per case: the peer's time over ours, the largest on top."""
    ordered = sorted(timings, key=lambda timing: timing.speedup)
    bars = axes.barh(
        [timing.case.name for timing in ordered],
        [timing.speedup for timing in ordered],
        height=0.65,
        color=BAR_COLOURS[kind],
    )
    labels = [f"{timing.speedup:.1f}x {timing.case.peer}" for timing in ordered]
    axes.bar_label(bars, labels, padding=5)
    axes.axvline(1, color=PEER_COLOUR, linestyle="--", linewidth=1)
    axes.set_title(kind.value, loc="left", fontsize="medium", fontweight="bold")
    axes.set_ylim(-0.6, len(ordered) - 0.4)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)


def draw_chart(timings: Sequence[Timing], machine: str, path: Path) -> None:
    """A section for each kind of case, all on one scale."""
    by_kind = {kind: [timing for timing in timings if timing.case.kind is kind] for kind in Kind}
    sections = {kind: section for kind, section in by_kind.items() if section}
    height = 0.9 + 0.45 * len(sections) + 0.28 * len(timings)
    figure = Figure(figsize=(10, height), layout="constrained")
    heights = [len(section) for section in sections.values()]
    column = figure.subplots(len(sections), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (kind, section) in zip(column, sections.items(), strict=True):
        _draw_section(axes, kind, section)
    # Speed-ups run from 1 to 50 and more. The rest of the width is for the longest bar's label.
    speedups = [timing.speedup for timing in timings]
    column[-1].set_xscale("log")
    column[-1].set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    column[-1].set_xlim(0.8 * min(1, *speedups), 5 * max(speedups))
    column[-1].set_xlabel("times as fast as the peer (logarithmic; dashed: equal)")
    figure.suptitle(f"CPU kernels: {machine}", fontsize="medium")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
