"""The README's code, the docstrings' examples, the command line and the examples all run."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import torch
from PIL import Image

import torch_ascend_ops
from torch_ascend_ops import _selftest

ROOT = Path(__file__).parents[1]
README_BLOCKS = re.findall(r"```(\w*)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.mark.parametrize(("language", "code"), README_BLOCKS, ids=range(len(README_BLOCKS)))
def test_readme(language, code):
    if language == "python":
        exec(code, {})
        return
    # These commands are too slow to repeat here: this run is `make test`, the demo has its test
    # below, and test_install.py installs the package.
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


@pytest.fixture
def example(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        assert np.array(Image.open(f"output/{name}.png")).std() > 0
        return capsys.readouterr().out

    return run


def test_demo(example):
    differences = dict(
        re.findall(r"^(\w+).*? (\S+) +\S+\.\d{3} +\S+\.\d{3}  ", example("demo"), re.M)
    )
    assert len(differences) == 5
    assert float(differences["grid_sample"]) < 1e-4 and float(differences["rotate"]) == 0


def test_register_mri(example):
    before, after = re.search(
        r"(\S+) before, (\S+) after", example("register_mri", "--steps=15")
    ).groups()
    assert float(after) < float(before) / 2
    for name, shape in [("a.nii", (9, 8, 7)), ("b.nii.gz", (8, 10, 6))]:
        nibabel.save(nibabel.Nifti1Image(torch.rand(shape).numpy(), np.eye(4)), name)
    assert "Time per step" in example("register_mri", "a.nii", "b.nii.gz", "--steps=2")


def test_clean_page(example):
    example("clean_page")
    assert np.array(Image.open("output/clean_page_full_size.png")).shape == (191, 384)
    scan = np.full((40, 60, 3), 200, np.uint8)
    scan[1, 2] = 30
    Image.fromarray(scan).save("scan.png")
    example("clean_page", "scan.png", "--turn=180")
    page = np.array(Image.open("output/clean_page_full_size.png"))
    assert np.argwhere(page == 0).tolist() == [[38, 57]]


def test_pool_boxes(example):
    assert "of 3 boxes" in example("pool_boxes")
    np.save("points.npy", [[0, 0, 1, 7], [1, 0, 1.5, 7], [9, 9, 9, 7]])
    np.save("boxes.npy", [[0, 0, 0, 4, 2, 2, 0]])
    assert "3 points fill 2 voxels" in example("pool_boxes", "points.npy", "boxes.npy")
