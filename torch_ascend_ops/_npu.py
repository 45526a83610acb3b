"""Loads the NPU build, where there is one."""

from __future__ import annotations

import importlib
import importlib.util
import os
from pathlib import Path

import torch

# The adapter, with the CANN op package under it.
BUILD_DIR = Path(os.environ.get("TORCH_ASCEND_OPS_NPU_DIR") or Path(__file__).parent / "lib")
_HOW_TO_REBUILD = (
    "With CANN 8.5 or later and torch_npu installed, rebuild it from its source folder with "
    "`pip install --force-reinstall --no-deps --no-cache-dir .`"
)

_reason: str | None = "the NPU build has not been loaded"


def load() -> None:
    """Loads the adapter if it can; otherwise `unavailable_reason` says why not."""
    global _reason
    _reason = _load_or_explain()


def unavailable_reason() -> str | None:
    """Why NPU tensors cannot be served, or None if they can."""
    return _reason


def _load_or_explain() -> str | None:
    if importlib.util.find_spec("torch_npu") is None:
        return "torch_npu is not installed"
    stamp = BUILD_DIR / "torch_npu_version.txt"
    if not stamp.exists():
        return f"this install has no NPU build in {BUILD_DIR}. {_HOW_TO_REBUILD}"
    _add_op_package(BUILD_DIR.resolve() / "vendors" / "torch_ascend_ops")
    try:
        torch_npu = importlib.import_module("torch_npu")
    except (ImportError, RuntimeError) as error:
        return f"torch_npu does not load; has CANN's set_env.sh been sourced? ({error})"
    built_for, installed = stamp.read_text(), torch_npu.__version__
    if built_for.split("+")[0] != installed.split("+")[0]:
        return (
            f"this install was built for torch_npu {built_for}, but {installed} is installed. "
            f"{_HOW_TO_REBUILD}"
        )
    try:
        torch.ops.load_library(BUILD_DIR / "libnpu.so")
    except OSError as error:
        return f"the NPU build does not load ({error.__cause__ or error}). {_HOW_TO_REBUILD}"
    return None


def _add_op_package(package: Path) -> None:
    """Tells CANN where our tiling code and kernels are."""
    known = os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep)
    others = [path for path in known if path not in ("", str(package))]
    os.environ["ASCEND_CUSTOM_OPP_PATH"] = os.pathsep.join([str(package), *others])
