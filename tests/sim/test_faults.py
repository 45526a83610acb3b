"""Every rule of the hardware, against a kernel that breaks it and the same kernel mended."""

import sys

import pytest

import sim


def test_a_broken_kernel_is_named_with_its_line_core_and_rule(broken_kernel):
    with pytest.raises(sim.Fault) as fault:
        broken_kernel.launch(broken=True)
    place = f"{broken_kernel.path}:{broken_kernel.line}: core {broken_kernel.core}"
    assert str(fault.value).startswith(f"{place}: {broken_kernel.rule}: ")
    broken_kernel.launch(broken=False)


def test_keeping_going_logs_a_fault_or_still_raises_it(broken_kernel, monkeypatch, capfd):
    monkeypatch.setenv("ASCEND_SIM_KEEP_GOING", "1")
    try:
        broken_kernel.launch(broken=True)
    except sim.Fault as fault:
        print(fault, file=sys.stderr)
    assert f"{broken_kernel.line}: core {broken_kernel.core}: {broken_kernel.rule}: " in (
        capfd.readouterr().err
    )


LACKED = [
    ("uint8_t", "Add(a, a, a, 32)", "Add does not take"),
    ("bfloat16_t", "Mul(a, a, a, 32)", "Mul does not take"),
    ("uint32_t", "Adds(a, a, 1u, 32)", "Adds does not take"),
    ("int32_t", "Div(a, a, a, 32)", "Div does not take"),
    ("int16_t", "Abs(a, a, 32)", "Abs does not take"),
    ("int32_t", "And(a, a, a, 32)", "And does not take"),
    ("float", "ShiftLeft(a, a, 1.0f, 32)", "ShiftLeft does not take"),
    ("int16_t", "Compare(As<uint8_t>(a), a, a, CMPMODE::EQ, 128)", "Compare does not take"),
    ("int32_t", "Select(a, As<uint8_t>(a), a, a, SELMODE(2), 64)", "Select does not take"),
    ("uint8_t", "Gather(a, a, As<uint32_t>(a), 0, 32)", "Gather does not take"),
    ("uint8_t", "Brcb(a, a, 1, {1, 8})", "Brcb does not take"),
    ("uint8_t", "Duplicate(a, uint8_t{0}, 32)", "Duplicate does not take"),
    ("float", "Transpose(a, a)", "Transpose does not take"),
    ("int32_t", "ReduceSum(a, a, a, 32)", "ReduceSum does not take"),
    ("uint8_t", "Cast(As<float>(a), a, RoundMode::CAST_NONE, 8)", "Cast does not take"),
    ("uint16_t", "SetAtomicAdd<uint16_t>()", "atomic copies take"),
    ("float", "Scatter(a, a, As<uint32_t>(a), 0, 32)", "Scatter does not exist"),
    ("float", "PipeBarrier<PIPE_S>()", "is illegal"),
]


def test_the_calls_and_types_that_the_chip_lacks_do_not_compile(write_kernel):
    body = "".join(
        f"{{ auto a = Reserve<{element}>(pipe, 256); {call}; }}" for element, call, _ in LACKED
    )
    with pytest.raises(sim.CompileError) as error:
        sim.compile(write_kernel(body), "kernel")
    failed = [line for line in str(error.value).splitlines() if "static assertion failed" in line]
    for _, _, message in LACKED:
        assert any(message in line for line in failed), message


@pytest.mark.parametrize(
    ("element", "call", "message"),
    [
        ("float", "volatile float stack[8192]; stack[0] = 1; a.GetValue(0)", "frame size"),
        ("half", "a.SetValue(0, a.GetValue(0) * a.GetValue(1))", "half_arithmetic"),
        ("float", "int32_t half = 1", "qualified-id"),
        ("half", "a.SetValue(0, 1.0f + a.GetValue(1))", "half_arithmetic"),
    ],
)
def test_what_the_scalar_unit_lacks_does_not_compile(write_kernel, element, call, message):
    with pytest.raises(sim.CompileError, match=message):
        sim.compile(write_kernel(f"auto a = Reserve<{element}>(pipe, 256); {call};"), "kernel")
