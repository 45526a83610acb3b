"""The chart of the CPU benchmark's headline cases."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.cpu_timing import Timing

BAR_COLOUR = "#2a6fb0"
PEER_COLOUR = "#555555"


def draw_chart(timings: Sequence[Timing], machine: str, path: Path) -> None:
    """One bar per case: the peer's time over ours, the largest on top."""
    ordered = sorted(timings, key=lambda timing: timing.speedup)
    figure = Figure(figsize=(10, 1.3 + 0.4 * len(ordered)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [timing.case.name for timing in ordered],
        [timing.speedup for timing in ordered],
        height=0.65,
        color=BAR_COLOUR,
    )
    labels = [f"{timing.speedup:.1f}x {timing.case.peer}" for timing in ordered]
    axes.bar_label(bars, labels, padding=5)
    axes.axvline(1, color=PEER_COLOUR, linestyle="--", linewidth=1)
    axes.set_xlim(0, 1.45 * ordered[-1].speedup)  # room for the longest bar's label
    axes.set_xlabel("times as fast as the peer (dashed: equal)")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"CPU kernels: {machine}", fontsize="medium")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
