"""`python -m torch_ascend_ops info`, `selftest` and `bench`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import torch

from ._bench import bench
from ._environment import describe, why_no_npu
from ._selftest import samples, selftest


def _device(text: str) -> torch.device:
    if text.startswith("npu") and (reason := why_no_npu()):
        raise argparse.ArgumentTypeError(f"{text} is unavailable: {reason}")
    try:
        return torch.empty(0, device=text).device
    except (RuntimeError, AssertionError) as error:  # torch asserts on a backend that it lacks
        raise argparse.ArgumentTypeError(f"{text} is unavailable: {error}") from error


def _part_of_a_label(text: str) -> str:
    if not any(text in sample.label for sample in samples()):
        raise argparse.ArgumentTypeError(f"no call has {text!r} in its name")
    return text


def _report_path(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{path} must name a file in a folder that exists")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m torch_ascend_ops")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="say which backend serves each device")
    test = commands.add_parser("selftest", help="compare every op and gradient with the reference")
    test.add_argument("--device", type=_device, help="default: the CPU, and the NPU if usable")
    timing = commands.add_parser("bench", help="check and time every op, and report in Markdown")
    timing.add_argument("--device", type=_device, help="default: the NPU if usable, else the CPU")
    timing.add_argument("--output", type=_report_path, help="also write the report to this file")
    timing.add_argument(
        "--only", type=_part_of_a_label, default="", help="calls with this in their name"
    )
    timing.add_argument("--small", action="store_true", help="time the self-test's small inputs")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    usable = ["cpu"] if why_no_npu() else ["cpu", "npu"]
    if arguments.command == "bench":
        device = arguments.device or _device(usable[-1])
        passed, report = bench(device, arguments.only, arguments.small)
        if arguments.output:
            arguments.output.write_text(report)
        return 0 if passed else 1
    print(*describe(), sep="\n")
    if arguments.command == "info":
        return 0
    return 0 if selftest([arguments.device] if arguments.device else usable) else 1


if __name__ == "__main__":
    sys.exit(main())
