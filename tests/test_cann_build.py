"""The NPU build, on a mock toolkit. Its CMake functions record their arguments, and it has those
habits of the real one that the build must allow for."""

import json
import os
import shutil
import subprocess

import pytest

from builder import cann, chips
from builder.ninja_build import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")

MOCK_FUNCTIONS = """
set(ASCEND_CANN_PACKAGE_PATH $ENV{ASCEND_HOME_PATH})
set(ASCEND_AUTOGEN_PATH ${CMAKE_BINARY_DIR}/autogen)
set(PACKAGE ${CMAKE_BINARY_DIR}/packages/vendors/${PROJECT_NAME})
file(MAKE_DIRECTORY ${ASCEND_AUTOGEN_PATH} ${PACKAGE})
function(record)
  string(JOIN " " line ${ARGN})
  file(APPEND ${PACKAGE}/calls.txt "${line}\\n")
endfunction()
foreach(name package library kernel_sources package_add)
  cmake_language(EVAL CODE "
    function(npu_op_${name})
      record(${name} \\${ARGN})
    endfunction()")
endforeach()

# It names the chips to op_build, and does not notice a crash.
function(npu_op_code_gen)
  record(code_gen ${ARGN})
  execute_process(COMMAND ${ASCEND_CANN_PACKAGE_PATH}/tools/opbuild/op_build
                  ${ASCEND_AUTOGEN_PATH}/libascend_all_ops.so ${ASCEND_AUTOGEN_PATH}
                  "--compute_unit=${ASCEND_COMPUTE_UNIT}")
endfunction()

function(npu_op_kernel_options)
  if("${ARGN}" MATCHES "oom|,")
    message(FATAL_ERROR "an option is misread")
  endif()
endfunction()

function(npu_op_kernel_library)
  cmake_parse_arguments(KERNEL "" SRC_BASE "" ${ARGN})
  file(COPY ${KERNEL_SRC_BASE}/ DESTINATION ${PACKAGE}/dynamic)
endfunction()

add_custom_target(binary COMMAND bash ${ASCEND_CANN_PACKAGE_PATH}/compile.sh ${PACKAGE}
                  ${ASCEND_AUTOGEN_PATH} ${ASCEND_COMPUTE_UNIT})
install(CODE "")
"""
# The OpDefs declare the op "portable" for every chip, and "demanding" for all but the 310P. Chips
# that are named get every op regardless.
MOCK_OP_BUILD = """#!/bin/bash
named=${3#--compute_unit=}
every="ascend910b;ascend910_93;ascend310p;ascend950"
IFS=";"
for chip in ${named:-$every}; do
  echo portable > "$2/aic-$chip-ops-info.ini"
  if [[ $named || $chip != ascend310p ]]; then echo demanding >> "$2/aic-$chip-ops-info.ini"; fi
done
"""
MOCK_COMPILER = """
cd "$1" && mkdir -p op_api/lib && autogen=$2 && shift 2
for chip; do
  for op in $(< $autogen/aic-$chip-ops-info.ini); do
    [[ $chip/$op != ascend310p/demanding ]] || exit 1
    folder=op_impl/ai_core/tbe/kernel/$chip/$op
    mkdir -p $folder && touch $folder/kernel.o
  done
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
        "tools/opbuild/op_build": MOCK_OP_BUILD,
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)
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


def test_each_chip_gets_the_ops_that_are_declared_for_it(toolkit, build, monkeypatch):
    monkeypatch.setenv(chips.VARIABLE, "ascend310p,ascend910b")
    kernels = build() / "op_impl/ai_core/tbe/kernel"
    built = sorted(str(path.relative_to(kernels)) for path in kernels.glob("*/*"))
    assert built == ["ascend310p/portable", "ascend910b/demanding", "ascend910b/portable"]


def test_a_crash_of_op_build_fails_the_build(toolkit, build, capfd):
    (toolkit / "tools/opbuild/op_build").write_text(MOCK_OP_BUILD + "ulimit -c 0; kill -SEGV $$")
    with pytest.raises(cann.NpuBuildError, match="cmake"):
        build()
    assert "op_build failed" in capfd.readouterr().err


def test_the_kernels_build_from_any_folder_and_take_their_headers_along(
    toolkit, build, tmp_path, monkeypatch
):
    checkout = tmp_path / "zoom"
    for folder in ("op_host", "op_kernel", "csrc/shared"):
        shutil.copytree(ROOT / folder, checkout / folder)
    shutil.copy(ROOT / "CMakeLists.txt", checkout)
    monkeypatch.setattr(cann, "ROOT", checkout)
    kernels = sorted(build().glob("dynamic/*.cpp"))
    assert [path.name for path in kernels] == sorted(p.name for p in ROOT.glob("op_kernel/*.cpp"))
    (toolkit / "kernel_operator.h").touch()
    subprocess.run(["g++", "-MM", "-D__CCE_AICORE__=220", f"-I{toolkit}", *kernels], check=True)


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
