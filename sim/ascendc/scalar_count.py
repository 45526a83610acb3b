"""Makes a kernel count its own scalar work, for the timing model.

The compiler marks every basic block with a call (-fsanitize-coverage=trace-pc). Each mark becomes
an addition of that block's arithmetic, logic and branch instructions to one counter. Moves are
left out: on the host most of them only marshal arguments for the engine. The host's instructions
stand in for the chip's, so the count is an estimate that varies a little between compilers.
"""

import platform
import re

COMPILER_FLAGS: tuple[str, ...] = ("-fsanitize-coverage=trace-pc", "-fno-optimize-sibling-calls")
if platform.machine() == "x86_64":
    # Pushing arguments would bring a frame pointer, whose stack addresses then look like work.
    COMPILER_FLAGS += ("-maccumulate-outgoing-args",)

_COUNTER = "ascendc_sim_scalar_operations"
_MARK = "__sanitizer_cov_trace_pc"
# The registers and flags that these use are free, since the call they replace could change them.
_ADD_TO_COUNTER = {
    "x86_64": f"\taddq ${{count}}, {_COUNTER}(%rip)",
    "aarch64": (
        f"\tadrp x9, {_COUNTER}\n\tldr x10, [x9, #:lo12:{_COUNTER}]\n\tmov x11, {{count}}\n"
        f"\tadd x10, x10, x11\n\tstr x10, [x9, #:lo12:{_COUNTER}]"
    ),
}
_INSTRUCTION = re.compile(r"\t[a-z]")
_NOT_WORK = re.compile(
    r"\t(f?mov|push|pop|call|ret|nop|endbr|cltq|ld[rpu]|st[rpu]|adrp|bl\s)"  # Moves and calls.
    r"|\t(lea|add|sub).*(%rsp|%rip|\bsp\b|:lo12:)"  # Addresses of the stack and of constants.
    r"|\tp?xor\w*\s+(%\w+), \4$"  # Setting a register to zero.
)


def instrument(assembly: str) -> str:
    """Returns the assembly with the compiler's marks replaced by counting."""
    add_to_counter = _ADD_TO_COUNTER[platform.machine()]
    lines = assembly.splitlines()
    count = 0
    for position in reversed(range(len(lines))):
        line = lines[position]
        if not _INSTRUCTION.match(line):
            if line.startswith("\t.cfi_startproc"):
                count = 0
        elif _MARK in line:
            lines[position] = add_to_counter.format(count=count) if count else ""
            count = 0
        elif not _NOT_WORK.match(line):
            count += 1
    return "\n".join(lines) + "\n"
