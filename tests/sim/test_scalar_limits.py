"""The check for C++ that the device compiler refuses."""

import itertools
import re
from pathlib import Path

import pytest

from sim.ascendc import build, scalar_limits

ROOT = Path(__file__).resolve().parents[2]
FLOATING_TYPES = {"FLOAT": "float", "FLOAT16": "half", "BF16": "bfloat16_t"}
VALUES = "auto gm = Global<float>(x); float f = gm.GetValue(0); uint32_t u = GetBlockIdx();"
UNSIGNED = "a conversion between floating and unsigned"


@pytest.mark.parametrize(
    ("statement", "preamble", "problem"),
    [
        ("gm.SetValue(0, f * 0.1);", "", ":5: double"),
        ("Real r = f; gm.SetValue(0, r);", "using Real = double;", ":5: double"),
        ("gm.SetValue(0, f * u);", "", f":5: {UNSIGNED}"),
        ("gm.SetValue(static_cast<size_t>(f), 0);", "", f":5: {UNSIGNED}"),
        ("bool positive = f > 0; gm.SetValue(0, positive);", "", f":5: {UNSIGNED}"),
        ("uint8_t byte = u; gm.SetValue(0, byte);", "", f":5: {UNSIGNED}"),
        ("Index i = u; gm.SetValue(0, i);", "using Index = uint16_t;", f":5: {UNSIGNED}"),
        (
            "gm.SetValue(0, Of(u));",
            "template <class T> float Of(T t) { return t; }",
            f":2: {UNSIGNED}",
        ),
        ("gm.SetValue(0, GetBlockIdx());", "", ":5: a conversion between floating and int64"),
        ("gm.SetValue(0, half(u));", "", UNSIGNED),
        ("gm.SetValue(0, std::max(f, 1.0f));", '#include "algorithm"', ": the STL"),
        ("", "#include <vector>", ":2: the STL (<vector>)"),
        ("gm.SetValue(0, *new float(f));", "", ":5: the heap"),
        ("B b; B* p = &b; p->Run();", "struct B { virtual void Run() {} };", ":5: a virtual call"),
        ("F(u);", "inline int F(int n) { return n; }", ":2: F is not marked __aicore__"),
        ("F(u);", "__aicore__ int F(int n) { return n; }", ":2: F is not inline"),
        ("F(u);", "__aicore__ inline int F(int n) { return n ? F(n - 1) : 0; }", "recursion"),
        ("++calls;", "int calls;", "a writable global (calls)"),
        ("static int calls = 1; ++calls;", "", "a writable global"),
    ],
)
def test_it_finds(write_kernel, statement, preamble, problem):
    found = scalar_limits.violations(write_kernel(VALUES + statement, preamble))
    assert any(problem in line for line in found), found


def test_it_accepts_the_way_through_signed_integers(write_kernel):
    body = """
        const uint8_t byte = u;
        f += static_cast<float>(static_cast<int32_t>(byte));
        f += static_cast<float>(static_cast<int32_t>(u));
        f += static_cast<float>(0.1) + kTable[u];
        gm.SetValue(static_cast<uint32_t>(static_cast<int32_t>(f)), static_cast<float>(half(0.5)));
    """
    preamble = "#include <cstdint>\nconstexpr float kTable[] = {1, 2};"
    assert scalar_limits.violations(write_kernel(VALUES + body, preamble)) == []


def product_variants():
    """Each kernel, with each of its DTYPE_ macros set to each dtype that its OpDef names."""
    for kernel in sorted(ROOT.glob("op_kernel/*.cpp")):
        macros = sorted(set(re.findall(r"\bDTYPE_\w+", kernel.read_text())))
        named = re.findall(r"ge::DT_(\w+)", (ROOT / "op_host" / kernel.name).read_text())
        types = sorted({FLOATING_TYPES.get(name, f"{name.lower()}_t") for name in named})
        for chosen in itertools.product(types, repeat=len(macros)):
            defines = dict(zip(macros, chosen, strict=True))
            yield pytest.param(kernel, defines, id="-".join([kernel.stem, *chosen]))


@pytest.mark.parametrize(("kernel", "defines"), list(product_variants()))
def test_our_kernels_keep_to_the_limits(kernel, defines):
    assert scalar_limits.violations(kernel, [ROOT], defines) == []


def test_a_kernel_does_not_build_for_an_unknown_chip():
    with pytest.raises(build.CompileError, match="does not know this chip"):
        build.run_compiler(
            "-E", "-D__CCE_AICORE__=100", f"-I{ROOT}", ROOT / "op_kernel/common/chips.h"
        )


@pytest.mark.parametrize("kernel", sorted(ROOT.glob("op_kernel/*.cpp")), ids=lambda path: path.stem)
def test_the_device_compiler_is_made_to_inline_our_kernels(kernel, tmp_path):
    # An empty API, since CANN 9.1's leaves `inline` as it is.
    (tmp_path / "kernel_operator.h").touch()
    flags = "-E", "-D__CCE__", "-D__CCE_AICORE__=220", f"-I{tmp_path}", f"-I{ROOT}"
    build.run_compiler(*flags, kernel, "-o", tmp_path / "text")
    text = (tmp_path / "text").read_text()
    qualifiers = re.findall(r"__aicore__ (?:static )?(?!void tao_)(\S+ \S+)", text)
    assert set(qualifiers) == {"__inline__ __attribute__((always_inline))"}
