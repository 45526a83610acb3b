"""The builds and test runs of the CPU kernels that `make test` does not cover."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from builder.libraries import IN_PLACE_LIB_DIR, INSTRUCTION_SETS, cpu_compile_flags
from builder.ninja_build import ROOT

PYTEST = [
    sys.executable,
    "-m",
    "pytest",
    "-q",
    "tests/contract",
    "tests/cpu",
    "-m",
    "not reference",
]
THREAD_COUNTS = (1, 2, 5)
SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow"
CROSS_COMPILER = "aarch64-linux-gnu-g++"
EMULATOR = "qemu-aarch64"
SAMPLER_SOURCES = (
    "blend.cpp",
    "forward.cpp",
    "nearest.cpp",
    "positions.cpp",
    "cache_plan.cpp",
    "copies.cpp",
    "course.cpp",
    "nearest_2d.cpp",
    "one_channel/sparse_points.cpp",
    "one_channel/small_images.cpp",
)


def _run(command: list[str], cwd: Path = ROOT, **variables: str) -> None:
    if subprocess.run(command, cwd=cwd, env=os.environ | variables, check=False).returncode:
        sys.exit(f"Failed: {shlex.join(command)}")


def instruction_sets() -> None:
    """Runs the tests on every library that this processor can run, with each number of threads."""
    names = list(INSTRUCTION_SETS)  # narrowest first
    capability = torch.backends.cpu.get_cpu_capability().lower()
    supported = names[: names.index(capability) + 1] if capability in names else names[:1]
    outcomes = []
    for name in names:
        if name not in supported:
            outcomes.append(f"{name}: SKIPPED, torch's widest set here is {capability}")
        elif not (IN_PLACE_LIB_DIR / f"libcpu_{name}.so").exists():
            outcomes.append(f"{name}: SKIPPED, its library was not built")
        else:
            for threads in THREAD_COUNTS:
                print(f"{name}, threads: {threads}", flush=True)
                # Threads that spin would starve each other where they outnumber the cores.
                _run(
                    PYTEST,
                    ATEN_CPU_CAPABILITY=name,
                    OMP_NUM_THREADS=str(threads),
                    OMP_WAIT_POLICY="passive",
                )
            outcomes.append(f"{name}: passed with {THREAD_COUNTS} threads")
    print(*outcomes, sep="\n")


def sanitizers() -> None:
    """Builds a copy of the package with AddressSanitizer and UBSan, and runs the tests on it."""
    copy = ROOT / "build" / "sanitizers"
    for folder in ("builder", "csrc", "torch_ascend_ops", "tests"):
        shutil.copytree(
            ROOT / folder,
            copy / folder,
            ignore=shutil.ignore_patterns("lib", "__pycache__"),
            dirs_exist_ok=True,
        )
    shutil.copy(ROOT / "pyproject.toml", copy)
    capability = torch.backends.cpu.get_cpu_capability().lower()
    _run(
        [sys.executable, "-m", "builder"],
        copy,
        TORCH_ASCEND_OPS_CPU_ISAS=capability if capability in INSTRUCTION_SETS else "default",
        CXXFLAGS=f"{SANITIZERS} -fno-sanitize-recover=all -O1 -g1 -w",
        LDFLAGS=SANITIZERS,
    )
    # Python has no sanitizer of its own, so the runtime must load first; and the C++ library with
    # it, or the runtime cannot find the function that throws exceptions.
    compiler = shlex.split(os.environ.get("CXX", "g++"))
    preload = (
        subprocess.check_output([*compiler, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    )
    _run(
        [*PYTEST, "--capture=sys"],  # or a report would be lost with the process
        copy,
        LD_PRELOAD=":".join(preload),
        ASAN_OPTIONS="detect_leaks=0",  # Python and torch free little at exit
        OMP_WAIT_POLICY="passive",
    )


def aarch64() -> None:
    """Cross-compiles the kernels, and runs their NEON forms if there is an emulator."""
    if not shutil.which(CROSS_COMPILER):
        sys.exit(f"{CROSS_COMPILER} is missing: Debian and Ubuntu have it in g++-aarch64-linux-gnu")
    build_dir = ROOT / "build" / "aarch64"
    build_dir.mkdir(parents=True, exist_ok=True)
    compiler = [CROSS_COMPILER, *cpu_compile_flags("default"), "-Werror"]
    checks = sorted(ROOT.glob("tests/cpu/vector_*.cpp"))
    # The sampler's forward pass needs none of torch's libraries, so it runs as it is shipped.
    sampler = [ROOT / "csrc/cpu/sampling" / name for name in SAMPLER_SOURCES]
    objects = {
        source: "_".join(source.relative_to(ROOT).with_suffix(".o").parts)
        for source in (*sampler, *checks, *sorted(ROOT.glob("csrc/cpu/**/*.cpp")))
    }
    commands = [
        [*compiler, *([] if source in sampler + checks else ["-O1"]), "-c", str(source), "-o", name]
        for source, name in objects.items()
    ]
    with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS", len(os.sched_getaffinity(0))))) as pool:
        list(pool.map(lambda command: _run(command, build_dir), commands))
    print("The CPU kernels compile for aarch64.", flush=True)
    if shutil.which(EMULATOR):
        for check in checks:
            linked = [objects[source] for source in (check, *sampler)]
            _run([CROSS_COMPILER, "-static", *linked, "-o", check.stem], build_dir)
            _run([EMULATOR, str(build_dir / check.stem)])
    else:
        print(f"SKIPPED running their vector forms: {EMULATOR} (qemu-user) is missing.")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (instruction_sets, sanitizers, aarch64)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    checks[parser.parse_args().check]()
