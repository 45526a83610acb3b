"""The core and CPU libraries: their sources and flags.

The CPU kernels are compiled once per instruction set, each time into a library of its own, and only
one is ever loaded. No linker can then merge an AVX-512 copy of an inline function into AVX2 code.
"""

from __future__ import annotations

import os
import platform
import sys
import sysconfig
from pathlib import Path

# torch_npu would otherwise load with torch, and fail wherever CANN's libraries are not on the path.
os.environ.setdefault("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")

import torch

from .ninja_build import ROOT, Library, build_libraries, write_if_changed

IN_PLACE_LIB_DIR = ROOT / "torch_ascend_ops" / "lib"
IN_PLACE_BUILD_DIR = ROOT / "build" / "native"
TORCH_DIR = Path(torch.__file__).parent
CORE_PARTS = ("core", "ops", "drop_in")

_AVX2 = ["-mavx2", "-mfma", "-mf16c"]
INSTRUCTION_SETS = {
    "default": ["-Wno-psabi"],  # on aarch64, a note about g++ 9 for every pair of vectors
    "avx2": _AVX2,
    "avx512": [*_AVX2, "-mavx512f", "-mavx512bw", "-mavx512vl", "-mavx512dq"],
}

COMPILE_FLAGS = [
    "-std=c++20",
    "-fPIC",
    "-Wall",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    # Fusing only where the source says so keeps a loop's vector body and its tail bit-identical.
    "-ffp-contract=off",
    f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
    f"-I{ROOT}",
    *("-isystem", str(TORCH_DIR / "include")),
    *("-isystem", str(TORCH_DIR / "include/torch/csrc/api/include")),
]
LINK_FLAGS = [f"-L{TORCH_DIR / 'lib'}", "-lc10", "-ltorch_cpu", "-Wl,-Bsymbolic-functions,-z,defs"]


def cpu_compile_flags(instruction_set: str) -> list[str]:
    """The flags under which ATen's vector classes use this instruction set."""
    capability = instruction_set.upper()
    return [
        *COMPILE_FLAGS,
        *INSTRUCTION_SETS[instruction_set],
        *("-O3", "-fopenmp", "-fno-math-errno", "-fno-trapping-math"),
        f"-DCPU_CAPABILITY={capability}",
        f"-DCPU_CAPABILITY_{capability}",
    ]


def openmp_link_flags() -> list[str]:
    """torch's own OpenMP where it ships one, since a second would run a second pool of threads.

    Some wheels rename theirs, so the linker's default would not resolve to it.
    """
    shipped = [
        *TORCH_DIR.glob("lib/libgomp*.so*"),
        *TORCH_DIR.parent.glob("torch.libs/libgomp*.so*"),
    ]
    return [str(shipped[0])] if shipped else ["-fopenmp"]


def instruction_sets() -> list[str]:
    """Those to build: all of this architecture's, or those in TORCH_ASCEND_OPS_CPU_ISAS."""
    known = list(INSTRUCTION_SETS) if platform.machine() == "x86_64" else ["default"]
    chosen = os.environ.get("TORCH_ASCEND_OPS_CPU_ISAS", ",".join(known)).split(",")
    if not set(chosen) <= set(known):
        raise ValueError(f"TORCH_ASCEND_OPS_CPU_ISAS must list some of {known}, but got {chosen}")
    return chosen


def _python_module(name: str, lib_dir: Path, version_flag: str) -> Library:
    """csrc/<name>/, as a library that fits one version of Python."""
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        raise RuntimeError(
            f"Python's headers are missing from {headers}. Install python3-dev on Debian and "
            "Ubuntu, or python3-devel on Fedora and openEuler."
        )
    return Library(
        f"{name}_{sys.implementation.cache_tag}",
        sorted(ROOT.glob(f"csrc/{name}/*.cpp")),
        [*COMPILE_FLAGS, "-O2", f"-isystem{headers}", version_flag],
        [*LINK_FLAGS, "-ltorch_python", "-Wl,-z,undefs"],  # Python's symbols are the interpreter's
        needs=[lib_dir / "libcore.so"],
    )


def build(lib_dir: Path = IN_PLACE_LIB_DIR, build_dir: Path = IN_PLACE_BUILD_DIR) -> None:
    """Builds the core and CPU libraries, and records the torch that they fit."""
    lib_dir = lib_dir.resolve()
    # Naming the version in the flags rebuilds everything when torch is replaced.
    version_flag = f"-DBUILT_FOR_TORCH={torch.__version__}"
    # The core only checks and allocates, so it is not worth the time that -O2 takes.
    core = Library(
        "core",
        [path for part in CORE_PARTS for path in sorted(ROOT.glob(f"csrc/{part}/**/*.cpp"))],
        [*COMPILE_FLAGS, "-O1", version_flag],
        LINK_FLAGS,
        precompiled=["ATen/core/Tensor.h", "torch/library.h"],
    )
    libraries = [core, *(_python_module(x, lib_dir, version_flag) for x in ("arrays", "tensors"))]
    for name in instruction_sets():
        libraries.append(
            Library(
                f"cpu_{name}",
                sorted(ROOT.glob("csrc/cpu/**/*.cpp")),
                [*cpu_compile_flags(name), version_flag],
                [*LINK_FLAGS, *openmp_link_flags()],
                needs=[lib_dir / "libcore.so"],
                precompiled=["ATen/core/Tensor.h"],
            )
        )
    build_libraries(libraries, lib_dir, build_dir)
    for left_out in INSTRUCTION_SETS.keys() - instruction_sets():
        (lib_dir / f"libcpu_{left_out}.so").unlink(missing_ok=True)  # or a stale one could load
    write_if_changed(lib_dir / "torch_version.txt", torch.__version__)
