"""Loads the native libraries, which define `torch.ops.torch_ascend_ops`."""

from __future__ import annotations

import ctypes
import os
import sys
from functools import partial
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType

import torch

from . import _npu

LIB_DIR = Path(__file__).parent / "lib"
_WIDEST_FIRST = ["avx512", "avx2", "default"]
_OMP_PAUSE_SOFT = 1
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


def _survive_forks(kernels: ctypes.CDLL) -> None:
    """A forked child would wait for ever for the OpenMP threads of its parent, which it lacks.

    So the parent ends them before it forks, and each process starts new ones when it needs them.
    An OpenMP older than 5.0 cannot do that, and there the child keeps to one thread.
    """
    if pause := getattr(kernels, "omp_pause_resource_all", None):
        os.register_at_fork(before=partial(pause, _OMP_PAUSE_SOFT))
    else:
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


def _load_calls_on(kind: str) -> ModuleType:
    path = LIB_DIR / f"lib{kind}s_{sys.implementation.cache_tag}.so"
    if not path.exists():
        raise ImportError(f"torch_ascend_ops was built for another Python. {_HOW_TO_REBUILD}")
    loader = ExtensionFileLoader(f"{__package__}._{kind}_calls", str(path))
    return loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))


_check_torch_version()
INSTRUCTION_SET = _choose_instruction_set()
torch.ops.load_library(LIB_DIR / "libcore.so")
torch.ops.load_library(LIB_DIR / f"libcpu_{INSTRUCTION_SET}.so")
_npu.load()
_survive_forks(ctypes.CDLL(f"{LIB_DIR}/libcpu_{INSTRUCTION_SET}.so"))

core = ctypes.CDLL(f"{LIB_DIR}/libcore.so")
array_calls = _load_calls_on("array")
tensor_calls = _load_calls_on("tensor")
ops = torch.ops.torch_ascend_ops
