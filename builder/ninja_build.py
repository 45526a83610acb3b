"""Compiles shared libraries with ninja.

CXX, CXXFLAGS, LDFLAGS and MAX_JOBS in the environment have their usual meanings.
"""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import ninja

ROOT = Path(__file__).resolve().parents[1]

_RULES = """\
rule compile
  command = $cxx -MMD -MF $out.d $flags -c $in -o $out
  description = compiling $in for $library
  depfile = $out.d
  deps = gcc
rule link
  command = $cxx -shared $in $flags -o $out
  description = linking $out
"""


@dataclass(frozen=True)
class Library:
    """One shared library: `lib<name>.so`."""

    name: str
    sources: Sequence[Path]
    compile_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ()
    needs: Sequence[Path] = ()  # shared libraries to link, built before or in the same call
    precompiled: Sequence[str] = ()  # system headers that nearly every source includes


def _path(path: Path) -> str:
    return str(path).replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def _flags(flags: Sequence[str], variable: str) -> str:
    return f"{shlex.join(flags)} {os.environ.get(variable, '')}".replace("$", "$$")


def write_if_changed(path: Path, text: str) -> None:
    """Leaves a file that holds the text alone, so that nothing is rebuilt for it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def _statements(library: Library, lib_dir: Path, build_dir: Path) -> list[str]:
    lines, inputs = [], []
    flags, after = list(library.compile_flags), ""
    if library.precompiled:
        header = build_dir / library.name / "precompiled.h"
        write_if_changed(header, "".join(f"#include <{name}>\n" for name in library.precompiled))
        lines += [
            f"build {_path(header)}.gch: compile {_path(header)}",
            f"  flags = {_flags([*flags, '-x', 'c++-header'], 'CXXFLAGS')}",
            f"  library = {library.name}",
        ]
        flags, after = [*flags, "-include", str(header)], f" | {_path(header)}.gch"
    for source in library.sources:
        inputs.append(build_dir / library.name / source.relative_to(ROOT).with_suffix(".o"))
        lines += [
            f"build {_path(inputs[-1])}: compile {_path(source)}{after}",
            f"  flags = {_flags(flags, 'CXXFLAGS')}",
            f"  library = {library.name}",
        ]
    file_name = f"lib{library.name}.so"
    # The soname lets a dependent library find this one once it is loaded, wherever it lies.
    link_flags = [f"-Wl,-soname,libtorch_ascend_ops_{library.name}.so", *library.link_flags]
    inputs += library.needs
    return [
        *lines,
        f"build {_path(lib_dir / file_name)}: link {' '.join(map(_path, inputs))}",
        f"  flags = {_flags(link_flags, 'LDFLAGS')}",
    ]


def job_count() -> int:
    """How many compilers to run at once."""
    return int(os.environ.get("MAX_JOBS", len(os.sched_getaffinity(0))))


def build_libraries(libraries: Sequence[Library], lib_dir: Path, build_dir: Path) -> None:
    """Brings the libraries in `lib_dir` up to date, keeping objects in `build_dir`."""
    lib_dir, build_dir = lib_dir.resolve(), build_dir.resolve()
    build_dir.mkdir(parents=True, exist_ok=True)
    lines = [f"cxx = {os.environ.get('CXX', 'g++')}", _RULES]
    for library in libraries:
        lines += _statements(library, lib_dir, build_dir)
    (build_dir / "build.ninja").write_text("\n".join(lines) + "\n")
    command = [str(Path(ninja.BIN_DIR, "ninja")), "-j", str(job_count())]
    pending = subprocess.run([*command, "-n"], cwd=build_dir, capture_output=True, check=False)
    # A build may precede a program whose output is being read: be silent, or use stderr.
    if b"no work to do" not in pending.stdout:
        subprocess.run(command, cwd=build_dir, check=True, stdout=2)
