"""The README's code, the docstrings' examples, and the command line all run."""

import doctest
import importlib
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import torch_ascend_ops
from torch_ascend_ops import _selftest

ROOT = Path(__file__).parents[1]
README_BLOCKS = re.findall(r"```(\w*)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.mark.parametrize(("language", "code"), README_BLOCKS, ids=range(len(README_BLOCKS)))
def test_readme(language, code):
    if language == "python":
        exec(code, {})
        return
    # These commands are too slow to repeat here: this run is `make test`, test_examples.py runs the
    # demo, and test_install.py installs the package.
    assert language == "sh"
    for command in (shlex.split(line, comments=True) for line in code.splitlines()):
        if command != ["pip", "install", "."]:
            assert command[0] == "make"
            subprocess.run([*command, "--dry-run"], cwd=ROOT, check=True, capture_output=True)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_docstring_examples():
    modules = pkgutil.walk_packages(torch_ascend_ops.__path__, "torch_ascend_ops.")
    results = [
        doctest.testmod(importlib.import_module(module.name), extraglobs={"torch": torch})
        for module in modules
    ]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 10


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        from torch_ascend_ops.__main__ import main

        monkeypatch.setattr(sys, "argv", ["torch_ascend_ops", *arguments])
        return main(), capsys.readouterr().out

    return run


def test_info(command):
    status, output = command("info")
    assert status == 0 and re.search(r"cpu +(default|avx2|avx512) kernels", output)


def test_selftest_passes_and_can_fail(command, monkeypatch):
    status, output = command("selftest", "--device", "cpu")
    assert status == 0 and output.endswith(" 0 failed\n")
    monkeypatch.setitem(
        _selftest.PLAIN_FORMS, torch.ops.torch_ascend_ops.threshold.default, lambda x, *_: x
    )
    status, output = command("selftest", "--device", "cpu")
    assert status == 1 and output.endswith(" 8 failed\n")
