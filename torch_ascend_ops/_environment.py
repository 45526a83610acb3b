"""What serves each device in this install."""

from __future__ import annotations

import importlib

import torch

from . import __version__, _npu
from ._native import INSTRUCTION_SET, ops


def why_no_npu() -> str | None:
    if reason := _npu.unavailable_reason():
        return reason
    return None if torch.get_device_module("npu").is_available() else "torch_npu finds no device"


def _describe_npu() -> list[str]:
    if reason := why_no_npu():
        return [f"npu    unavailable: {reason}"]
    torch_npu, npu = importlib.import_module("torch_npu"), torch.get_device_module("npu")
    versions = f"torch_npu {torch_npu.__version__}, CANN {npu.utils.get_cann_version()}"
    lines = [f"npu    {npu.device_count()} x {npu.get_device_name(0)}, {versions}"]
    served = ops._kernels_on(torch.device("npu"))
    for has_kernel, label in [(True, "Ascend C kernels"), (False, "the reference")]:
        if names := [name for name in served if served[name] == has_kernel]:
            lines.append(f"       {label}: {', '.join(names)}")
    return lines


def describe() -> list[str]:
    """The lines that `python -m torch_ascend_ops info` prints."""
    return [
        f"torch_ascend_ops {__version__} on torch {torch.__version__}",
        f"cpu    {INSTRUCTION_SET} kernels, {torch.get_num_threads()} threads",
        *_describe_npu(),
        "other  the plain-torch reference",
    ]
