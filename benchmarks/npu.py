"""Modelled times of the Ascend C kernels: `python -m sim -m benchmarks.npu`."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import torch

import sim
from benchmarks.inputs import frames
from benchmarks.npu_cases import Case, all_cases
from sim.profiling import Profile

# The limit is the time that inputs and outputs need at the memory's nominal 1.6 TB/s. Those of a
# backward pass are the call's inputs, the upstream gradient and the gradients that it returns.
BYTES_PER_US = 1.6e6
PIPE_NAMES = {"scalar": "scalar", "vector": "vector", "mte2": "DMA in", "mte3": "DMA out"}
HEADINGS = ("Modelled, us", "Limit, us", "Ratio", "Target", "Busiest pipe")


def _print_row(name: str, name_width: int, cells: Sequence[str]) -> None:
    padded = (cell.rjust(len(heading)) for cell, heading in zip(cells, HEADINGS, strict=True))
    print(f"| {name:<{name_width}} | {' | '.join(padded)} |", flush=True)


def _profile(case: Case) -> tuple[Profile, int]:
    """The case's pass, and the bytes of the tensors that it takes and returns."""
    inputs = [tensor.to("npu") for tensor in case.make_inputs()]
    if case.gradients_of:
        leaves = [inputs[index].requires_grad_() for index in case.gradients_of]
        output = case.call(*inputs)
        upstream = frames(output.shape, output.dtype, seed=1).to("npu")
        with sim.profile() as profile:
            gradients = torch.autograd.grad(output, leaves, upstream)
        tensors = (*inputs, upstream, *gradients)
    else:
        with sim.profile() as profile:
            tensors = (*inputs, case.call(*inputs))
    return profile, sum(tensor.nbytes for tensor in tensors)


def run(case: Case, name_width: int) -> bool:
    """Prints the case's row, and returns whether it is within its target."""
    profile, moved_bytes = _profile(case)
    limit_us = moved_bytes / BYTES_PER_US
    ratio = profile.time_us / limit_us
    target = case.target_us / limit_us if case.target_us else case.target
    pipe, share = max(profile.shares.items(), key=lambda item: item[1])
    cells = (
        f"{profile.time_us:.1f}",
        f"{limit_us:.1f}",
        f"{ratio:.2f}",
        f"{target:.3g}" if target else "",
        f"{PIPE_NAMES[pipe]} {share:.0%}",
    )
    _print_row(case.name, name_width, cells)
    if profile.builtins:
        print(f"The row above leaves out these built-in ops: {sorted(set(profile.builtins))}")
    return target is None or ratio <= target


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sim -m benchmarks.npu", description=__doc__)
    parser.add_argument(
        "-k", dest="pattern", default="", help="only the cases whose name matches this regex"
    )
    parser.add_argument(
        "--sweep", type=Path, help="an .npz with `points` (P, 3+) and `boxes_bottom` (N, 7)"
    )
    arguments = parser.parse_args()
    if not hasattr(torch, "npu"):
        parser.error(f"the simulated NPU is missing: run this as `{parser.prog}`")
    if arguments.sweep and not arguments.sweep.is_file():
        parser.error(f"--sweep: {arguments.sweep} is not a file")
    cases = [case for case in all_cases(arguments.sweep) if re.search(arguments.pattern, case.name)]
    if not cases:
        parser.error(f"no case's name matches {arguments.pattern!r}")

    print("Times are modelled by the simulator, and were not measured on a card.\n")
    name_width = max(len(case.name) for case in cases)
    _print_row("Case", name_width, HEADINGS)
    _print_row("-" * name_width, name_width, [":".rjust(len(text), "-") for text in HEADINGS])
    missed = [case.name for case in cases if not run(case, name_width)]
    for name in missed:
        print(f"Above its target: {name}")


if __name__ == "__main__":
    main()
