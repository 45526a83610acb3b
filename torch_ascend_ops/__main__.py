"""`python -m torch_ascend_ops info` and `python -m torch_ascend_ops selftest`."""

from __future__ import annotations

import argparse
import sys

import torch

from . import __version__, _npu
from ._native import INSTRUCTION_SET, ops
from ._selftest import selftest


def _why_no_npu() -> str | None:
    if reason := _npu.unavailable_reason():
        return reason
    return None if torch.get_device_module("npu").is_available() else "torch_npu finds no device"


def _info() -> None:
    print(f"torch_ascend_ops {__version__} on torch {torch.__version__}")
    print(f"cpu    {INSTRUCTION_SET} kernels, {torch.get_num_threads()} threads")
    if reason := _why_no_npu():
        print(f"npu    unavailable: {reason}")
    else:
        npu = torch.get_device_module("npu")
        print(f"npu    {npu.device_count()} x {npu.get_device_name(0)}")
        served = ops._kernels_on(torch.device("npu"))
        for has_kernel, label in [(True, "Ascend C kernels"), (False, "the reference")]:
            if names := [name for name in served if served[name] == has_kernel]:
                print(f"         {label}: {', '.join(names)}")
    print("other  the plain-torch reference")


def _device(text: str) -> torch.device:
    if text.startswith("npu") and (reason := _why_no_npu()):
        raise argparse.ArgumentTypeError(f"{text} is unavailable: {reason}")
    try:
        return torch.empty(0, device=text).device
    except (RuntimeError, AssertionError) as error:  # torch asserts on a backend that it lacks
        raise argparse.ArgumentTypeError(f"{text} is unavailable: {error}") from error


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m torch_ascend_ops")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="say which backend serves each device")
    test = commands.add_parser("selftest", help="compare every op with the reference")
    test.add_argument("--device", type=_device, help="default: the CPU, and the NPU if usable")
    arguments = parser.parse_args()
    _info()
    if arguments.command == "info":
        return 0
    usable = ["cpu"] if _why_no_npu() else ["cpu", "npu"]
    return 0 if selftest([arguments.device] if arguments.device else usable) else 1


if __name__ == "__main__":
    sys.exit(main())
