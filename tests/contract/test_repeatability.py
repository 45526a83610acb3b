"""The same bits on every run, whatever the number of threads, or of cores on the NPU."""

import pytest
import torch

from tests.contract.support import assert_same_bits
from torch_ascend_ops._selftest import result_and_gradients, samples, seeded_inputs


@pytest.fixture
def with_each_worker_count(device, monkeypatch):
    def results(call):
        for count in (1, 2, 5) if device == "cpu" else (1, 7, 40):
            if device == "cpu":
                torch.set_num_threads(count)
            else:
                monkeypatch.setenv("ASCEND_SIM_CORES", str(count))
            yield call()

    threads = torch.get_num_threads()
    torch.use_deterministic_algorithms(device == "npu")
    yield results
    torch.use_deterministic_algorithms(False)
    torch.set_num_threads(threads)


@pytest.mark.parametrize("sample", samples(), ids=lambda sample: sample.label)
def test_results_and_gradients(device, sample, with_each_worker_count, request):
    # Threads start only on much more work than the NPU's cores do.
    on_cpu_kernels = request.node.callspec.params["device"] == "cpu"
    size = max(sample.timed // 2, 2 * sample.large) if on_cpu_kernels else sample.large
    inputs = seeded_inputs(sample, sample.usual_dtype, size)
    first, *others = with_each_worker_count(
        lambda: result_and_gradients(sample.function, inputs, device)
    )
    for other in others:
        for actual, expected in zip(other, first, strict=True):
            assert_same_bits(actual, expected)
