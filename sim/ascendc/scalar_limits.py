"""Finds C++ that a host compiler accepts and the device compiler does not.

The scalar unit has no double, no half arithmetic, no conversion between floating and unsigned
types, no STL, heap, virtual calls or recursion, and no writable globals. A kernel can only call
functions marked __aicore__, and gets its automatic events only if they are inline. Conversions
between floating types and int64 are listed too, since no manual confirms them. The check reads
GCC's dumps of the unoptimised kernel, in which templates are instantiated and every conversion is
spelled out.
"""

import graphlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sim.ascendc import build

# These hold only types, macros and compile-time constants.
_ALLOWED_HEADERS = {
    "cstddef",
    "cstdint",
    "stddef.h",
    "stdint.h",
    "cfloat",
    "climits",
    "type_traits",
}

# GCC's dumps show attributes, so two that do nothing here stand for the qualifiers.
_AICORE, _GLOBAL = "no_icf", "noclone"

_NODE = re.compile(r"^(@\d+) +(\w+) (.*(?:\n +.*)*)", re.MULTILINE)
_NAME = re.compile(r"name: (@\d+)")
_DECLARATION = re.compile(
    r"(?:^  |[(,] ?)(?:const |volatile |static )*([\w ]+?) ([\w.]+)(?=[;,)])", re.MULTILINE
)
_STATEMENT = re.compile(r"^  \[([^\]]+?):(\d+):\d+[^\]]*\] (gimple_.*)", re.MULTILINE)
_CONVERSION = re.compile(r"gimple_assign <(float_expr|fix_trunc_expr), ([^,]+), ([^,]+),")
_VALUE = re.compile(r"\b([\w.]*)_\d+\b")
_FORBIDDEN_CALLS = {
    "the heap": re.compile(r"gimple_call <(operator new|malloc|calloc)"),
    "a virtual call": re.compile(r"gimple_call <OBJ_TYPE_REF"),
}


def _kinds_of_type_names(tree_dump: str) -> dict[str, set[str]]:
    """Says of every type name and alias whether it can be "unsigned", "int64" or "double"."""
    kinds = defaultdict(set)
    for function in tree_dump.split(";; Function"):
        nodes = {number: (code, fields) for number, code, fields in _NODE.findall(function)}
        for code, fields in nodes.values():
            if code == "boolean_type" or (code == "integer_type" and "sign: unsigned" in fields):
                kind = "unsigned"
            elif code == "integer_type" and re.search(r"prec: 64\b", fields):
                kind = "int64"
            elif code == "real_type" and not re.search(r"prec: (16|32)\b", fields):
                kind = "double"
            else:
                continue
            while name := _NAME.search(fields):  # Type to declaration to identifier.
                fields = nodes[name[1]][1]
            if spelling := re.search(r"strg: (.*?)\s+lngt", fields):
                kinds[spelling[1]].add(kind)
    return kinds


def _check_function(dump: str, kinds: Mapping[str, set[str]], sources: set[Path]) -> Iterator[str]:
    types = {name: type_name for type_name, name in _DECLARATION.findall(dump.split("<bb")[0])}

    def is_kind(text: str, kind: str) -> bool:
        # A value is declared under its own name, or under that of its variable.
        declared = (types.get(value[0], types.get(value[1], "")) for value in _VALUE.finditer(text))
        return any(kind in kinds.get(type_name, ()) for type_name in declared)

    for file, line, statement in _STATEMENT.findall(dump):
        problems = [name for name, call in _FORBIDDEN_CALLS.items() if call.match(statement)]
        if Path(file) not in sources:
            problems = ["the STL"]
        # A double reaches the API's own code only as a constant, or the caller is reported.
        if is_kind(statement, "double") and not Path(file).is_relative_to(build.INCLUDE_DIR):
            problems.append("double")
        if conversion := _CONVERSION.match(statement):
            integer = conversion[3] if conversion[1] == "float_expr" else conversion[2]
            kinds_here = (kind for kind in ("unsigned", "int64") if is_kind(integer, kind))
            problems += [f"a conversion between floating and {kind}" for kind in kinds_here]
        yield from (f"{file}:{line}: {problem}" for problem in problems)


def _check_qualifiers(dump: str, assembly: str, sources: set[Path]) -> Iterator[str]:
    heading, statement = re.match(r" (.*?) \((\S+), ", dump), _STATEMENT.search(dump)
    if not heading or not statement:
        return
    (name, symbol), (file, line, _) = heading.groups(), statement.groups()
    attributes = dump.split("{")[0]
    if Path(file) not in sources or Path(file).is_relative_to(build.INCLUDE_DIR):
        return
    # The compiler writes some constructors, destructors and assignments itself.
    may_be_implicit = re.search(r"(\w+)(<.*>)?::(~?\1|operator=)$", name)
    if _AICORE not in attributes and not may_be_implicit:
        yield f"{file}:{line}: {name} is not marked __aicore__"
    if _GLOBAL not in attributes and re.search(rf"\.globa?l\s+{re.escape(symbol)}\n", assembly):
        yield f"{file}:{line}: {name} is not inline"


def _check_recursion(source: Path, call_graph: str) -> Iterator[str]:
    callees = defaultdict(set)
    for caller, callee in re.findall(r'sourcename: "(.*?)" targetname: "(.*?)"', call_graph):
        callees[caller].add(callee)
    try:
        graphlib.TopologicalSorter(callees).prepare()
    except graphlib.CycleError as cycle:
        yield f"{source}: recursion through {cycle.args[1][0]}"


def _check_includes(file: Path) -> Iterator[str]:
    for line, text in enumerate(file.read_text().splitlines(), 1):
        header = re.match(r"\s*#\s*include\s*<(.*)>", text)
        if header and header[1] not in _ALLOWED_HEADERS:
            yield f"{file}:{line}: the STL (<{header[1]}>)"


def _check_globals(source: Path, assembly: str) -> Iterator[str]:
    writable = False
    for directive, operand in re.findall(r"^\t\.(\w+)\s*(.*)", assembly, re.MULTILINE):
        if directive in ("text", "data", "bss", "section"):
            section = operand if directive == "section" else f".{directive}"
            writable = bool(re.match(r"\.(bss|data)(?!\.rel\.ro|\.rel\.local\.DW)", section))
        elif directive == "comm" or (directive == "size" and writable):
            yield f"{source}: a writable global ({operand.split(',')[0]})"


def violations(
    path: build.PathLike,
    include_dirs: Sequence[build.PathLike] = (),
    defines: Mapping[str, object] | None = None,
    chip: str | None = None,
) -> list[str]:
    """Lists what an Ascend C file uses that the scalar unit lacks, as "file:line: what".

    Raises CompileError if the file does not compile, which is how half arithmetic is refused.
    """
    source = Path(path).resolve(strict=True)
    with tempfile.TemporaryDirectory() as directory:
        tree, ssa, depfile, assembly = (
            Path(directory, name) for name in ("tree", "ssa", "d", "k.s")
        )
        build.run_compiler(
            *build.KERNEL_FLAGS,
            *build.preprocessor_flags(include_dirs, defines or {}, chip),
            f"-D__aicore__=__attribute__(({_AICORE}))",
            f"-D__global__=__attribute__(({_GLOBAL}))",
            "-fcallgraph-info",
            f"-fdump-tree-original-raw={tree}",
            f"-fdump-tree-ssa-raw-lineno={ssa}",
            *("-MMD", "-MF", depfile, "-S", source, "-o", assembly),
        )
        kinds = _kinds_of_type_names(tree.read_text(errors="replace"))
        sources = set(build.dependencies(depfile))  # All but the system's headers.
        code = assembly.read_text()
        found = list(_check_globals(source, code))
        found += _check_recursion(source, assembly.with_suffix(".ci").read_text())
        for function in ssa.read_text(errors="replace").split(";; Function"):
            found += _check_function(function, kinds, sources)
            found += _check_qualifiers(function, code, sources)
        for file in sources:
            found += _check_includes(file)
    return sorted(set(found))
