"""Builds and runs each C++ program of this folder. Any signed overflow in a plan fails it."""

import subprocess
from pathlib import Path

import pytest

from sim.ascendc.build import run_compiler

FOLDER = Path(__file__).parent
FLAGS = ("-std=c++17", "-Wall", "-Wextra", "-fsanitize=undefined", "-fno-sanitize-recover=all")


@pytest.mark.parametrize("source", sorted(FOLDER.glob("*.cpp")), ids=lambda source: source.stem)
def test_plan(source, tmp_path):
    program = tmp_path / source.stem
    run_compiler(*FLAGS, f"-I{FOLDER.parents[1]}", source, "-o", program)
    result = subprocess.run([program], capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
