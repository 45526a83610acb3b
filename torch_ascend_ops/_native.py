"""Loads the native libraries, which define `torch.ops.torch_ascend_ops`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch

from . import _npu

LIB_DIR = Path(__file__).parent / "lib"
_WIDEST_FIRST = ["avx512", "avx2", "default"]
_HOW_TO_REBUILD = (
    "Rebuild it from its source folder with `pip install --force-reinstall --no-deps "
    "--no-cache-dir .`, or with `make install` in a development checkout."
)


def _check_torch_version() -> None:
    stamp = LIB_DIR / "torch_version.txt"
    if not stamp.exists():
        raise ImportError(f"torch_ascend_ops has no libraries in {LIB_DIR}. {_HOW_TO_REBUILD}")
    built_for = stamp.read_text()
    # The part after "+" names the accelerator, which does not change the C++ interface.
    if built_for.split("+")[0] != torch.__version__.split("+")[0]:
        raise ImportError(
            f"torch_ascend_ops was built for torch {built_for}, but torch {torch.__version__} is "
            f"installed. {_HOW_TO_REBUILD}"
        )


def _choose_instruction_set() -> str:
    """The widest one built that torch would use, so that ATEN_CPU_CAPABILITY governs both."""
    capability = torch.backends.cpu.get_cpu_capability().lower()
    widest = _WIDEST_FIRST.index(capability if capability in _WIDEST_FIRST else "default")
    for name in _WIDEST_FIRST[widest:]:
        if (LIB_DIR / f"libcpu_{name}.so").exists():
            return name
    raise ImportError(f"torch_ascend_ops has no kernels for a {capability} CPU. {_HOW_TO_REBUILD}")


_check_torch_version()
INSTRUCTION_SET = _choose_instruction_set()
torch.ops.load_library(LIB_DIR / "libcore.so")
torch.ops.load_library(LIB_DIR / f"libcpu_{INSTRUCTION_SET}.so")
_npu.load()

ops = torch.ops.torch_ascend_ops
# Python's registrations on the ops; they last as long as this object.
library = torch.library.Library("torch_ascend_ops", "FRAGMENT")


def with_defaults(name: str, function: Callable[..., Any], skip: int = 0) -> Callable[..., Any]:
    """Restores the default arguments that the dispatcher leaves out of a call into Python.

    The first `skip` arguments of `function` are not the op's.
    """
    defaults = [argument.default_value for argument in getattr(ops, name).default._schema.arguments]
    return lambda *args: function(*args, *defaults[len(args) - skip :])


def check_arguments(op: Any, args: Sequence[Any], mapped_dims: Sequence[int | None] = ()) -> None:
    """Runs the op's checks and no kernel, leaving out each tensor's entry in `mapped_dims`."""

    def on_meta(arg: Any, mapped_dim: int | None) -> Any:
        if not isinstance(arg, torch.Tensor):
            return arg
        shape = [size for dim, size in enumerate(arg.shape) if dim != mapped_dim]
        return torch.empty(shape, dtype=arg.dtype, device="meta")

    op(*(on_meta(arg, dim) for arg, dim in zip_longest(args, mapped_dims)))
