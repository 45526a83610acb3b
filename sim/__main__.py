"""Runs Python with a simulated NPU, building whatever is stale first."""

import argparse
import os
import subprocess
import sys

from sim import CompileError
from sim.ascendc.build import CHIPS


def _own_argument_count(arguments: list[str]) -> int:
    """Our options come first; all that follows is Python's, even a later `--help`."""
    count = 0
    while count < len(arguments) and arguments[count].startswith(("--", "-h")):
        count += 2 if arguments[count] in ("--chip", "--cores") else 1
    return count


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sim",
        usage="%(prog)s [options] (script.py | -m module | -c code) [arguments ...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument("--chip", choices=CHIPS, help="default: 910b; we have no kernels for 910a")
    parser.add_argument("--cores", type=int, metavar="N", help="vector cores (default: the chip's)")
    parser.add_argument(
        "--keep-going", action="store_true", help="print races and overlaps instead of raising"
    )
    arguments = sys.argv[1:] or ["--help"]
    own_count = _own_argument_count(arguments)
    options = parser.parse_args(arguments[:own_count])
    if not arguments[own_count:]:
        parser.error("nothing to run")
    if options.cores is not None and options.cores < 1:
        parser.error(f"--cores must be 1 or more, but is {options.cores}")

    # Building imports torch, which must not yet load torch_npu, and takes a second.
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    from sim import installation

    try:
        installation.build()
    except (CompileError, subprocess.CalledProcessError) as error:
        sys.exit(f"python -m sim: the build failed: {error}")
    chosen = {
        "ASCEND_SIM_CHIP": options.chip,
        "ASCEND_SIM_CORES": options.cores,
        "ASCEND_SIM_KEEP_GOING": int(options.keep_going),
    }
    os.environ.update({name: str(value) for name, value in chosen.items() if value})
    environment = installation.environment(os.environ)
    os.execve(sys.executable, [sys.executable, *arguments[own_count:]], environment)


main()
