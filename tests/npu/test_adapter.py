"""The path from a torch op to an aclnn call: loading, streams, devices and failures."""

import ctypes
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

import sim
import torch_ascend_ops
from torch_ascend_ops import _npu

pytestmark = pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator")


def check_threshold(device="npu"):
    values = torch.randn(5000)
    result = torch_ascend_ops.threshold(values.to(device), 0.5, 7.0)
    assert result.device == torch.empty(0, device=device).device
    assert torch.equal(result.cpu(), F.threshold(values, 0.5, 7.0))


def last_stream():
    function = ctypes.CDLL("libascendcl.so").SimLastStream
    function.restype = ctypes.c_void_p
    return function()


def check_streams_and_devices():
    check_threshold()
    assert last_stream() == torch.npu.default_stream(0).npu_stream
    side = torch.npu.Stream()
    with torch.npu.stream(side):
        check_threshold()
        assert last_stream() == side.npu_stream
        check_threshold("npu:1")  # the side stream belongs to device 0
        assert last_stream() == torch.npu.default_stream(1).npu_stream
    assert torch.npu.current_device() == 0


def fail_next(phase):
    ctypes.CDLL("libop_host.so").SimFailNextPhase(phase)


def check_failure_of_phase(phase):
    fail_next(phase)
    with pytest.raises(RuntimeError, match=r"(?s)aclnnTaoThreshold.*a test asked for this failure"):
        check_threshold()


def run_child(code, **variables):
    """Runs `code` in a new process, which can import this module."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stderr


def test_uses_the_current_stream_of_the_tensors_device():
    check_streams_and_devices()


@pytest.mark.parametrize("phase", [1, 2])
def test_a_failed_phase_raises_and_the_next_call_works(phase):
    check_failure_of_phase(phase)
    check_threshold()


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_threshold, ["npu:0", "npu:1"] * 4))


def test_events_and_pinned_memory():
    values = torch.randn(100).pin_memory()
    result = torch_ascend_ops.threshold(values.to("npu", non_blocking=True), 0.5, 7.0)
    done = torch.npu.current_stream().record_event()
    side = torch.npu.Stream()
    side.wait_event(done)
    with torch.npu.stream(side):
        copy = result.to("cpu", non_blocking=True)
    side.synchronize()
    assert done.query()
    assert torch.equal(copy, F.threshold(values, 0.5, 7.0))


def test_reads_a_tensor_in_a_blocked_format():
    torch_npu = pytest.importorskip("torch_npu")
    torch.npu.config.allow_internal_format = True
    try:
        blocked = torch_npu.empty_with_format(
            (2, 32, 3, 5), dtype=torch.half, device="npu", acl_format=torch_npu.Format.NC1HWC0
        )
    finally:
        torch.npu.config.allow_internal_format = False
    values = torch.randn(blocked.shape).half()
    groups = values.unflatten(1, (2, 16)).movedim(2, -1).contiguous()
    ctypes.memmove(blocked.data_ptr(), groups.data_ptr(), groups.nbytes)
    assert torch.equal(torch_ascend_ops.rot90(blocked, 1, (2, 3)).cpu(), values.rot90(1, (2, 3)))
    assert torch.equal(torch_ascend_ops.threshold(blocked, 0, 7).cpu(), F.threshold(values, 0, 7))


@pytest.mark.filterwarnings("ignore:Cannot create tensor with internal format")
def test_a_missing_built_in_op_raises_and_the_next_call_works():
    with pytest.raises(RuntimeError, match="no stand-in for the built-in op Atan"):
        torch.ones(3, device="npu").atan()
    check_threshold()


def test_fresh_memory_never_holds_an_earlier_result():
    torch.zeros(1000, device="npu")
    assert (torch.empty(1000, device="npu").cpu() < -1e30).all()


@pytest.mark.parametrize(
    ("imports", "autoload", "queue"),
    [
        ("torch, torch_ascend_ops", "1", "1"),
        ("torch_ascend_ops, torch", "0", "2"),
    ],
)
def test_import_orders_and_task_queues(imports, autoload, queue):
    run_child(
        f"""
        import {imports}
        import pytest
        from tests.npu import test_adapter as checks

        checks.check_streams_and_devices()
        checks.check_failure_of_phase(1)
        checks.check_threshold()

        # The queue reports this one late, and drops every later op. None may return stale memory.
        checks.fail_next(2)
        for _ in range(3):
            with pytest.raises(RuntimeError):
                checks.check_threshold()
        """,
        TORCH_DEVICE_BACKEND_AUTOLOAD=autoload,
        TASK_QUEUE_ENABLE=queue,
        PYTORCH_NO_NPU_MEMORY_CACHING="0",
        ASCEND_CUSTOM_OPP_PATH="",
    )


def test_an_install_without_the_npu_build_says_how_to_get_it(tmp_path):
    run_child(
        """
        import pytest
        from tests.npu import test_adapter as checks

        checks.check_threshold("cpu")
        with pytest.raises(RuntimeError, match="has no NPU build.*pip install"):
            checks.check_threshold("npu")
        """,
        TORCH_ASCEND_OPS_NPU_DIR=str(tmp_path),
    )


@pytest.mark.parametrize(
    ("built_for", "reason"),
    [("1.0.0", "built for torch_npu 1.0.0"), (None, "libnpu.so: cannot open")],
)
def test_an_unfit_npu_build_is_explained(monkeypatch, tmp_path, built_for, reason):
    stamp = "torch_npu_version.txt"
    (tmp_path / stamp).write_text(built_for or (_npu.BUILD_DIR / stamp).read_text())
    monkeypatch.setattr(_npu, "BUILD_DIR", tmp_path)
    monkeypatch.setattr(_npu, "_reason", None)
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", "/opt/another_vendor")
    _npu.load()
    assert reason in _npu.unavailable_reason()
    assert os.environ["ASCEND_CUSTOM_OPP_PATH"].endswith("torch_ascend_ops:/opt/another_vendor")


def test_the_gradients_of_an_empty_result_need_no_built_in_op():
    def leaves(*shapes):
        return [torch.rand(shape).npu().requires_grad_() for shape in shapes]

    for function, inputs in [
        (lambda theta: torch_ascend_ops.affine_grid(theta, [2, 1, 0, 3]), leaves((2, 2, 3))),
        (torch_ascend_ops.background_replace, leaves((3,), (0, 5, 3), (5, 1))),
        (lambda *x: torch_ascend_ops.roiaware_pool3d(*x, 2), leaves((0, 7), (5, 3), (5, 2))),
    ]:
        result = function(*inputs)
        with sim.profile() as profile:
            gradients = torch.autograd.grad(result, inputs, torch.empty_like(result))
        assert not profile.builtins and not any(gradient.cpu().any() for gradient in gradients)
