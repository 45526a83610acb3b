"""Runs Python with a simulated NPU, building whatever is stale first."""

import argparse
import os
import subprocess
import sys

from sim import CompileError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sim",
        usage="%(prog)s [--cores N] (script.py | -m module | -c code) [arguments ...]",
        description=__doc__,
    )
    parser.add_argument("--cores", type=int, metavar="N", help="vector cores (default: 48)")
    # Our options come first; all that follows is Python's, even a later `--help`.
    arguments = sys.argv[1:]
    first = arguments[0] if arguments else "--help"
    own_count = 2 if first == "--cores" else int(first.startswith(("--cores=", "--help", "-h")))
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
    environment = installation.environment(os.environ)
    if options.cores is not None:
        environment["ASCEND_SIM_CORES"] = str(options.cores)
    os.execve(sys.executable, [sys.executable, *arguments[own_count:]], environment)


main()
