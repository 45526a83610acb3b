import pytest
import torch
import torch.nn.functional as F
from torch._dynamo import compiled_autograd
from torch.autograd import gradcheck, gradgradcheck
from torch.utils.checkpoint import checkpoint

import torch_ascend_ops as ops
from tests.contract.scenes import random_scene
from tests.integration.calls import (
    Recorder,
    every_differentiable_call,
    every_float64_call,
    leaves,
    output_and_gradients,
)


@every_float64_call
def test_gradcheck_in_reverse_and_forward_mode(function, make_inputs):
    assert gradcheck(function, leaves(make_inputs(3), torch.float64), check_forward_ad=True)


@every_float64_call
def test_gradgradcheck(function, make_inputs):
    assert gradgradcheck(function, leaves(make_inputs(3), torch.float64))


@every_differentiable_call
def test_torch_func_grad(function, make_inputs):
    inputs = make_inputs(3)
    expected = output_and_gradients(function, inputs)[1][0]
    torch.testing.assert_close(
        torch.func.grad(lambda *x: function(*x).square().sum())(*inputs), expected
    )


@every_differentiable_call
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(function, make_inputs, reentrant):
    inputs = make_inputs(3)
    tensors = leaves(inputs)
    checkpoint(lambda *x: function(*x).square(), *tensors, use_reentrant=reentrant).sum().backward()
    gradients = [x.grad for x in tensors if x.requires_grad]
    torch.testing.assert_close(gradients, output_and_gradients(function, inputs)[1])


def test_in_place_on_a_leaf_raises_and_changes_nothing():
    leaf = torch.zeros(3, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf"):
        ops.threshold(leaf, 1, 2, inplace=True)
    assert leaf.tolist() == [0, 0, 0] and leaf.is_leaf


def test_autograd_notices_a_write_to_a_saved_tensor():
    for write in (
        lambda x: ops.threshold(x, 1, 2, inplace=True),
        lambda x: ops.cv.threshold(x, 1, 2, ops.cv.THRESH_BINARY, x),
        lambda x: ops.cv.rotate(x, ops.cv.ROTATE_180, x),
    ):
        saved = torch.rand(2, 2)
        product = saved * torch.rand(2, 2, requires_grad=True)
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product.sum().backward()


@pytest.mark.parametrize("wanted", [[True, False], [False, True]])
def test_grid_sample_computes_only_the_gradient_asked_for(wanted):
    tensors = torch.rand(1, 1, 3, 3), torch.rand(1, 2, 2, 2)
    loss = ops.grid_sample(*map(torch.Tensor.requires_grad_, tensors, wanted)).sum()
    with Recorder() as recorder:
        loss.backward()
    backward = torch.ops.torch_ascend_ops._grid_sample_backward.default
    assert [args[-1] for func, args in recorder.calls if func is backward] == [wanted]


def test_pooling_saves_only_its_inputs():
    inputs = *random_scene(3, 50, (2, 2, 2)), torch.rand(50, 2, requires_grad=True)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        ops.roiaware_pool3d(*inputs, 14)
    assert [tensor.shape for tensor in saved] == [tensor.shape for tensor in inputs]


def sample_and_threshold(module, image, grid, mode, level):
    return module.threshold(module.grid_sample(image, grid, mode, "zeros", False), level, 0)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_compiled_autograd_follows_the_options_and_what_is_wanted(backend):
    torch.compiler.reset()
    tensors = torch.rand(2, 2, 4, 5), torch.rand(2, 3, 3, 2) * 2 - 1
    for wanted, *options in [
        ([True, True], "bilinear", 0.3),
        ([True, True], "bilinear", 0.6),
        ([True, True], "bicubic", 0.6),
        ([False, True], "bicubic", 0.6),
    ]:
        ours, theirs = (
            [x.clone().requires_grad_(needs) for x, needs in zip(tensors, wanted, strict=True)]
            for _ in range(2)
        )
        sample_and_threshold(F, *theirs, *options).sum().backward()
        loss = sample_and_threshold(ops, *ours, *options).sum()
        with compiled_autograd._enable(torch.compile(backend=backend, fullgraph=True)):
            loss.backward()
        torch.testing.assert_close([x.grad for x in ours], [x.grad for x in theirs])


@pytest.mark.parametrize(
    "function",
    [lambda x: ops.threshold(x, 0.5, 0), lambda x: ops.grid_sample(x, torch.zeros(1, 2, 2, 2))],
    ids=["threshold", "grid_sample"],
)
def test_a_native_node_guards_and_frees_what_it_saved(function):
    leaf = torch.rand(1, 1, 2, 2, requires_grad=True)
    loss = function(leaf).sum()
    loss.backward()
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()

    changed = leaf.clone()
    loss = function(changed).sum()
    changed.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    # Freeing a chain node by node from within each other would overflow the stack.
    for _ in range(100_000):
        changed = function(changed)
    del changed
