"""Builds a copy of the package against the oldest torch that it claims, and runs the tests on it.

On x86 that torch is a download of several gigabytes. Set CXX to try an old compiler too.
"""

import os
import shutil
import subprocess
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
COPY = ROOT / "build" / "oldest"
PYTHON = COPY / "venv/bin/python"
TORCH, TORCH_NPU = "2.7.1", "2.7.1.post2"
BUILD_ADAPTER = """
from importlib import metadata
from pathlib import Path
from builder import adapter, libraries
(torch_npu,) = metadata.distributions(path=[str(Path.cwd() / "site")])
adapter.build(torch_npu, libraries.IN_PLACE_LIB_DIR / "libcore.so", Path("npu"), Path("build/npu"))
"""


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(COPY)}
    subprocess.run([PYTHON, *arguments], cwd=COPY, env=environment, check=True)


def main():
    for folder in ("builder", "csrc", "op_host", "op_kernel", "tests", "torch_ascend_ops"):
        shutil.rmtree(COPY / folder, ignore_errors=True)
        shutil.copytree(ROOT / folder, COPY / folder, ignore=shutil.ignore_patterns("lib"))
    shutil.copy(ROOT / "pyproject.toml", COPY)
    if not PYTHON.exists():
        venv.create(PYTHON.parents[1], with_pip=True)
    lines = (ROOT / "requirements-dev.txt").read_text().splitlines()
    others = [
        line for line in lines if line[:1].isalpha() and not line.startswith(("torch=", "monai"))
    ]
    python("-m", "pip", "install", "--quiet", f"torch=={TORCH}", "monai", *others)
    for stray in COPY.glob("venv/lib/*/site-packages/tests"):  # MONAI's, which would hide ours
        shutil.rmtree(stray)
    if not (COPY / "site").exists():
        python(
            "-m", "pip", "install", "-q", "--no-deps", "--target=site", f"torch_npu=={TORCH_NPU}"
        )
    python("-m", "builder")
    python("-c", BUILD_ADAPTER)
    python("-m", "pytest", "-q", "tests/contract", "tests/integration", "tests/stored")


if __name__ == "__main__":
    main()
