"""No library holds an instruction that a processor which would load it may lack."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

import torch_ascend_ops

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="one set only")

LIB_DIR = Path(torch_ascend_ops.__file__).parent / "lib"
# In 64-bit code these first bytes mean only the VEX (AVX, AVX2) and the EVEX (AVX-512) encoding.
# Segment and address-size prefixes may come before them.
INSTRUCTION = r"^ *[0-9a-f]+:\t(?:(?:26|2e|36|3e|64|65|67) )*"
ENCODINGS = {
    "avx2": re.compile(INSTRUCTION + r"c[45] ", re.MULTILINE),
    "avx512": re.compile(INSTRUCTION + r"62 |%k[0-7]\b", re.MULTILINE),
}


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        ("core", set()),
        ("cpu_default", set()),
        ("cpu_avx2", {"avx2"}),
        ("cpu_avx512", {"avx2", "avx512"}),  # also shows that the patterns find what they should
    ],
)
def test_library_uses_its_own_instruction_set_and_no_wider(library, expected):
    path = LIB_DIR / f"lib{library}.so"
    if not path.exists():
        pytest.skip(f"{path.name} was not built")
    # The width keeps an instruction's bytes on one line, so that every line starts an instruction.
    listing = subprocess.check_output(["objdump", "-d", "--insn-width=15", path], text=True)
    assert {name for name, pattern in ENCODINGS.items() if pattern.search(listing)} == expected
