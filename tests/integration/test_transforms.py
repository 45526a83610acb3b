"""opcheck, torch.compile, torch.export, vmap, autocast and inference mode."""

import contextlib
import functools
import io
import itertools

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only

import torch_ascend_ops as ops
from tests.contract.support import DEVICES
from tests.integration.calls import (
    CALLS,
    Pipeline,
    Recorder,
    every_call,
    every_differentiable_call,
    leaves,
    output_and_gradients,
)

cv = ops.cv
native = torch.ops.torch_ascend_ops


@functools.cache
def sampled_calls():
    """For each op, the arguments of the first call that the samples make, in any pass."""
    with Recorder() as recorder:
        for function, make_inputs in CALLS.values():
            function(*make_inputs(3))
            output_and_gradients(function, make_inputs(3))
        function, make_inputs = CALLS["grid_sample 2-D bilinear"]
        image, grid = leaves(make_inputs(3))
        torch.autograd.grad(function(image, grid).sum(), grid, create_graph=True)[
            0
        ].sum().backward()
    return {
        op.name().partition("::")[2]: args
        for op, args in reversed(recorder.calls)
        if op.namespace == "torch_ascend_ops"
    }


def compilable_ops():
    names = (name.partition("::") for name in torch._C._dispatch_get_all_op_names())
    return sorted(
        name
        for space, _, name in names
        if space == "torch_ascend_ops"
        and torch.Tag.pt2_compliant_tag in getattr(native, name).default.tags
    )


@pytest.mark.parametrize("name", compilable_ops())
def test_opcheck(name):
    op = getattr(native, name).default

    def fresh(tensor):
        # A backward op is differentiated only for second derivatives, which have their own test.
        differentiable = (
            tensor.is_floating_point() and not op._schema.is_mutable and "backward" not in name
        )
        tensor = tensor.detach().clone()
        if tensor.dim() == 4:
            tensor = tensor.contiguous(memory_format=torch.channels_last)
        return tensor.requires_grad_(differentiable)

    results = torch.library.opcheck(op, tree_map_only(torch.Tensor, fresh, sampled_calls()[name]))
    assert set(results.values()) == {"SUCCESS"}


@every_call
def test_one_compiled_graph_serves_every_size(function, make_inputs):
    torch.compiler.reset()
    backend = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(function, backend=backend, fullgraph=True, dynamic=True)
    compilations = []
    for size in (5, 8):
        inputs = make_inputs(size)
        assert_close(output_and_gradients(compiled, inputs), output_and_gradients(function, inputs))
        compilations.append(backend.frame_count)
    assert compilations[0] == compilations[1] > 0


def test_an_exported_model_is_saved_loaded_and_run_at_another_size(device):
    def inputs_of(size):
        return tuple(x.to(device) for x in Pipeline.inputs(size))

    any_size = torch.export.Dim.DYNAMIC
    shapes = {2: any_size, 3: any_size}, {1: any_size}, {0: any_size}, {0: any_size}
    file = io.BytesIO()
    torch.export.save(torch.export.export(Pipeline(), inputs_of(7), dynamic_shapes=shapes), file)
    file.seek(0)
    program, inputs = torch.export.load(file), inputs_of(10)
    assert "torch_ascend_ops.grid_sample" in str(program.graph)
    assert_close(*([y.cpu() for y in model(*inputs)] for model in (program.module(), Pipeline())))


@every_call
def test_vmap_over_any_of_the_inputs(function, make_inputs):
    samples = [make_inputs(3) for _ in range(3)]
    for dims in itertools.product([None, 0, -1], repeat=len(samples[0])):
        if set(dims) == {None}:
            continue
        columns = list(zip(zip(*samples, strict=True), dims, strict=True))
        batched = [xs[0] if dim is None else torch.stack(xs, dim) for xs, dim in columns]
        expected = [
            function(*(xs[0 if dim is None else i] for xs, dim in columns)) for i in range(3)
        ]
        assert_close(torch.vmap(function, dims)(*batched), torch.stack(expected))


@every_differentiable_call
def test_gradients_through_vmap_and_per_sample(function, make_inputs):
    samples = [make_inputs(3) for _ in range(2)]
    batched = [torch.stack(xs) for xs in zip(*samples, strict=True)]
    expected = torch.stack([output_and_gradients(function, xs)[1][0] for xs in samples])
    assert_close(output_and_gradients(torch.vmap(function), batched)[1][0], expected)
    assert_close(
        torch.vmap(torch.func.grad(lambda *x: function(*x).square().sum()))(*batched), expected
    )


def drop_ins(x, grid):
    return ops.threshold(ops.grid_sample(x, grid, padding_mode="border"), 0.5, 0.0, inplace=True)


def test_fx_takes_the_drop_ins():
    inputs = torch.rand(1, 2, 4, 5), torch.rand(1, 3, 6, 2)
    assert_close(torch.fx.symbolic_trace(drop_ins)(*inputs), drop_ins(*inputs))


def test_fx_takes_warp_and_remap():
    def function(x, positions, matrix):
        moved = ops.warp(ops.remap(x, positions, fill=1), matrix=matrix)
        return ops.warp(moved, matrix=[[1, 0, 0.5], [0, 1, 0]])

    inputs = torch.rand(1, 2, 4, 5), torch.rand(1, 3, 6, 2), torch.rand(2, 3)
    assert_close(torch.fx.symbolic_trace(function)(*inputs), function(*inputs))


def image_functions(x, grid):
    turned = cv.rotate(ops.rot90(drop_ins(x, grid), 3, [2, 3])[0, 0], cv.ROTATE_90_CLOCKWISE)
    level, ink = cv.threshold((turned * 255).to(torch.uint8), 0.0, 1.0, cv.THRESH_OTSU)
    blend = ops.background_replace(turned, ops.rot90(turned, 4), ops.rot90(ops.rot90(turned), -1))
    return level, ink, blend, ops.threshold_level(turned)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_compiles_the_image_functions():
    inputs = torch.rand(1, 2, 4, 5), torch.rand(1, 3, 6, 2)
    assert_close(torch.jit.script(image_functions)(*inputs), image_functions(*inputs))


@every_call
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_a_trace_is_saved_loaded_and_run_on_other_values(function, make_inputs):
    file, inputs = io.BytesIO(), make_inputs(4)
    torch.jit.save(
        torch.jit.trace(lambda *x: function(*x), make_inputs(4), check_trace=False), file
    )
    file.seek(0)
    assert_close(torch.jit.load(file)(*inputs), function(*inputs))


@every_call
def test_functionalize(function, make_inputs):
    inputs = make_inputs(3)
    assert_close(torch.func.functionalize(function)(*inputs), function(*inputs))


@every_call
def test_vmap_over_an_empty_batch(function, make_inputs):
    inputs = make_inputs(3)
    result = torch.vmap(function)(*(x.expand(0, *x.shape) for x in inputs))
    assert result.shape == (0, *function(*inputs).shape)


def test_sizes_that_depend_on_data():
    def function(image, grid, kept):
        rows = image[kept]
        blend = ops.background_replace(image[0], rows, rows[..., :1])
        samples = ops.grid_sample(image[None], grid[kept][None])
        return ops.threshold(ops.rot90(blend), 0.5, 0), samples, ops.threshold_level(rows)

    inputs = torch.rand(5, 4, 3), torch.rand(5, 2, 2)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
        for kept in (torch.arange(5) > 1, torch.arange(5) > 3):

            def total(f, kept=kept):
                return output_and_gradients(lambda *x: sum(y.sum() for y in f(*x, kept)), inputs)

            assert_close(total(compiled), total(function))


def test_torchair_is_told_that_it_cannot_convert_an_op():
    """It asks an op for this converter, and otherwise looks for CANN's op of the same name."""
    for name in compilable_ops():
        with pytest.raises(NotImplementedError, match=f"torchair.* torch_ascend_ops::{name}. Comp"):
            getattr(native, name).default._ge_converter()


def test_vmap_checks_the_shapes_that_the_caller_sees():
    with pytest.raises(RuntimeError, match="dims must be two different dims of the 2-D input"):
        torch.vmap(lambda x: ops.rot90(x, 1, (-1, -3)))(torch.rand(2, 3, 4))


@pytest.mark.parametrize(
    "dtypes", list(itertools.product([torch.bfloat16, torch.float32], repeat=2))
)
def test_autocast_follows_the_op_that_is_replaced(dtypes):
    x, grid = torch.rand(1, 2, 4, 4).to(dtypes[0]), torch.rand(1, 2, 4, 2).to(dtypes[1])
    other, mask = x.to(dtypes[1]), torch.rand(4, 4).to(dtypes[0])
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(ops.grid_sample(x, grid), F.grid_sample(x, grid, align_corners=False))
        assert_close(ops.threshold(x, 0.5, 0), F.threshold(x, 0.5, 0))
        assert_close(ops.rot90(x), torch.rot90(x))
        assert ops.background_replace(other, x, mask).dtype == (x * mask + other * (1 - mask)).dtype


@every_call
def test_autocast_leaves_float32_alone(function, make_inputs):
    inputs = make_inputs(3)
    with contextlib.ExitStack() as stack:
        for device in DEVICES:
            stack.enter_context(torch.autocast(device, torch.bfloat16))
        actual = output_and_gradients(function, inputs)
    assert_close(actual, output_and_gradients(function, inputs))


@every_call
def test_inference_mode_and_no_grad(function, make_inputs):
    inputs = leaves(make_inputs(3))
    expected = function(*inputs).detach()
    for mode in (torch.inference_mode, torch.no_grad):
        with mode():
            output = function(*(x.clone() for x in inputs))
        assert not output.requires_grad
        assert_close(output, expected, rtol=0, atol=0)


def test_an_inference_tensor_is_not_changed_outside_inference_mode():
    with torch.inference_mode():
        x = torch.zeros(3)
    with pytest.raises(RuntimeError, match="inference tensor"):
        ops.threshold(x, 1, 2, inplace=True)
    assert x.tolist() == [0, 0, 0]


def test_tensors_on_different_devices_are_refused():
    x = torch.rand(1, 1, 2, 2)
    with pytest.raises(RuntimeError, match="grid must be on the device of input"):
        ops.grid_sample(x, x.to("meta"))
    with pytest.raises(RuntimeError, match="mask must be on the device of source"):
        ops.background_replace(x, x, x.to("meta"))
    with pytest.raises(RuntimeError, match="rois must be on the device of pts"):
        ops.roiaware_pool3d(torch.rand(1, 7, device="meta"), torch.rand(2, 3), torch.rand(2, 1), 1)
