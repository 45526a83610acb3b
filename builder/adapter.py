"""libnpu.so, which joins our ops to torch_npu. Building it needs torch_npu's files but no CANN."""

from __future__ import annotations

import sysconfig
from importlib import metadata
from pathlib import Path

from .libraries import COMPILE_FLAGS, LINK_FLAGS
from .ninja_build import ROOT, Library, build_libraries, write_if_changed

# Below the adapter's folder, where launch.cpp and _npu.py look for it.
OP_PACKAGE = Path("vendors/torch_ascend_ops")


def include_flags(torch_npu_dir: Path) -> list[str]:
    """Where the headers of torch_npu, and its copies of CANN's, are."""
    folders = ("", "third_party/acl/inc")
    return [f"-isystem{torch_npu_dir / 'include' / folder}" for folder in folders]


def build(torch_npu: metadata.Distribution, core: Path, lib_dir: Path, build_dir: Path) -> None:
    """Builds the adapter between the library `core` and this torch_npu, and records the latter."""
    package = Path(str(torch_npu.locate_file("torch_npu")))
    compile_flags = [
        *COMPILE_FLAGS,
        "-O1",
        *include_flags(package),
        f"-isystem{sysconfig.get_path('include')}",
        f"-DBUILT_FOR_TORCH_NPU={torch_npu.version}",  # so that another version rebuilds it
    ]
    link_flags = [*LINK_FLAGS, f"-L{package / 'lib'}", "-ltorch_npu", "-ldl"]
    sources = sorted(ROOT.glob("csrc/npu/**/*.cpp"))
    library = Library(
        "npu", sources, compile_flags, link_flags, needs=[core], precompiled=["ATen/core/Tensor.h"]
    )
    build_libraries([library], lib_dir, build_dir)
    write_if_changed(lib_dir / "torch_npu_version.txt", torch_npu.version)
