"""Our modelled times for 3-D grid_sample, beside those measured on a card for CANN's own.

The cases and the measured times are cann-bench's (github.com/hicann/cann-bench at a129336): device
time on an Ascend 910B2, with L2 cleared. Its one case without a random grid is case 13 of the
simulator's calibration.
"""

import argparse
import statistics
from typing import NamedTuple

import torch

import sim
import torch_ascend_ops
from benchmarks.inputs import random_grid
from benchmarks.npu_cases import describe


class Measured(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype
    mode: str
    padding: str
    align_corners: bool
    time_us: float
    size: tuple[int, ...] | None = None  # of the output, if not the input's


HALF, FLOAT = torch.float16, torch.float32
MEASURED = {
    1: Measured((2, 32, 32, 32, 32), HALF, "bilinear", "zeros", False, 348.83),
    2: Measured((4, 64, 16, 16, 16), FLOAT, "bilinear", "zeros", False, 186.26),
    3: Measured((2, 128, 8, 8, 8), HALF, "nearest", "zeros", True, 56.34),
    4: Measured((4, 64, 32, 32, 32), FLOAT, "bilinear", "border", True, 941.94),
    5: Measured((2, 128, 64, 64, 64), HALF, "nearest", "reflection", False, 1152.44),
    6: Measured((4, 256, 32, 32, 32), FLOAT, "bilinear", "border", False, 3420.13),
    7: Measured((3, 31, 31, 31, 31), HALF, "bilinear", "zeros", False, 449.99),
    8: Measured((2, 63, 15, 15, 15), FLOAT, "nearest", "zeros", True, 63.42),
    9: Measured((3, 47, 23, 23, 23), HALF, "bilinear", "reflection", False, 311.21),
    10: Measured((5, 97, 43, 43, 43), FLOAT, "bilinear", "zeros", True, 4893.64),
    11: Measured((2, 33, 33, 33, 33), HALF, "bilinear", "border", True, 402.99),
    12: Measured((3, 7, 13, 17, 4001), FLOAT, "nearest", "zeros", False, 153.94, (7, 13, 17)),
    13: Measured((2, 31, 31, 31, 31), HALF, "bilinear", "zeros", False, 354.23),
    14: Measured((2, 11, 13, 17, 19), FLOAT, "bilinear", "zeros", False, 115.46, (11, 13, 17)),
    16: Measured((2, 16, 63, 63, 63), FLOAT, "bilinear", "zeros", False, 572.73, (16, 63, 63)),
    17: Measured(
        (3, 63, 63, 127, 127), HALF, "bilinear", "reflection", True, 21427.99, (127, 63, 127)
    ),
    18: Measured((2, 32, 15, 15, 15), FLOAT, "nearest", "border", True, 47.94),
    19: Measured((4, 31, 31, 31, 31), HALF, "bilinear", "zeros", True, 556.45),
    20: Measured((2, 63, 63, 127, 127), FLOAT, "bilinear", "border", True, 9337.41, (63, 63, 127)),
}


def modelled_us(case: Measured) -> float:
    # Time does not depend on the pixels' values.
    input = torch.empty(case.shape, dtype=case.dtype, device="npu")
    grid = random_grid(case.shape[0], case.size or case.shape[2:]).to(case.dtype).to("npu")
    with sim.profile() as profile:
        torch_ascend_ops.grid_sample(input, grid, case.mode, case.padding, case.align_corners)
    return profile.time_us


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sim -m benchmarks.npu_against_cann", description=__doc__
    )
    parser.add_argument("cases", nargs="*", type=int, help="their numbers; by default all")
    numbers = parser.parse_args().cases or list(MEASURED)
    if not hasattr(torch, "npu"):
        parser.error(f"the simulated NPU is missing: run this as `{parser.prog}`")
    if unknown := set(numbers) - MEASURED.keys():
        parser.error(f"the cases are {list(MEASURED)}, but got {sorted(unknown)}")

    print("| Case | Input | Mode | CANN, measured, us | Ours, modelled, us | Measured / modelled |")
    print("|--:|---|---|--:|--:|--:|")
    ratios = []
    for number in numbers:
        case = MEASURED[number]
        ours = modelled_us(case)
        ratios.append(case.time_us / ours)
        print(
            f"| {number} | {describe(case.shape, case.dtype)} | {case.mode}, {case.padding} "
            f"| {case.time_us:.0f} | {ours:.0f} | {ratios[-1]:.2f} |",
            flush=True,
        )
    print(f"\nLeast {min(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
