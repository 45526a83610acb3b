"""The NPU build, on a mock toolkit whose CMake functions only record their arguments."""

import json
import os
import shutil
import subprocess

import pytest

from builder import cann, chips
from builder.ninja_build import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")

MOCK_FUNCTIONS = """
set(ASCEND_AUTOGEN_PATH ${CMAKE_BINARY_DIR}/autogen)
set(PACKAGE ${CMAKE_BINARY_DIR}/packages/vendors/${PROJECT_NAME})
foreach(name package code_gen library kernel_sources kernel_options kernel_library package_add)
  cmake_language(EVAL CODE "
    function(npu_op_${name})
      string(JOIN \\" \\" line ${name} \\${ARGN})
      file(APPEND ${PACKAGE}/calls.txt \\"\\${line}\\n\\")
    endfunction()")
endforeach()
add_custom_target(binary COMMAND bash $ENV{ASCEND_HOME_PATH}/compile.sh ${PACKAGE}
                  ${ASCEND_COMPUTE_UNIT})
install(CODE "")
"""
MOCK_COMPILER = """
cd "$1" && mkdir -p op_api/lib && shift
for chip; do
  mkdir -p op_impl/ai_core/tbe/kernel/$chip/op && touch op_impl/ai_core/tbe/kernel/$chip/op/kernel.o
done
echo "$PYTHONPATH" > python_path.txt
ln -s ../../python_path.txt op_api/lib/libcust_opapi.so
"""


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    home = tmp_path / "cann"
    files = {
        "compiler/version.info": "Version=8.5.0\n",
        "set_env.sh": f"export ASCEND_HOME_PATH={home} PYTHONPATH=cann:$PYTHONPATH\n"
        f"export LD_LIBRARY_PATH={home}/lib64\n",
        "lib64/cmake/asc-config.cmake": MOCK_FUNCTIONS,
        "compile.sh": MOCK_COMPILER,
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    monkeypatch.delenv(chips.VARIABLE, raising=False)
    monkeypatch.setattr(cann, "DEFAULT_HOMES", [tmp_path / "absent", home])
    return home


@pytest.fixture
def build(tmp_path):
    def run():
        cann.build_op_package(tmp_path / "package", tmp_path / "build")
        return tmp_path / "package"

    return run


def test_builds_with_no_variable_set(toolkit, build, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/pip/isolation")
    (tmp_path / "package").mkdir()
    (tmp_path / "package/stale.o").touch()
    package = build()

    assert not (package / "stale.o").exists()
    assert not (package / "op_api/lib/libcust_opapi.so").is_symlink()
    assert (package / "python_path.txt").read_text() == "cann:\n"
    calls = (package / "calls.txt").read_text()
    for path in ROOT.glob("op_kernel/*.cpp"):
        op_type = "Tao" + "".join(word.capitalize() for word in path.stem.split("_"))
        assert f"OP_TYPE {op_type} KERNEL_DIR . KERNEL_FILE {path.name}\n" in calls
        assert f"op_host/{path.name}" in calls


@pytest.mark.parametrize(
    ("card", "named", "built"),
    [
        (None, "", ["ascend910_93", "ascend910b"]),
        ("Ascend910B3", "", ["ascend910b"]),
        ("Ascend310P3", "", ["ascend310p"]),
        ("Ascend910B", "", []),
        ("Ascend910B3", "ascend950, Ascend310P", ["ascend310p", "ascend950"]),
    ],
)
def test_builds_for_the_chips_that_are_named_or_present(
    toolkit, build, monkeypatch, card, named, built
):
    source = f"const char* aclrtGetSocName() {{ return {json.dumps(card) if card else 0}; }}"
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", toolkit / "lib64/libascendcl.so"]
    subprocess.run(command, input=source, text=True, check=True)
    monkeypatch.setenv(chips.VARIABLE, named)
    assert sorted(path.name for path in build().glob("op_impl/ai_core/tbe/kernel/*")) == built


@pytest.mark.parametrize("named", ["ascend910b", "ascend910b,ascend950"])
def test_the_ops_name_the_950_only_if_it_is_built(toolkit, build, monkeypatch, named):
    """CANN 8.5 does not know that chip, and stops at an OpDef that names it."""
    monkeypatch.setenv(chips.VARIABLE, named)
    calls = (build() / "calls.txt").read_text().splitlines()
    code_gen = next(call for call in calls if call.startswith("code_gen"))
    options = code_gen.partition("COMPILE_OPTIONS")[2].split()
    source = """
        #include <cstdio>
        #include "op_kernel/common/chips.h"
        int main() { for (const tao::Chip& chip : tao::kChips) std::puts(chip.soc); }
    """
    program = toolkit / "list_chips"
    command = ["g++", *options, "-xc++", "-", "-o", program]
    subprocess.run(command, input=source, text=True, check=True)
    declared = subprocess.check_output(program, text=True).split()
    assert "ascend910b" in declared
    assert ("ascend950" in declared) == ("ascend950" in named)


def test_an_unknown_chip_is_refused(toolkit, build, monkeypatch):
    monkeypatch.setenv(chips.VARIABLE, "ascend310b")
    with pytest.raises(ValueError, match=r"must list some of .*ascend950.* got \['ascend310b'\]"):
        build()


def test_a_build_for_the_cpu_alone_drops_an_earlier_npu_build(tmp_path):
    (tmp_path / "vendors/torch_ascend_ops").mkdir(parents=True)
    for name in ("libnpu.so", "torch_npu_version.txt", "libcore.so"):
        (tmp_path / name).touch()
    cann.leave_out(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["libcore.so"]


def test_a_compiler_error_fails_the_build_and_is_shown(toolkit, build, capfd):
    (toolkit / "compile.sh").write_text("echo rotate.cpp:7: no such instruction; exit 1")
    with pytest.raises(cann.NpuBuildError, match=r"(?s)binary.*status.*TORCH_ASCEND_OPS_NPU=0"):
        build()
    assert "no such instruction" in capfd.readouterr().out


def test_a_package_without_kernels_fails_the_build(toolkit, build):
    (toolkit / "compile.sh").write_text(MOCK_COMPILER + "rm -r op_impl")
    with pytest.raises(cann.NpuBuildError, match=r"made no .*\.o"):
        build()


def test_an_old_toolkit_is_refused(toolkit, build):
    (toolkit / "compiler/version.info").write_text("Version=8.3.RC1\n")
    with pytest.raises(cann.NpuBuildError, match=r"older than CANN 8\.5"):
        build()


def test_a_named_toolkit_is_never_replaced_by_another(toolkit, build, monkeypatch):
    monkeypatch.setenv("ASCEND_HOME_PATH", "/opt/mistyped")
    with pytest.raises(cann.NpuBuildError, match="no CANN toolkit in /opt/mistyped"):
        build()


@pytest.mark.skipif("ASCEND_HOME_PATH" in os.environ, reason="torch_npu may be installed")
def test_the_npu_build_is_made_where_torch_npu_is_unless_declined(tmp_path, monkeypatch):
    monkeypatch.delenv("TORCH_ASCEND_OPS_NPU", raising=False)
    assert not cann.available()
    (tmp_path / "torch_npu.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert cann.available()
    monkeypatch.setenv("TORCH_ASCEND_OPS_NPU", "0")
    assert not cann.available()
