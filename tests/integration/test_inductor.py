"""The default compiler, with its disk caches on: several faults show nowhere else."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.utils import counters
from torch.testing import assert_close

import torch_ascend_ops as ops
from tests.contract.support import NAN
from tests.integration.calls import Pipeline, our_ops_called


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_a_pipeline():
    inputs = Pipeline.inputs(7)
    compiled = torch.compile(Pipeline(), fullgraph=True, dynamic=True)
    assert_close(compiled(*inputs), Pipeline()(*inputs))


def test_a_float_that_changes_is_not_remembered():
    def function(x, t):
        return ops.threshold(x, t, -1.0), x * t

    x = torch.tensor([0.5, 1.5, 2.5, 3.5], requires_grad=True)
    for _ in range(2):  # the second time from the disk cache
        torch.compiler.reset()
        compiled = torch.compile(function, dynamic=True, fullgraph=True)
        assert compiled(x, 1.0)[0].tolist() == [-1, 1.5, 2.5, 3.5]
        result = compiled(x, 3.0)[0]
        assert result.tolist() == [-1, -1, -1, 3.5]
        assert torch.autograd.grad(result.sum(), x)[0].tolist() == [0, 0, 0, 1]


def test_the_gradient_of_a_write_to_a_view():
    def function(x):
        y, z = x * 2, x * 2
        ops.threshold(y[:, 1:], 0, 2, inplace=True)
        ops.cv.threshold(z[:, 1:], 0, 2, ops.cv.THRESH_TOZERO_INV, z[:, :2])
        return y, z

    x = torch.tensor([[-1.0, -1, 1], [1, 1, -1]], requires_grad=True)
    compiled = torch.compile(function, fullgraph=True)
    gradients = [torch.autograd.grad(compiled(x)[i].sum(), x)[0].tolist() for i in range(2)]
    assert gradients == [[[2, 0, 2], [2, 2, 0]], [[0, 2, 2], [0, 0, 4]]]


def test_the_disk_cache_keeps_graphs_with_and_without_the_drop_in_apart():
    def function(image, grid):
        return F.grid_sample(image, grid, align_corners=False)

    image, grid = torch.rand(1, 1, 3, 3), torch.full((1, 1, 2, 2), NAN)
    hits = counters["aot_autograd"]["autograd_cache_hit"]
    for switch in [ops.patch, contextlib.nullcontext] * 2:
        torch.compiler.reset()  # leaves only the disk caches, as a new process has
        compiled = torch.compile(function, fullgraph=True)
        with switch():
            compiled(image, grid)
            called = our_ops_called(lambda compiled=compiled: compiled(image, grid))
        assert called == ({"grid_sample"} if switch is ops.patch else set())
    assert counters["aot_autograd"]["autograd_cache_hit"] >= hits + 2
