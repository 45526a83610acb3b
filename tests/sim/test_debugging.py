"""What helps to find a fault in a kernel."""

import torch

import sim


def test_printf_and_dump_tensor_write_to_the_standard_output(write_kernel, capfd):
    body = """
    printf("%s %d %u %x %f %f 100%%\\n", "core", int8_t{-3}, 7u, 255, 0.5f, half(1.5f));
    const auto values = Reserve<int16_t>(pipe, 16);
    Duplicate(values, int16_t{-2}, 16);
    DumpTensor(values, 5, 2);
    DumpTensor(Global<float>(x), 6, 3);
    """
    sim.compile(write_kernel(body), "kernel").launch(torch.tensor([1, 0.25, -8]), block_dim=1)
    assert capfd.readouterr().out.splitlines() == [
        "core -3 7 ff 0.500000 1.500000 100%",
        "DumpTensor: desc=5, core=0, position=UB",
        "[-2, -2]",
        "DumpTensor: desc=6, core=0, position=GM",
        "[1, 0.25, -8]",
    ]


def test_keeping_going_lists_each_fault_once_and_finishes_the_work(write_kernel):
    body = """const auto a = Reserve<float>(pipe, 8);
    DataCopy(a, Global<float>(x), 8);
    Adds(a, a, 1.0f, 8);
    Order<HardEvent::V_MTE3>();
    DataCopy(Global<float>(x)[8], a, 8);
    """
    x = torch.zeros(16)
    report = sim.compile(write_kernel(body), "kernel").launch(x, block_dim=3, keep_going=True)
    assert x[8:].tolist() == [1] * 8
    found = [(fault.split(":")[1], fault.split(": ")[2]) for fault in report.faults]
    assert found == [("7", "missing event"), ("9", "missing event"), ("9", "race between cores")]


def test_a_member_that_was_never_set_holds_garbage(write_kernel):
    preamble = "struct Op { Op() {} TPipe own; int64_t unset[64]; };"
    body = "Op op; for (int i = 0; i < 64; ++i) Global<int64_t>(x).SetValue(i, op.unset[i]);"
    x = torch.zeros(64, dtype=torch.int64)
    sim.compile(write_kernel(body, preamble), "kernel").launch(x, block_dim=1)
    assert x.count_nonzero() == 64
