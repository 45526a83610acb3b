"""The same bits on every run, whatever the thread count."""

import pytest
import torch

import torch_ascend_ops as ops
from tests.contract.scenes import random_scene
from tests.contract.support import assert_same_bits, run

CALLS = {
    "grid_sample 2-D": lambda: (
        ops.grid_sample,
        torch.rand(2, 3, 97, 131),
        torch.rand(2, 151, 173, 2) * 2.2 - 1.1,
    ),
    "grid_sample 3-D": lambda: (
        ops.grid_sample,
        torch.rand(1, 17, 9, 21, 33),
        torch.rand(1, 11, 23, 37, 3) * 2.2 - 1.1,
    ),
    "threshold": lambda: (ops.threshold, torch.rand(500_003), 0.5, 0),
    "rotate": lambda: (ops.rot90, torch.rand(301, 403, 3)),
    "background_replace": lambda: (
        ops.background_replace,
        torch.rand(3),
        torch.rand(301, 403, 3),
        torch.rand(301, 403),
    ),
    "roiaware_pool3d": lambda: (
        ops.roiaware_pool3d,
        *random_scene(9, 20_000, (2, 2, 2)),
        torch.randn(20_000, 9),
        2,
        128,
        "avg",
    ),
}


@pytest.mark.parametrize("op", CALLS)
def test_the_same_bits_with_any_thread_count(device, op):
    call, threads = CALLS[op](), torch.get_num_threads()
    results = []
    try:
        for count in (1, 2, 5):
            torch.set_num_threads(count)
            results.append(run(device, *call))
    finally:
        torch.set_num_threads(threads)
    for result in results[1:]:
        assert_same_bits(result, results[0])
