"""Helpers for tests that build tensors on the CPU and run an op on any device."""

import contextlib
import ctypes

import pytest
import torch
from torch.utils._pytree import tree_map_only

from torch_ascend_ops._native import core

DEVICES = ["cpu"] + ["npu"] * (hasattr(torch, "npu") and torch.npu.is_available())
DEVICE_MARKS = {"cpu": (), "npu": pytest.mark.npu}
FLOATS = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
NAN, INF = float("nan"), float("inf")
_SAME_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64, 16: torch.int64}


@contextlib.contextmanager
def without_kernels():
    """Every op runs its reference, forward and backward, as it does on CUDA."""
    flag = ctypes.c_bool.in_dll(core, "torch_ascend_ops_reference_only")
    flag.value = True
    try:
        yield
    finally:
        flag.value = False


def name(value):
    """A short test id."""
    return str(value).removeprefix("torch.").replace(" ", "")


def on(device, tensor):
    """A copy on the device with the same strides and storage offset."""
    storage = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
    copy = storage.clone().to(device)
    return copy.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def run(device, function, *args, **kwargs):
    """Calls `function` on the device, checks that it left its inputs alone, returns CPU results."""
    moved = tree_map_only(torch.Tensor, lambda tensor: on(device, tensor), args)
    results = function(*moved, **kwargs)
    for before, after in zip(args, moved, strict=True):
        if isinstance(before, torch.Tensor):
            assert_same_bits(after.cpu(), before)

    def fetch(result):
        assert result.device.type == device
        return result.cpu()

    return tree_map_only(torch.Tensor, fetch, results)


def bits(tensor):
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.flatten())
    return flat.view(_SAME_SIZE[tensor.element_size()])


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    torch.testing.assert_close(bits(actual), bits(expected), rtol=0, atol=0)


def assert_equal(actual, expected):
    """Equal as numbers, with NaN equal to NaN."""
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def assert_rounded_once(actual, exact, dtype, float32_error):
    """`actual` is `exact`, give or take float32's error and then one rounding to `dtype`."""
    assert actual.dtype == dtype
    error = 1e-9 * float32_error / 1e-5 if dtype == torch.float64 else float32_error
    half_ulp = torch.finfo(dtype).eps / 2
    torch.testing.assert_close(actual.double(), exact, rtol=half_ulp, atol=error, equal_nan=True)


def random_bits(shape, dtype):
    """Any bit patterns: the whole range of an integer, and NaN, inf and subnormals in a float."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    data = torch.randint(256, (torch.Size(shape).numel(), dtype.itemsize), dtype=torch.uint8)
    return data.view(dtype).view(shape)


def restrided(tensor, rng):
    """The same values in a random layout: permuted, with gaps, and at a storage offset."""
    order = rng.sample(range(tensor.dim()), tensor.dim())
    if rng.random() < 0.5:
        order.sort(reverse=True)
    strides, span = [0] * tensor.dim(), rng.choice([1, 1, 1, 2])
    for dim in order:
        strides[dim] = span
        span *= max(tensor.shape[dim], 1) + rng.choice([0, 0, 0, 1])
    offset = rng.choice([0, 1, 3])
    view = random_bits((offset + span,), tensor.dtype).as_strided(tensor.shape, strides, offset)
    return view.copy_(tensor)


def awkward_size(rng, largest):
    """A size up to `largest`, often 1 or next to a power of two."""
    near_power = 2 ** rng.randrange(largest.bit_length()) + rng.choice([-1, 0, 1])
    return min(max(rng.choice([near_power, near_power, rng.randint(1, largest)]), 1), largest)
