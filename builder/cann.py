"""The NPU build for an installed CANN: the op package (CMakeLists.txt) and the adapter."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from . import adapter, chips
from .ninja_build import ROOT, job_count

OLDEST_CANN = (8, 5)
# Asked in a process of its own, which has CANN's libraries on its path.
_PRINT_CARD = """
import ctypes
ask = ctypes.CDLL("libascendcl.so").aclrtGetSocName
ask.restype = ctypes.c_char_p
print("card:", ask().decode())
"""
# Where CANN's installer puts a toolkit: for root, then for another user; since 8.5, then before.
DEFAULT_HOMES = [
    Path(prefix, "Ascend", folder)
    for folder in ("cann", "ascend-toolkit/latest")
    for prefix in ("/usr/local", os.path.expanduser("~"))
]
_VERSION_FILES = ("compiler/version.info", "toolkit/version.info")  # CANN 8.5 reads the second
_HOW_TO_SKIP = "To install for the CPU alone, set TORCH_ASCEND_OPS_NPU=0."


class NpuBuildError(RuntimeError):
    """The NPU build is called for, and cannot be made."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the NPU build failed: {cause}\n{_HOW_TO_SKIP}")


def find_toolkit() -> Path | None:
    """The toolkit that ASCEND_HOME_PATH names, or else the one in a default place."""
    named = os.environ.get("ASCEND_HOME_PATH")
    homes = [Path(named)] if named else DEFAULT_HOMES
    return next((home for home in homes if _version_text(home)), None)


def _version_text(home: Path) -> str:
    return "".join((home / name).read_text() for name in _VERSION_FILES if (home / name).exists())


def available() -> bool:
    """Whether to make the NPU build. With torch_npu present, a missing toolkit is its failure."""
    wanted = os.environ.get("TORCH_ASCEND_OPS_NPU") != "0"
    return wanted and importlib.util.find_spec("torch_npu") is not None


def build(lib_dir: Path, build_dir: Path) -> None:
    """Adds the NPU build to `lib_dir`, which holds libcore.so already."""
    build_op_package(lib_dir / adapter.OP_PACKAGE, build_dir / "op_package")
    torch_npu = metadata.distribution("torch_npu")
    try:
        adapter.build(torch_npu, lib_dir / "libcore.so", lib_dir, build_dir / "adapter")
    except subprocess.CalledProcessError:
        raise NpuBuildError(
            f"the adapter does not compile against torch_npu {torch_npu.version} (see above). "
            "It needs a release for CANN 8.5 or later, such as 2.7.1.post2, 2.8.0.post2 or 2.9.0."
        ) from None


def leave_out(lib_dir: Path) -> None:
    """Removes from `lib_dir` what an earlier NPU build put there."""
    shutil.rmtree(lib_dir / adapter.OP_PACKAGE.parts[0], ignore_errors=True)
    for name in ("libnpu.so", "torch_npu_version.txt"):
        (lib_dir / name).unlink(missing_ok=True)


def _chips_to_build(home: Path) -> list[str]:
    if named := chips.named():
        return named
    asked = _with_cann(home, [sys.executable, "-c", _PRINT_CARD], capture_output=True, text=True)
    card = re.search(r"^card: (\S+)", asked.stdout, re.MULTILINE)
    return chips.for_card(card[1]) if card else chips.WITHOUT_A_CARD


def build_op_package(destination: Path, build_dir: Path) -> None:
    """Compiles op_host/ and op_kernel/ with CANN, and replaces `destination` with the result."""
    home = _checked_toolkit()
    targets = _chips_to_build(home)
    print(f"Ascend C kernels for: {', '.join(targets) or 'no chip'}", file=sys.stderr)
    if not targets:  # the adapter alone sends every call to the reference
        shutil.rmtree(destination, ignore_errors=True)
        return
    # CANN's rules do not notice an edited kernel, and trip over the remains of a failed run.
    shutil.rmtree(build_dir, ignore_errors=True)
    build_dir.mkdir(parents=True)
    configure = [
        *("cmake", "-S", str(ROOT), "-B", str(build_dir)),
        *("-G", "Unix Makefiles"),  # CANN's rules call $(MAKE)
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_PREFIX_PATH={home / 'lib64/cmake'}",
        f"-DASCEND_COMPUTE_UNIT={';'.join(targets)}",
        f"-DASCEND_PYTHON_EXECUTABLE={sys.executable}",
    ]
    _run_with_cann(home, configure)
    for target in ("binary", "install"):
        _run_with_cann(home, ["make", "-C", str(build_dir), f"-j{job_count()}", target])
    package = build_dir / "packages" / adapter.OP_PACKAGE
    kernels = [f"op_impl/ai_core/tbe/kernel/{chip}/*/*.o" for chip in targets]
    for pattern in ["op_api/lib/libcust_opapi.so", *kernels]:
        if not any(package.glob(pattern)):
            raise NpuBuildError(f"CANN reported no error, but made no {package / pattern}")
    shutil.rmtree(destination, ignore_errors=True)
    shutil.copytree(package, destination)  # follows links, which a wheel cannot hold


def _checked_toolkit() -> Path:
    home = find_toolkit()
    if home is None:
        places = os.environ.get("ASCEND_HOME_PATH") or ", ".join(map(str, DEFAULT_HOMES))
        raise NpuBuildError(
            f"torch_npu is installed, but there is no CANN toolkit in {places}. "
            "Install the toolkit, or source its set_env.sh."
        )
    version = re.search(r"^Version=(\d+)\.(\d+)", _version_text(home), re.MULTILINE)
    if version and (int(version[1]), int(version[2])) < OLDEST_CANN:
        raise NpuBuildError(
            f"the toolkit in {home} is older than CANN {OLDEST_CANN[0]}.{OLDEST_CANN[1]}."
        )
    return home


def _with_cann(home: Path, command: list[str], **options: Any) -> subprocess.CompletedProcess[str]:
    # CANN's kernel compiler is a Python program that needs this environment's packages. pip hides
    # them from a build with these two variables; set_env.sh then adds CANN's own.
    hidden = ("PYTHONPATH", "PYTHONNOUSERSITE")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    # CANN's scripts drop all but the first word of the compiler, as in "ccache g++".
    if " " in environment.get("CXX", ""):
        del environment["CXX"]
    script = 'command=("$@"); set --; source "$0"; exec "${command[@]}"'
    shell = ["bash", "-c", script, str(home / "set_env.sh")]
    return subprocess.run([*shell, *command], env=environment, check=False, **options)


def _run_with_cann(home: Path, command: list[str]) -> None:
    status = _with_cann(home, command).returncode
    if status != 0:
        raise NpuBuildError(f"`{' '.join(command)}` ended with status {status} (see above).")
