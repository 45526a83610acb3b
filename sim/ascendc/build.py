"""Builds the engine and kernel libraries, and keeps them under build/sim until a source changes."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sim.ascendc import scalar_count

PathLike = str | os.PathLike[str]

SOURCE_DIR = Path(__file__).resolve().parent
INCLUDE_DIR = SOURCE_DIR / "include"
BUILD_DIR = SOURCE_DIR.parents[1] / "build" / "sim"

# The value of __NPU_ARCH__ on each chip of chips.h that runs kernels.
ARCHITECTURES = {"910b": 2201, "310p": 2002, "950": 3510}
CHIPS = (*ARCHITECTURES, "910a")

# Contracted multiply-adds would make results depend on the host.
_COMMON_FLAGS = ("-std=c++17", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing")
_ENGINE_FLAGS = (
    *_COMMON_FLAGS,
    "-O2",
    "-ftree-vectorize",
    "-fvect-cost-model=dynamic",
    "-fno-trapping-math",
    "-fno-math-errno",
    "-fno-semantic-interposition",
    "-Wall",
    "-Wextra",
)
# Parameter structs have wider fields than CANN's, so their braces narrow differently.
KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    "-fvisibility=hidden",
    "-fno-math-errno",
    "-Wno-narrowing",
    "-Werror=return-type",
)
_STACK_BYTES = {"910b": 32 * 1024, "310p": 16000, "950": 32 * 1024}  # Of a kernel on the chip.
_ENGINE_NAME = "libascendc_sim.so"


class CompileError(RuntimeError):
    """The compiler refused a source file. The message holds its diagnostics."""


def run_compiler(*arguments: PathLike, cwd: Path | None = None) -> None:
    """Runs $CXX, raising CompileError if it fails."""
    command = [*shlex.split(os.environ.get("CXX", "g++")), *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CompileError(f"{shlex.join(command)}\n{result.stderr}")


def _chosen(chip: str | None) -> str:
    chip = chip or os.environ.get("ASCEND_SIM_CHIP", "910b")
    if chip not in ARCHITECTURES:
        raise CompileError(f"kernels run on the chips {', '.join(ARCHITECTURES)}, not on {chip!r}")
    return chip


def preprocessor_flags(
    include_dirs: Iterable[PathLike], defines: Mapping[str, object], chip: str | None = None
) -> list[str]:
    """The -I and -D flags of a kernel."""
    defines = {**defines, "__NPU_ARCH__": ARCHITECTURES[_chosen(chip)]}
    flags = [f"-I{Path(directory).resolve()}" for directory in (INCLUDE_DIR, *include_dirs)]
    return flags + [f"-D{name}={value}" for name, value in sorted(defines.items())]


def dependencies(depfile: Path) -> list[Path]:
    """The files that the compiler listed for -MMD."""
    return [Path(name) for name in shlex.split(depfile.read_text().replace("\\\n", " "))[1:]]


def _digest(files: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for file in map(Path, files):
        digest.update(file.read_bytes() if file.exists() else b"missing")
    return digest.hexdigest()[:16]


def _build_if_stale(directory: Path, build: Callable[[], Iterable[Path]]) -> str:
    """Calls `build`, which returns the files it read, unless they are unchanged since last time.

    Returns the digest of those files. Other processes wait, and then find the work done.
    """
    directory.mkdir(parents=True, exist_ok=True)
    record = directory / "inputs.json"
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if record.exists():
            inputs, digest = json.loads(record.read_text())
            if _digest(inputs) == digest:
                return str(digest)
            record.unlink()
        inputs = sorted(map(str, {*build(), Path(__file__), Path(scalar_count.__file__)}))
        digest = _digest(inputs)
        record.write_text(json.dumps([inputs, digest]))
        return digest


@functools.cache
def engine_library() -> Path:
    """Builds the engine if it is stale, and returns the path of its shared library."""
    directory = BUILD_DIR / "engine"
    library = directory / _ENGINE_NAME

    def compile_one(source: Path) -> Path:
        output = directory / f"{source.stem}.o"
        run_compiler(
            *_ENGINE_FLAGS,
            "-Iinclude",
            "-c",
            source.relative_to(SOURCE_DIR),
            "-o",
            output,
            cwd=SOURCE_DIR,
        )
        return output

    def build() -> list[Path]:
        sources = sorted(SOURCE_DIR.glob("engine/*.cpp"))
        with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS", os.cpu_count() or 1))) as pool:
            objects = list(pool.map(compile_one, sources))
        # Linked beside its final name, because a running process may have the old file mapped.
        fresh = library.with_suffix(".new")
        run_compiler(
            "-shared",
            *objects,
            f"-Wl,-soname,{_ENGINE_NAME},-z,defs,-Bsymbolic",
            "-ldl",
            "-pthread",
            "-o",
            fresh,
        )
        fresh.replace(library)
        return [*sources, *SOURCE_DIR.rglob("*.h")]

    _build_if_stale(directory, build)
    return library


def kernel_library(
    path: PathLike,
    entry: str,
    include_dirs: Sequence[PathLike] = (),
    defines: Mapping[str, object] | None = None,
    chip: str | None = None,
) -> Path:
    """Builds the kernel function `entry` of an Ascend C file, and returns its shared library."""
    source = Path(path).resolve(strict=True)
    flags = preprocessor_flags(include_dirs, defines or {}, chip)
    variant = hashlib.sha256(repr((source, entry, flags)).encode()).hexdigest()[:16]
    directory = BUILD_DIR / "kernels" / f"{source.stem}-{variant}"
    engine = engine_library()
    fresh = directory / "kernel.so"

    def build() -> list[Path]:
        unit, assembly, depfile = (directory / f"kernel.{suffix}" for suffix in ("cpp", "s", "d"))
        unit.write_text(
            f'#include "{source}"\n#include "kernel_entry.h"\n'
            f'ASCENDC_SIM_EXPORT("{source}", {entry});\n'
        )
        run_compiler(
            *KERNEL_FLAGS,
            "-O1",
            f"-Werror=frame-larger-than={_STACK_BYTES[_chosen(chip)]}",
            *scalar_count.COMPILER_FLAGS,
            *flags,
            "-MMD",
            "-MF",
            depfile,
            "-S",
            unit,
            "-o",
            assembly,
        )
        assembly.write_text(scalar_count.instrument(assembly.read_text()))
        for stale in directory.glob("*.so"):
            stale.unlink()
        run_compiler(
            "-shared", assembly, engine, f"-Wl,-z,defs,-rpath,{engine.parent}", "-o", fresh
        )
        assembly.unlink()
        return dependencies(depfile)

    # The loader knows a library by its name, so an edited kernel needs a new one.
    library = directory / f"{_build_if_stale(directory, build)}.so"
    with contextlib.suppress(FileExistsError):
        library.hardlink_to(fresh)
    return library
