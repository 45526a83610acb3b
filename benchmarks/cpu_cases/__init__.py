"""The rows of the CPU benchmark: a module per op, each with `cases(settings) -> Iterator[Case]`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import torch
from numpy.typing import NDArray

# A call that only varies a headline case must keep up with its peer.
NO_CLIFF = 0.95
# A call on a tiny tensor may cost five times the peer's.
TINY = 1 / 5


class Kind(Enum):
    """The sections of the recorded table and of the chart, in their order."""

    FORWARD = "Forward passes"
    STEP = "Training steps: forward and backward"
    JOB = "Whole jobs"


@dataclass(frozen=True)
class Settings:
    """What the command line says about inputs."""

    scale: int = 1  # multiplies the work of every case, along one dim of its choice
    sweep: Path | None = None  # for `inputs.load_sweep`


@dataclass(frozen=True)
class Calls:
    """Two ways to the same result. Each allocates its own output."""

    ours: Callable[[], torch.Tensor | NDArray[Any]]  # through the public Python function
    peer: Callable[[], object]
    # With the result of `ours`, these give the bytes that the plain copy moves.
    inputs: tuple[torch.Tensor, ...]


@dataclass(frozen=True)
class Group:
    """Cases whose speed-ups are also judged together."""

    name: str
    target: float  # the least geometric mean


@dataclass(frozen=True)
class Case:
    """One row. Inputs are made in `prepare`, so that a row that is filtered out costs nothing."""

    name: str  # starts with the op: "rotate 90, 1080p RGB uint8"
    peer: str  # "cv2.rotate"
    prepare: Callable[[], Calls]
    target: float = NO_CLIFF  # the least ratio of the peer's time to ours
    headline: bool = False  # one of the rows in the manual and the chart
    threads: int = 2  # on both sides
    kind: Kind = Kind.FORWARD
    group: Group | None = None
    caller: str = ""  # of a real call. Its forward pass and its step share a row of the chart.


def cases_of(settings: Settings) -> list[Case]:
    """The rows of every module in this package, kind by kind."""
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    cases = [case for module in modules for case in module.cases(settings)]
    return [case for kind in Kind for case in cases if case.kind is kind]
