"""Each chip's sizes, calls and results, where they differ from those of Atlas A2."""

import contextlib
import math

import pytest
import torch

import sim

CAST_NONE, CAST_RINT = range(2)


@pytest.mark.parametrize(
    ("chip", "name", "allowed", "refused", "rule"),
    [
        ("910b", "reserve_kib", 192, 193, "UB capacity"),
        ("310p", "reserve_kib", 256, 257, "UB capacity"),
        ("950", "reserve_kib", 248, 249, "UB capacity"),
        ("310p", "narrow_to_bytes", CAST_NONE, CAST_RINT, "rounding mode"),
        ("310p", "keep_all_lanes", 6, 7, "parameter limit"),
        ("310p", "scatter", 4, 0, "operand overlap"),
        ("310p", "scatter", 4, 6, "alignment"),
        ("310p", "scatter", 4, 1024, "UB bounds"),
        ("950", "count", 1, 0, "parameter limit"),
        ("950", "unequal", 64, 32, "mask mode"),
        ("950", "gather_halves", 2**17 - 2, 2**17, "parameter limit"),
        ("950", "gap_after_a_lone_burst", 2**16 - 1, 2**16, "parameter limit"),
    ],
)
def test_a_chip_has_its_own_limits(chip_case, chip, name, allowed, refused, rule):
    chip_case(chip, name, allowed)
    with pytest.raises(sim.Fault, match=rule):
        chip_case(chip, name, refused)
    if name not in ("reserve_kib", "scatter"):
        chip_case("910b", name, refused)


@pytest.mark.parametrize("chip", ["310p", "950"])
def test_scatter_writes_each_element_at_its_offset(chip_case, chip):
    assert chip_case(chip, "scatter", 4)[7:17].tolist() == [7, 7, 6, 5, 4, 3, 2, 1, 0, 16]


def test_a_sliced_copy_takes_a_rectangle(chip_case):
    expected = torch.arange(1000.0).view(10, 100)[1:6:2, 3:11]
    assert chip_case("310p", "slices")[:24].equal(expected.flatten())


@pytest.mark.parametrize(("chip", "bits"), [("910b", 0), ("950", -1)])
def test_only_the_950_finds_nan_unequal_to_itself(chip_case, chip, bits):
    result = chip_case(chip, "unequal", 64, torch.full((1024,), math.nan))
    assert result.view(torch.int64)[0] == bits


@pytest.mark.parametrize(("chip", "quotient"), [("910b", 2.0**-140), ("950", 0)])
def test_the_950_divides_no_subnormals(chip_case, chip, quotient):
    x = torch.ones(1024)
    x[0] = 2.0**-140
    assert chip_case(chip, "divide", x=x)[0] == quotient


LACKED_BY_310P = {
    "DataCopyPad(Global<float>(x), a, DataCopyExtParams(1, 4, 0, 0, 0))": "DataCopyPad does not",
    "Reserve<bfloat16_t>(pipe, 16)": "bfloat16 does not exist",
    "SyncAll()": "SyncAll without a workspace does not exist",
    "ShiftRight(As<int32_t>(a), As<int32_t>(a), 1, 8)": "ShiftRight does not take",
    "CompareScalar(As<uint8_t>(a), As<int32_t>(a), 0, CMPMODE::EQ, 64)": "CompareScalar does not",
    "Cast(a, As<int16_t>(a), RoundMode::CAST_NONE, 8)": "Cast does not take",
    "Copy(a, a, 64, 1, {})": "Copy does not exist",
    "Gatherb(As<uint32_t>(a), As<uint32_t>(a), As<uint32_t>(a), 1, {})": "Gatherb does not exist",
    "SetAtomicAdd<int32_t>()": "atomic copies take int16, half or float",
    "SetAtomicMax<float>()": "SetAtomicMax does not exist",
    "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)": "KERNEL_TYPE_AIV_ONLY does not exist",
}


def test_what_the_310p_lacks_does_not_compile_for_it(write_kernel):
    path = write_kernel(f"auto a = Reserve<float>(pipe, 256); {'; '.join(LACKED_BY_310P)};")
    sim.compile(path, "kernel", chip="910b")
    with pytest.raises(sim.CompileError) as error:
        sim.compile(path, "kernel", chip="310p")
    for message in LACKED_BY_310P.values():
        assert f"static assertion failed: {message}" in str(error.value)


def test_the_310p_has_a_smaller_stack(write_kernel):
    path = write_kernel("volatile float stack[4000]; stack[0] = 1;")
    sim.compile(path, "kernel", chip="910b")
    with pytest.raises(sim.CompileError, match="frame size"):
        sim.compile(path, "kernel", chip="310p")


def test_no_kernel_is_built_for_a_chip_that_runs_none(write_kernel):
    with pytest.raises(sim.CompileError, match="not on '910a'"):
        sim.compile(write_kernel(""), "kernel", chip="910a")


@pytest.mark.parametrize(("mib", "outcome"), [(16, contextlib.nullcontext()), (0, None)])
def test_a_mix_kernel_needs_the_librarys_workspace(write_kernel, mib, outcome):
    path = write_kernel("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);")
    with outcome or pytest.raises(sim.Fault, match=r"kernel.cpp:5: core 0: workspace"):
        sim.compile(path, "kernel").launch(torch.empty(mib << 20, dtype=torch.uint8), workspace=0)
