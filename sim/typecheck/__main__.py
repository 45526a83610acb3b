"""Type-checks op_host/, and op_kernel/ for every chip and dtype, against a CANN toolkit's headers.

It needs the headers alone, of any architecture, and finds the toolkit as `pip install` does.
"""

import argparse
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder import cann
from builder.ninja_build import ROOT, job_count
from sim import CompileError, installation
from sim.ascendc.build import ARCHITECTURES, run_compiler

FLAGS = ("-std=c++17", "-fsyntax-only", "-Werror=narrowing", "-Werror=return-type")
# The mode in which CANN's CPU debugger compiles a kernel with g++, and op_kernel/CMakeLists.txt's
# own macro.
KERNEL_MODE = ("ASCENDC_CPU_DEBUG=1", "__CCE_KT_TEST__=1", "K_MAX_SHAPE_DIM=0")
# For each chip, the names that its folder of headers has had, and the macros that select it.
CHIPS = {
    "910b": ("dav_c220", "__CCE_AICORE__=220", "__DAV_C220__"),
    "310p": ("dav_m200", "__CCE_AICORE__=200", "__DAV_M200__"),
    "950": ("dav_3510 dav_c310", "__CCE_AICORE__=310", "__DAV_C310__"),
}
HOST_FOLDERS = ("include", "ascendc/include/highlevel_api")
KERNEL_FOLDERS = (
    *HOST_FOLDERS,
    *("ascendc/include/basic_api" + below for below in ("", "/impl", "/interface")),
    *("asc" + below for below in ("", "/include", "/include/basic_api", "/impl/basic_api")),
    "../tools/tikicpulib/lib/include",
)


def compiler_runs(headers: Path) -> dict[str, list[str]]:
    """The arguments of each run, by a name for it."""
    host = [f"-I{ROOT}", *(f"-isystem{headers / folder}" for folder in HOST_FOLDERS)]
    kernel = [
        f"-I{ROOT}",
        *(f"-D{define}" for define in KERNEL_MODE),
        *(f"-isystem{headers / folder}" for folder in KERNEL_FOLDERS),
        *("-include", str(Path(__file__).with_name("build_products.h"))),
    ]
    runs = {
        str(path.relative_to(ROOT)): [*host, str(path)]
        for path in sorted(ROOT.glob("op_host/*.cpp"))
    }
    text = "".join(path.read_text() for path in ROOT.glob("op_kernel/**/*.[hc]*"))
    for chip, (implementation, *macros) in CHIPS.items():
        places = itertools.product(KERNEL_FOLDERS, implementation.split())
        if not any((headers / folder / name).is_dir() for folder, name in places):
            print(f"NOT CHECKED: the toolkit has no headers for the {chip} ({implementation})")
            continue
        target = [f"-D{macro}" for macro in (*macros, f"__NPU_ARCH__={ARCHITECTURES[chip]}")]
        for line in installation.kernel_variants(chip):
            path, _, *defines = line.split()
            # Variants that differ only in macros that no kernel reads are the same to the compiler.
            used = [define for define in defines if define[2:].partition("=")[0] in text]
            runs[" ".join([chip, path, *used])] = [*kernel, *target, *used, str(ROOT / path)]
    return runs


def check(name: str, arguments: list[str]) -> bool:
    try:
        run_compiler(*FLAGS, *arguments)
    except CompileError as error:
        print(f"FAILED {name}\n{error}", flush=True)
        return False
    print(f"ok     {name}", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sim.typecheck", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="check only names that contain this")
    only = parser.parse_args().only
    home = cann.find_toolkit()
    headers = next(home.glob("*-linux/ascendc"), None) if home else None
    if headers is None:
        sys.exit("no CANN toolkit with Ascend C headers was found; set ASCEND_HOME_PATH")
    installation.build_cann()  # for the list of variants
    runs = {name: run for name, run in compiler_runs(headers.parent).items() if only in name}
    if not runs:
        sys.exit(f"no file or variant has {only!r} in its name")
    with ThreadPoolExecutor(job_count()) as pool:
        failures = list(pool.map(check, runs, runs.values())).count(False)
    if failures:
        sys.exit(f"{failures} of {len(runs)} failed against {home}")


main()
