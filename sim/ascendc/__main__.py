"""Builds a kernel for callers that are not written in Python."""

import argparse
import sys

from sim.ascendc.build import CompileError, kernel_library


def main() -> None:
    parser = argparse.ArgumentParser(description="Build a kernel and print its library's path.")
    parser.add_argument("path")
    parser.add_argument("entry")
    parser.add_argument("-I", dest="include_dirs", action="append", default=[], metavar="DIR")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    defines = dict(define.partition("=")[::2] for define in options.defines)
    try:
        print(kernel_library(options.path, options.entry, options.include_dirs, defines))
    except CompileError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
