"""Installing outside the checkout, into a fresh environment that already has torch."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[1]
TORCH_VERSION = torch.__version__.split("+")[0]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def output_of(*command, cwd):
    result = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_another_torch_is_refused_with_the_way_to_rebuild(tmp_path):
    package = shutil.copytree(ROOT / "torch_ascend_ops", tmp_path / "torch_ascend_ops")
    (package / "lib" / "torch_version.txt").write_text("2.7.0+cpu")
    command = [sys.executable, "-c", "import torch_ascend_ops"]
    error = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert f"built for torch 2.7.0+cpu, but torch {torch.__version__} is installed" in error
    assert "pip install --force-reinstall" in error


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    output_of(folder / "bin/python", "-m", "pip", "install", f"torch=={TORCH_VERSION}", cwd=folder)
    return folder / "bin/python"


def install_and_selftest(python, source, folder):
    log = output_of(python, "-m", "pip", "install", "--verbose", source, cwd=folder)
    assert "Collecting torch==" not in log and "Collecting torch>" not in log
    assert " 0 failed" in output_of(python, "-m", "torch_ascend_ops", "selftest", cwd=folder)
    output_of(python, "-m", "pip", "uninstall", "--yes", "torch_ascend_ops", cwd=folder)


@pytest.mark.slow
def test_from_git(python, tmp_path):
    install_and_selftest(python, f"git+file://{ROOT}", tmp_path)


@pytest.mark.slow
def test_from_a_wheel_built_from_the_sdist(python, tmp_path):
    output_of(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    output_of(python, "-m", "pip", "wheel", "--no-deps", *tmp_path.glob("*.tar.gz"), cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = archive.read(next(name for name in names if name.endswith("/METADATA")))
    assert "torch_ascend_ops/py.typed" in names
    assert all(name.startswith("torch_ascend_ops") for name in names)
    assert f"Requires-Dist: torch=={TORCH_VERSION}" in metadata.decode()
    install_and_selftest(python, wheel, tmp_path)
