"""Builds a stand-in for an installed CANN under build/sim, and our NPU build for it.

site/   the unmodified torch_npu wheel
cann/   ASCEND_HOME_PATH: the libraries that torch_npu loads (sim/runtime)
npu/    the adapter, and the op package made from op_host/ (sim/host)
"""

import contextlib
import ctypes
import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from builder import adapter, libraries
from builder.ninja_build import ROOT, Library, build_libraries, write_if_changed
from sim.ascendc.build import BUILD_DIR, engine_library

SITE_DIR = BUILD_DIR / "site"
CANN_DIR = BUILD_DIR / "cann"
NPU_DIR = BUILD_DIR / "npu"
_LIB_DIR = CANN_DIR / "lib64"
_OBJECT_DIR = BUILD_DIR / "objects"

# torch_npu wants these to exist, and looks some functions up in them.
_ALIASES_OF_ASCENDCL = ("hccl", "acl_op_compiler", "ge_runner", "graph", "acl_tdt_channel")
# Nothing here is slow enough to repay the time that optimising it would take.
_FLAGS = ("-std=c++17", "-fPIC", "-Wall", "-Wextra", f"-I{ROOT}")


def _torch_npu() -> metadata.Distribution:
    """Installs the torch_npu that fits torch, outside the venv: there it would break torch."""
    version = metadata.version("torch").split("+")[0]
    record = SITE_DIR / f"torch_npu-{version}.dist-info"
    if not record.exists():
        print(f"installing torch_npu {version} in {SITE_DIR}", file=sys.stderr)
        fresh = SITE_DIR.with_suffix(".new")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
        subprocess.run([*pip, f"--target={fresh}", f"torch_npu=={version}"], check=True, stdout=2)
        shutil.rmtree(SITE_DIR, ignore_errors=True)
        fresh.rename(SITE_DIR)
    return metadata.Distribution.at(record)


def _link_once(link: Path, target: str) -> None:
    if not link.is_symlink():
        link.symlink_to(target)


def _build_runtime() -> None:
    acl_headers = adapter.include_flags(SITE_DIR / "torch_npu")
    ascendcl = _LIB_DIR / "libascendcl.so"
    device_sources = sorted(ROOT.glob("sim/runtime/*.cpp"))
    builtin_sources = sorted(ROOT.glob("sim/runtime/builtin/*.cpp"))
    builtin_flags = [*libraries.COMPILE_FLAGS, "-fvisibility=default", *acl_headers]
    host_sources = sorted([*ROOT.glob("sim/host/*.cpp"), *ROOT.glob("op_host/*.cpp")])
    host_flags = [*_FLAGS, f"-I{ROOT / 'sim/host/include'}"]
    engine = engine_library()
    build_libraries(
        [
            Library("ascendcl", device_sources, [*_FLAGS, *acl_headers], _link_flags("ascendcl")),
            Library(
                "opapi",
                builtin_sources,
                builtin_flags,
                [*libraries.LINK_FLAGS, *_link_flags("opapi")],
                needs=[ascendcl],
            ),
            Library(
                "op_host",
                host_sources,
                host_flags,
                [*_link_flags("op_host"), f"-Wl,-rpath,{engine.parent}"],
                needs=[ascendcl, engine],
            ),
        ],
        _LIB_DIR,
        _OBJECT_DIR / "runtime",
    )
    for name in _ALIASES_OF_ASCENDCL:
        _link_once(_LIB_DIR / f"lib{name}.so", ascendcl.name)
    for name in ("runtime", "compiler", "opp"):
        (CANN_DIR / name).mkdir(exist_ok=True)


def _link_flags(name: str) -> list[str]:
    # This older kind of search path outranks LD_LIBRARY_PATH, on which a real CANN may be.
    return [f"-Wl,-soname,lib{name}.so", f"-Wl,--disable-new-dtags,-rpath,{_LIB_DIR}"]


def generated(function_name: str) -> str:
    """The text that a function of sim/host/op_build.cpp makes of the OpDefs."""
    function = ctypes.CDLL(str(_LIB_DIR / "libop_host.so"))[function_name]
    function.restype = ctypes.c_char_p
    return str(function().decode())


def kernel_variants(chip: str) -> list[str]:
    """The arguments of `python -m sim.ascendc` for each build of each kernel that a chip has."""
    lines = (line.split(" ", 1) for line in generated("SimKernelVariants").splitlines())
    return [arguments for each, arguments in lines if each == chip]


def _build_op_package() -> None:
    source = _OBJECT_DIR / "aclnn_entry_points.cpp"
    write_if_changed(source, generated("SimEntryPointSource"))
    needs = [_LIB_DIR / "libop_host.so", _LIB_DIR / "libascendcl.so"]
    library = Library("cust_opapi", [source], _FLAGS, _link_flags("cust_opapi"), needs)
    build_libraries([library], NPU_DIR / adapter.OP_PACKAGE / "op_api/lib", _OBJECT_DIR / "package")
    # The adapter learns from these folders which chips the package was built for.
    for soc in generated("SimDeclaredSocs").split():
        (NPU_DIR / adapter.OP_PACKAGE / "op_impl/ai_core/tbe/kernel" / soc).mkdir(
            parents=True, exist_ok=True
        )


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    BUILD_DIR.mkdir(parents=True, exist_ok=True)
    with (BUILD_DIR / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build_cann() -> None:
    """Builds what is stale of the stand-in and the op package. Kernels are built on first use."""
    with _locked():
        _torch_npu()
        _build_runtime()
        _build_op_package()


def build() -> None:
    """Builds what is stale of everything, the CPU libraries included."""
    build_cann()
    with _locked():
        libraries.build()
        core = libraries.IN_PLACE_LIB_DIR / "libcore.so"
        adapter.build(_torch_npu(), core, NPU_DIR, _OBJECT_DIR / "adapter")


def environment(base: Mapping[str, str]) -> dict[str, str]:
    """The environment under which a Python process, and any child of it, has the simulated NPU."""

    def prepended(name: str, *folders: Path) -> str:
        return os.pathsep.join(filter(None, [*map(str, folders), base.get(name)]))

    return {
        # Without the queue, a fault is raised by the call that caused it and the next call works.
        "TASK_QUEUE_ENABLE": "0",
        # Otherwise a new tensor often holds the last one's values, which may be the right answer.
        "PYTORCH_NO_NPU_MEMORY_CACHING": "1",
        **base,
        # Mode 0 reads CANN's defaults at the start. The 950 allows only mode 2, aclnn alone.
        "ACL_OP_INIT_MODE": "2" if base.get("ASCEND_SIM_CHIP") == "950" else "0",
        "ASCEND_HOME_PATH": str(CANN_DIR),
        "ASCEND_OPP_PATH": str(CANN_DIR / "opp"),
        "ASCEND_SIM_PYTHON": sys.executable,
        "ASCEND_SIM_ROOT": str(ROOT),
        "LD_LIBRARY_PATH": prepended("LD_LIBRARY_PATH", _LIB_DIR),
        "PYTHONPATH": prepended("PYTHONPATH", ROOT, SITE_DIR),
        "TORCH_ASCEND_OPS_BENCH_NOTE": "This is the simulator: the times below mean nothing.",
        "TORCH_ASCEND_OPS_NPU_DIR": str(NPU_DIR),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
    }
