"""Builds the native libraries; the metadata is in pyproject.toml."""

import shutil
import sys
from importlib import metadata
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

from builder.backend import OLDEST_TORCH  # noqa: E402


class BuildLibraries(build_ext):  # type: ignore[misc]  # setuptools ships no types
    def run(self) -> None:
        # These import torch, which making an sdist does not need.
        from builder import cann, libraries

        # Always in place first: Python started in the source folder imports the package from there.
        lib_dir, build_dir = libraries.IN_PLACE_LIB_DIR, libraries.IN_PLACE_BUILD_DIR
        libraries.build(lib_dir, build_dir)
        if cann.available():
            cann.build(lib_dir, build_dir / "npu")
        else:
            cann.leave_out(lib_dir)
        if not (self.inplace or self.editable_mode):
            packaged = Path(self.build_lib, "torch_ascend_ops", "lib")
            shutil.rmtree(packaged, ignore_errors=True)
            shutil.copytree(lib_dir, packaged)
            for precompiled in build_dir.rglob("*.gch"):  # hundreds of megabytes each
                precompiled.unlink()


class NativeDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True  # `builder` makes the libraries, so setuptools knows of none


def torch_requirement() -> str:
    """torch's C++ interface changes with each release, so a wheel fits only its build's torch."""
    try:
        return f"torch=={metadata.version('torch').split('+')[0]}"
    except metadata.PackageNotFoundError:
        return OLDEST_TORCH


setup(
    cmdclass={"build_ext": BuildLibraries},
    distclass=NativeDistribution,
    install_requires=[torch_requirement(), "numpy"],
)
