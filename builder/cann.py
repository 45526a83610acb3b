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

from . import adapter
from .ninja_build import ROOT, job_count

OLDEST_CANN = 9
# Where CANN's installer puts a toolkit: for root, then for another user; since 8.5, then before.
DEFAULT_HOMES = [
    Path(prefix, "Ascend", folder)
    for folder in ("cann", "ascend-toolkit/latest")
    for prefix in ("/usr/local", os.path.expanduser("~"))
]
_VERSION_FILE = "compiler/version.info"
_HOW_TO_SKIP = "To install for the CPU alone, set TORCH_ASCEND_OPS_NPU=0."


class NpuBuildError(RuntimeError):
    """The NPU build is called for, and cannot be made."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the NPU build failed: {cause}\n{_HOW_TO_SKIP}")


def find_toolkit() -> Path | None:
    """The toolkit that ASCEND_HOME_PATH names, or else the one in a default place."""
    named = os.environ.get("ASCEND_HOME_PATH")
    homes = [Path(named)] if named else DEFAULT_HOMES
    return next((home for home in homes if (home / _VERSION_FILE).exists()), None)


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
            "It needs release 26.0.0 or later, such as 2.7.1.post4, 2.9.0.post2 or 2.10.0."
        ) from None


def build_op_package(destination: Path, build_dir: Path) -> None:
    """Compiles op_host/ and op_kernel/ with CANN, and replaces `destination` with the result."""
    home = _checked_toolkit()
    # CANN's rules do not notice an edited kernel, and trip over the remains of a failed run.
    shutil.rmtree(build_dir, ignore_errors=True)
    build_dir.mkdir(parents=True)
    configure = [
        *("cmake", "-S", str(ROOT), "-B", str(build_dir)),
        *("-G", "Unix Makefiles"),  # CANN's rules call $(MAKE)
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_PREFIX_PATH={home / 'lib64/cmake'}",
        f"-DASCEND_PYTHON_EXECUTABLE={sys.executable}",
    ]
    _run_with_cann(home, configure)
    for target in ("binary", "install"):
        _run_with_cann(home, ["make", "-C", str(build_dir), f"-j{job_count()}", target])
    package = build_dir / "packages" / adapter.OP_PACKAGE
    for pattern in ("op_api/lib/libcust_opapi.so", "op_impl/ai_core/tbe/kernel/*/*/*.o"):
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
    version = re.search(r"^Version=(\d+)", (home / _VERSION_FILE).read_text(), re.MULTILINE)
    if version and int(version[1]) < OLDEST_CANN:
        raise NpuBuildError(f"the toolkit in {home} is older than CANN {OLDEST_CANN}.0.")
    return home


def _run_with_cann(home: Path, command: list[str]) -> None:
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
    status = subprocess.run([*shell, *command], env=environment, check=False).returncode
    if status != 0:
        raise NpuBuildError(f"`{' '.join(command)}` ended with status {status} (see above).")
