"""Runs the cases of the files in kernels/ by name."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

import sim

KERNELS = Path(__file__).with_name("kernels")
# In the order of WithType in kernels/instructions.cpp.
TYPES = (
    torch.int8,
    torch.uint8,
    torch.int16,
    torch.uint16,
    torch.half,
    torch.bfloat16,
    torch.int32,
    torch.uint32,
    torch.float32,
    torch.int64,
)
OPERAND_BYTES = 16384


@functools.cache
def compiled(path, chip):
    return sim.compile(path, "cases", chip=chip)


@functools.cache
def case_lines(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    return {found[1]: line for line, text in lines if (found := re.search(r"CASE\((\w+)\)", text))}


def launch_case(path, name, *tensors, chip="910b", **options):
    return compiled(path, chip).launch(*tensors, tiling_key=case_lines(path)[name], **options)


@dataclass
class BrokenKernel:
    path: Path
    name: str
    line: int
    core: int
    rule: str

    def launch(self, broken):
        flag = torch.tensor([broken], dtype=torch.int32)
        tensors = torch.zeros(1024), torch.zeros(1024), flag
        explicit_sync = self.path.stem == "broken_explicit_sync"
        launch_case(self.path, self.name, *tensors, block_dim=2, explicit_sync=explicit_sync)


def broken_kernels():
    for path in sorted(KERNELS.glob("broken_*.cpp")):
        lines = path.read_text().splitlines()
        for name, first in case_lines(path).items():
            marks = (re.search(r"// Fault(?: on core (\d))?: (.*)", text) for text in lines[first:])
            line, mark = next((line, mark) for line, mark in enumerate(marks, first + 2) if mark)
            yield BrokenKernel(path, name, line, int(mark[1] or 0), mark[2])


def pytest_generate_tests(metafunc):
    if "broken_kernel" in metafunc.fixturenames:
        metafunc.parametrize("broken_kernel", list(broken_kernels()), ids=lambda case: case.name)


@pytest.fixture
def execute():
    """Runs one instruction. Returns all of z in x's dtype, or all of x if it wrote there."""

    def operand(values):
        padded = torch.zeros(OPERAND_BYTES, dtype=torch.uint8)
        if values is not None:
            padded[: values.nbytes] = values.contiguous().flatten().view(torch.uint8)
        return padded

    def run(name, x, *numbers, y=None, z=None, writes_x=False):
        numbers = [TYPES.index(n) if n in TYPES else n for n in (x.dtype, *numbers)]
        tiling = torch.tensor(numbers + [0] * (9 - len(numbers)), dtype=torch.int32)
        operands = [operand(values) for values in (x, y, z)]
        launch_case(KERNELS / "instructions.cpp", name, *operands, tiling, block_dim=1)
        return operands[0 if writes_x else 2].view(x.dtype)

    return run


@pytest.fixture
def time_case():
    """Runs a case of kernels/timing.cpp on 4 MiB of GM, and returns its report."""

    def run(name, number=0, **options):
        tensors = torch.zeros(1 << 20), torch.tensor([number], dtype=torch.int32)
        return launch_case(KERNELS / "timing.cpp", name, *tensors, **{"block_dim": 1, **options})

    return run


@pytest.fixture
def chip_case():
    """Runs a case of kernels/chips.cpp on a chip, and returns its 1024 floats."""

    def run(chip, name, number=0, x=None):
        x = torch.arange(1024.0) if x is None else x
        number = torch.tensor([number], dtype=torch.int32)
        launch_case(KERNELS / "chips.cpp", name, x, number, chip=chip, block_dim=1)
        return x

    return run


@pytest.fixture
def write_kernel(tmp_path):
    """Writes a file whose entry `kernel(x)` has this body, on line 5."""

    def write(body, preamble=""):
        path = tmp_path / "kernel.cpp"
        path.write_text(
            f'#include "{KERNELS / "cases.h"}"\n{preamble}\n'
            'extern "C" __global__ __aicore__ void kernel(GM_ADDR x) {\n'
            f"TPipe pipe;\n{body}\n}}\n"
        )
        return path

    return write
