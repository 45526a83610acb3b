"""The published cases, and the same work on the simulator.

The figures come from the best-practice samples of asc-devkit, measured at 1.85 GHz:
add_high_performance (1 to 5), data_copy (6 to 8, 12), bank_conflict_nd2nz (9) and bank_conflict_ub
(10). Case 11 is from its guide's page on low-latency reductions.

Case 13 is case 15 of cann-bench's 3-D grid_sample (github.com/hicann/cann-bench at a129336),
measured on a 910B2: the 4 x 31^3 points of a grid of zeros each read the same 63 halves of their
image. Its time includes a Transpose of about 2%.
"""

import dataclasses
import enum
from dataclasses import dataclass
from pathlib import Path

import torch

import sim


class Structure(enum.IntEnum):
    """The tiling keys of kernels.cpp."""

    SCALAR_ADD = 0
    VECTOR_ADD = 1
    READ = 2
    ADD_WITHIN_UB = 3
    STRIPS_IN_CONFLICT = 4
    STRIPS = 5
    SUM_WITHIN_UB = 6
    READ_IN_STEP = 7
    READ_IN_ROTATION = 8
    READ_ONE_ROW = 9


@dataclass(frozen=True)
class Plan:
    """The tiling struct of kernels.cpp."""

    rows: int
    columns: int
    tile_rows: int = 1
    tile_columns: int = 0
    slots: int = 1
    y_offset: int = 32 * 1024
    z_offset: int = 128 * 1024
    bypass_l2: bool = False
    block_steps: int = 0


@dataclass(frozen=True)
class Case:
    name: str
    description: str
    structure: Structure
    plan: Plan
    cores: int
    published_us: dict[str, float]
    """The time of the task, or of a pipe."""
    fitted: bool = False
    """Whether a constant of the model was taken from it. The others check the model."""
    shrink: int = 1
    """A single core's time grows in step with the rows, so a fraction of them will do."""


def _add(tile: int, slots: int = 1) -> Plan:
    return Plan(8192, 8192, tile_columns=tile, slots=slots)


def _read(bursts: int, burst_bytes: int, columns: int = 12288) -> Plan:
    return Plan(12288, columns, bursts, burst_bytes // torch.half.itemsize)


def _within_ub(y_offset: int, z_offset: int) -> Plan:
    return Plan(1000, 4096, y_offset=y_offset, z_offset=z_offset)


def _times(task: float, vector: float, mte2: float, mte3: float, scalar: float) -> dict[str, float]:
    return {"task": task, "vector": vector, "mte2": mte2, "mte3": mte3, "scalar": scalar}


_BYPASSING = dataclasses.replace(_add(16256, slots=2), y_offset=32512, bypass_l2=True)
_SHARED = Plan(6144, 512, tile_rows=128, tile_columns=64, bypass_l2=True)

# fmt: off
CASES = (
    Case("1", "Add on the scalar unit", Structure.SCALAR_ADD, _add(4096), 1,
         {"task": 1239689, "mte2": 5916, "mte3": 2485}, fitted=True, shrink=64),
    Case("2", "Add, 8 KiB tiles", Structure.VECTOR_ADD, _add(4096), 1,
         _times(6909.6, 761.7, 6208.8, 2613.2, 231.2), fitted=True, shrink=8),
    Case("3", "Add, 8 KiB tiles", Structure.VECTOR_ADD, _add(4096), 48,
         _times(306.6, 15.9, 215.5, 54.3, 8.2)),
    Case("4a", "Add, 32 KiB tiles", Structure.VECTOR_ADD, _add(16384), 48,
         _times(268.5, 12.8, 184.4, 57.4, 2.8)),
    Case("4b", "the same, double buffered", Structure.VECTOR_ADD, _add(16384, slots=2), 48,
         _times(264.0, 12.8, 250.5, 85.0, 2.8)),
    Case("5", "the same, inputs bypass L2, no bank conflict", Structure.VECTOR_ADD, _BYPASSING, 48,
         _times(184.5, 6.95, 171.6, 121.4, 3.4)),
    Case("6", "Read, 1 burst of 128 B per copy", Structure.READ, _read(1, 128), 48,
         {"task": 564.8, "mte2": 548.2}, fitted=True),
    Case("7a", "Read, 64 bursts of 128 B", Structure.READ, _read(64, 128), 48,
         {"task": 233.5, "mte2": 220.8}, fitted=True),
    Case("7b", "Read, 64 bursts of 2048 B", Structure.READ, _read(64, 2048), 48,
         {"task": 215.8, "mte2": 202.7}, fitted=True),
    Case("8", "the same, unaligned rows", Structure.READ, _read(64, 2048, 12287), 48,
         {"task": 275.3, "mte2": 259.0}, fitted=True),
    Case("9a", "Cut into strips, bank conflict", Structure.STRIPS_IN_CONFLICT, Plan(8192, 8192), 48,
         _times(151.4, 47.8, 113.9, 76.8, 6.6), fitted=True),
    Case("9b", "the same, no conflict", Structure.STRIPS, Plan(8192, 8192), 48,
         _times(144.0, 7.1, 115.4, 76.5, 7.8), fitted=True),
    Case("10a", "1000 Adds in UB, no conflict", Structure.ADD_WITHIN_UB,
         _within_ub(0x10100, 0x20000), 1, {"vector": 47.8}),
    Case("10b", "the same, read-read conflict", Structure.ADD_WITHIN_UB,
         _within_ub(0x4000, 0x10000), 1, {"vector": 83.3}),
    Case("10c", "the same, read-write conflict", Structure.ADD_WITHIN_UB,
         _within_ub(0x10100, 0x4020), 1, {"vector": 75.0}),
    Case("11a", "100 sums of 256 floats, by repeats", Structure.SUM_WITHIN_UB,
         Plan(100, 256), 1, {"vector": 13.0}, fitted=True),
    Case("11b", "the same, by blocks", Structure.SUM_WITHIN_UB,
         Plan(100, 256, block_steps=3), 1, {"vector": 13.94}, fitted=True),
    Case("11c", "the same, by blocks and then repeats", Structure.SUM_WITHIN_UB,
         Plan(100, 256, block_steps=1), 1, {"vector": 8.44}, fitted=True),
    Case("12a", "Every core reads the same 6 MiB, in step", Structure.READ_IN_STEP, _SHARED, 48,
         {"task": 539.4, "mte2": 474.7}, fitted=True),
    Case("12b", "the same, each starting elsewhere", Structure.READ_IN_ROTATION, _SHARED, 48,
         {"task": 328.9, "mte2": 307.4}, fitted=True),
    Case("13", "119,164 reads of 126 B, from 4 places", Structure.READ_ONE_ROW,
         Plan(4, 512, tile_rows=round(4 * 31**3 / 48), tile_columns=63), 48,
         {"task": 2439.0}, fitted=True),
)
# fmt: on


def modelled_us(case: Case) -> dict[str, float]:
    """Runs a case, and returns the modelled time of the task and of each pipe."""
    kernel = sim.compile(Path(__file__).with_name("kernels.cpp"), "calibration", chip="910b")
    plan = dataclasses.replace(case.plan, rows=case.plan.rows // case.shrink)
    # Time does not depend on the values, and pages that are only read then take no memory.
    x, y, z = (torch.empty(plan.rows, plan.columns, dtype=torch.half) for _ in range(3))
    tiling = torch.tensor(dataclasses.astuple(plan), dtype=torch.int32)
    report = kernel.launch(x, y, z, tiling, block_dim=case.cores, tiling_key=case.structure)
    launch_us = report.time_us - report.busiest_core_us
    times = {pipe: us * case.shrink for pipe, us in report.pipe_us.items()}
    return {"task": launch_us + report.busiest_core_us * case.shrink, **times}
