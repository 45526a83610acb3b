"""The rows of the NPU benchmark: a module per op, each with `cases(sweep) -> Iterator[Case]`.

`sweep` is the path for `inputs.load_sweep`, or None.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import torch

FULL_HD = (1080, 1920)
# No row of it starts on a block or a cache line.
ODD_HD = (1083, 1917)


@dataclass(frozen=True)
class Case:
    """One row. Inputs are made on demand, so that a row that is filtered out costs nothing."""

    name: str  # starts with the op: "rotate 90, half (4,3,1080,1920)"
    call: Callable[..., torch.Tensor]  # the public function, given the inputs on the NPU
    make_inputs: Callable[[], tuple[torch.Tensor, ...]]  # on the CPU
    target: float | None = None  # the highest ratio of the modelled time to the limit
    # If any are named, the row times the backward pass that gives these inputs' gradients.
    gradients_of: tuple[int, ...] = ()
    target_us: float | None = None  # in the place of `target`: the highest modelled time


def describe(shape: tuple[int, ...], dtype: torch.dtype) -> str:
    """A tensor as the names of cases give it: "float16 (4,3,1080,1920)"."""
    return f"{str(dtype).removeprefix('torch.')} ({','.join(map(str, shape))})"


def all_cases(sweep: Path | None) -> list[Case]:
    """The rows of every module in this package."""
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return [case for module in modules for case in module.cases(sweep)]
