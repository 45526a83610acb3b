"""The README's code, the docstrings' examples, and the command line all run."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import torch

import torch_ascend_ops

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


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (torch_ascend_ops, torch_ascend_ops.cv)
    for name in module.__all__
    if callable(getattr(module, name)) and name not in ("enable", "disable", "is_enabled", "patch")
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_the_arguments_the_result_and_the_errors(name):
    public = PUBLIC[name]
    parts = [*inspect.signature(public).parameters, "Raises"]
    parts += ["Returns"] * inspect.isfunction(public)
    assert [part for part in parts if f"{part}:" not in public.__doc__] == []
