"""An A4 page at 300 dpi."""

from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.inputs import frames
from benchmarks.npu_cases import Case, describe
from torch_ascend_ops import cv

PAGE = (3508, 2480)
METHODS = {"mean": cv.ADAPTIVE_THRESH_MEAN_C, "Gaussian": cv.ADAPTIVE_THRESH_GAUSSIAN_C}


def _case(method: str, window: int, target: float | None = None) -> Case:
    return Case(
        f"adaptiveThreshold {method} of {window}, {describe(PAGE, torch.uint8)}",
        lambda page: cv.adaptiveThreshold(page, 255, METHODS[method], cv.THRESH_BINARY, window, 5),
        lambda: (frames(PAGE, torch.uint8),),
        target,
    )


def cases(_sweep: Path | None) -> Iterator[Case]:
    yield _case("mean", 31, target=8)
    yield _case("mean", 201, target=9)
    yield _case("mean", 601, target=9)
    yield _case("Gaussian", 31)
