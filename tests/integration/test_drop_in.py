"""patch(), enable() and disable() change which kernel runs, and nothing else."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import affine_grid, grid_sample, threshold
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import torch_ascend_ops as ops
from tests.contract.support import NAN, restrided
from tests.integration.calls import Recorder, leaves, our_ops_called, output_and_gradients
from torch_ascend_ops import disable, enable, patch

FORWARD = {"grid_sample", "threshold"}
BACKWARD = {f"_{name}_backward" for name in (*FORWARD, "affine_grid")}


@contextlib.contextmanager
def enabled():
    enable()
    try:
        yield
    finally:
        disable()


either_switch = pytest.mark.parametrize("switch", [patch, enabled])
either_checkpoint = pytest.mark.parametrize("reentrant", [False, True])


def model(image, theta):
    """Through names that were imported before the drop-in was switched on."""
    # On the NPU the grid is torch_npu's alone, and the simulator has no stand-in for it.
    grid = affine_grid(theta.cpu(), (len(image), 1, 3, 6), align_corners=False).to(image.device)
    return threshold(grid_sample(image, grid, align_corners=False), 0.3, -1.0)


def inputs():
    return torch.rand(2, 2, 4, 5), torch.eye(2, 3) + torch.rand(2, 2, 3) / 4


def is_on():
    called = our_ops_called(lambda: model(*inputs()))
    assert called in (FORWARD, set())
    assert ops.is_enabled() == bool(called)
    return bool(called)


def test_a_block_nests_and_undoes_itself_on_an_exception():
    assert not is_on()
    with patch():
        with pytest.raises(KeyError), patch():
            assert is_on()
            raise KeyError
        assert is_on()
    assert not is_on()


def test_as_a_decorator_with_and_without_brackets():
    assert patch()(is_on)() and patch(is_on)() and not is_on()
    assert patch(is_on).__name__ == "is_on"


def test_as_a_decorator_of_a_generator():
    seen = []

    @patch
    def generate():
        try:
            seen.append((yield is_on()))
            yield is_on()
        finally:
            seen.append(is_on())

    generator = generate()
    assert next(generator) and not is_on() and generator.send(7) and not is_on()
    generator.close()
    assert seen == [7, True] and not is_on()


def test_a_block_holds_for_its_thread_and_enable_for_all():
    with ThreadPoolExecutor(1) as pool:
        with patch():
            assert not pool.submit(is_on).result()
        with enabled():
            assert pool.submit(is_on).result()
        assert not pool.submit(is_on).result()


def test_enable_and_disable_may_be_repeated_and_called_in_a_block():
    with patch():
        disable()
        assert is_on()
        enable()
        enable()
    assert is_on()
    disable()
    assert not is_on()
    disable()


@either_switch
def test_both_passes_run_our_kernels_and_give_torchs_values(device, switch):
    tensors, results = inputs(), []
    with switch():
        called = our_ops_called(
            lambda: results.append(output_and_gradients(model, tensors, device))
        )
    assert called == FORWARD | BACKWARD
    assert_close(results[0], output_and_gradients(model, tensors))


def test_a_graph_built_in_a_block_is_differentiated_by_our_kernels_after_it(device):
    with patch():
        output = model(*leaves(inputs(), device=device))
        threshold(output[1:], 0, 2, inplace=True)
    with torch.autograd.profiler.profile() as profile:
        output.backward(torch.ones_like(output))
    ours = [e.name.partition("::")[2] for e in profile.function_events if "ascend_ops::" in e.name]
    assert sorted(ours) == sorted([*BACKWARD, "_threshold_backward"])


def sample_wildly(image, grid):
    return grid_sample(image, grid, padding_mode="border", align_corners=False)


@either_switch
@either_checkpoint
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_checkpoints_recompute_with_our_kernels(device, switch, reentrant, dtype):
    """torch's kernels crash on this grid, and refuse it beside a half image."""
    image, grid = torch.rand(1, 2, 4, 5).to(dtype), torch.rand(1, 3, 6, 2)
    grid[0, 1] = NAN

    def gradients(function):
        tensors = [x.to(device, copy=True).requires_grad_() for x in (image, grid)]
        function(*tensors).cpu().float().square().sum().backward()
        return [x.grad.cpu() for x in tensors]

    with switch():
        actual = gradients(lambda *x: checkpoint(sample_wildly, *x, use_reentrant=reentrant))
    assert_close(actual, gradients(lambda *x: ops.grid_sample(*x, padding_mode="border")))


@either_checkpoint
def test_a_recomputation_after_the_block_is_torchs(reentrant):
    def layers(*tensors):
        return threshold(model(*tensors).sin(), 0.5, 0, inplace=True).cos()

    tensors = inputs()
    ours = leaves(tensors)
    with patch():
        loss = checkpoint(layers, *ours, use_reentrant=reentrant).square().sum()
    assert our_ops_called(loss.backward) <= BACKWARD
    assert_close([x.grad for x in ours], output_and_gradients(layers, tensors)[1])


def test_what_torch_refuses_may_work():
    labels, grid = torch.tensor([[[[3, 2**30 + 1]]]]).int(), torch.full((1, 1, 1, 2), 0.4)
    with patch():
        assert grid_sample(labels, grid, "nearest", align_corners=False).item() == 2**30 + 1


def test_modules_in_place(device):
    x = torch.tensor([[1.0, 3]]).to(device)
    with patch():
        assert our_ops_called(lambda: torch.nn.Threshold(2, 0, inplace=True)(x)) == {"threshold_"}
    assert x.cpu().tolist() == [[0, 3]] and x._version == 1


def test_results_and_gradients_have_torchs_strides():
    rng = random.Random(0)
    for _ in range(100):
        shape = [rng.choice([1, 2, 3]) for _ in range(4)]
        x, upstream = (restrided(torch.rand(shape), rng) for _ in range(2))
        x = (x[:1].expand(shape) if rng.random() < 0.2 else x).requires_grad_()
        grid = restrided(torch.rand(shape[0], *shape[2:], 2), rng)

        def results(x=x, grid=grid, upstream=upstream):
            outputs = threshold(x, 0.5, 0), grid_sample(x, grid, align_corners=True)
            return *outputs, *(torch.autograd.grad(y, x, upstream)[0] for y in outputs)

        for ours, theirs in zip(patch(results)(), results(), strict=True):
            assert_close(ours, theirs, check_stride=False)
            assert ours.stride() == theirs.stride() and ours._is_view() == theirs._is_view()


def test_what_has_no_kernel_is_left_to_torch():
    quantized = torch.quantize_per_tensor(torch.rand(4), 0.1, 0, torch.quint8)
    shared = torch.zeros(1).expand(3)
    with patch():
        assert not our_ops_called(lambda: threshold(torch.empty(3, device="meta"), 0, 1))
        assert not our_ops_called(lambda: threshold(quantized, 0.5, 0))
        assert not our_ops_called(lambda: threshold(shared, 0, 1, inplace=True))
        with pytest.raises(RuntimeError, match="expected scalar type"):
            grid_sample(torch.rand(1, 1, 2, 2), torch.rand(1, 2, 2, 2).double(), align_corners=True)


def _sampled(image, grid, mode="bilinear"):
    return lambda: grid_sample(image, grid, mode, align_corners=False)


def _in_place_on_an_inference_tensor():
    with torch.inference_mode():
        x = torch.zeros(2)
    threshold(x, 0, 1, inplace=True)


_IMAGE, _GRID = torch.zeros(2, 1, 2, 2), torch.zeros(2, 1, 1, 2)


@pytest.mark.parametrize(
    "call",
    [
        _sampled(_IMAGE, _GRID[:1]),
        _sampled(_IMAGE, _GRID[..., :1]),
        _sampled(_IMAGE, _GRID[0]),
        _sampled(_IMAGE[..., :0], _GRID),
        _sampled(_IMAGE[None], _GRID[None]),
        _sampled(_IMAGE.int(), _GRID),
        _sampled(_IMAGE.bool(), _GRID, "bicubic"),
        _sampled(_IMAGE.cfloat(), _GRID),
        _sampled(_IMAGE, _GRID.int()),
        _sampled(_IMAGE.double(), _GRID),
        lambda: torch.ops.aten.grid_sampler_2d_backward(
            _IMAGE.double(), _IMAGE, _GRID, 0, 0, False, [True] * 2
        ),
        lambda: affine_grid(torch.zeros(2, 2, 3), (3, 1, 2, 2), False),
        lambda: threshold(_IMAGE, 0, 1e50),
        lambda: threshold(_IMAGE, 1j, 0),
        lambda: threshold(_IMAGE.byte(), 0, 300, inplace=True),
        lambda: threshold(_IMAGE.int(), NAN, 0),
        _in_place_on_an_inference_tensor,
    ],
)
def test_bad_arguments_get_torchs_own_error(call):
    errors = []
    for switch in (contextlib.nullcontext, patch):
        with switch(), pytest.raises(Exception, match=r".") as caught:
            call()
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("numbers", [(2**63 + 5, 1), (0.5, 2**64 - 1), (-(2**63), 2**63 - 1)])
@pytest.mark.parametrize("inplace", [False, True])
def test_integers_beyond_int64(numbers, inplace):
    def function(x):
        return threshold(x * 1, *numbers, inplace)

    x = [torch.tensor([0, 1, 1e19])]
    assert_close(patch(output_and_gradients)(function, x), output_and_gradients(function, x))


def test_a_gradient_is_none_where_torchs_is():
    class Blocks(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, upstream: None)

    def which_are_none(function):
        tensors = leaves(inputs())
        Blocks.apply(function(*tensors)).sum().backward()
        return [x.grad is None for x in tensors]

    for function in (model, lambda image, theta: affine_grid(theta, image.shape, False)):
        assert patch(which_are_none)(function) == which_are_none(function)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_nearest_picks_torchs_pixel_at_every_tie(dtype):
    rng = random.Random(0)
    for _ in range(40):
        rank, aligned = rng.choice([2, 3]), rng.random() < 0.5
        sizes = [rng.randint(2, 24) for _ in range(rank)]
        labels = torch.randperm(torch.Size(sizes).numel()).view(1, 1, *sizes).to(dtype)
        # Every other output pixel lies halfway between two of the input's.
        shape = [1, 1, *(2 * n - 1 if aligned else rng.choice([2 * n // 3, n // 2]) for n in sizes)]
        theta = torch.eye(rank, rank + 1, dtype=dtype)[None] * rng.choice([1, -1, 1.5, 3])
        padding = rng.choice(["zeros", "border", "reflection"])

        def resample(labels=labels, theta=theta, shape=shape, options=(padding, aligned)):
            return grid_sample(labels, affine_grid(theta, shape, options[1]), "nearest", *options)

        assert torch.equal(patch(resample)(), resample())


def test_other_ops_are_untouched():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    encoder, x = torch.nn.TransformerEncoder(layer, 1).eval(), torch.rand(2, 5, 8)
    padding = torch.arange(5) >= torch.tensor([[3], [5]])

    @torch.no_grad()
    def encode():
        return encoder(x, src_key_padding_mask=padding)

    with patch():
        assert not our_ops_called(lambda: output_and_gradients(lambda x: F.relu(x).rot90(), [x]))
        encoded = encode()
    assert torch.equal(encoded, encode()) and not encoded[0, 3:].any()  # only the fast path zeroes


def test_subclasses_and_modes_see_torchs_ops():
    seen = []

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    image, theta = inputs()
    with patch():
        assert type(model(image.as_subclass(Watched), theta)) is Watched
        assert our_ops_called(lambda: model(image.as_subclass(Watched), theta)) == FORWARD
    assert {grid_sample, threshold} <= set(seen)
    traces = []
    for switch in (patch, contextlib.nullcontext):
        with switch(), Recorder() as recorder:
            output_and_gradients(model, (image, theta))
        traces.append([op for op, _ in recorder.calls])
    assert traces[0] == traces[1]


@pytest.mark.parametrize(
    "transform",
    [
        torch.func.functionalize,
        torch.inference_mode,
        lambda f: torch.func.grad(lambda *x: f(*x).square().sum(), (0, 1)),
        lambda f: lambda image, theta: torch.vmap(f)(image[:, None], theta[:, None]),
    ],
    ids=["functionalize", "inference", "grad", "vmap"],
)
def test_transforms_work_as_without_it(transform):
    tensors = inputs()
    assert_close(patch(transform(model))(*tensors), transform(model)(*tensors))


def test_autocast_gives_torchs_dtypes():
    image, theta = inputs()

    @torch.autocast("cpu", torch.bfloat16)
    def results():
        return affine_grid(theta, image.shape, False), model(image.bfloat16(), theta)

    assert [x.dtype for x in patch(results)()] == [x.dtype for x in results()]
    assert torch.equal(patch(results)()[0], results()[0])


class Model(torch.nn.Module):
    def forward(self, image, theta):
        grid = F.affine_grid(theta, [2, 1, 3, 6], align_corners=False)
        return F.threshold(F.grid_sample(image, grid, align_corners=False), 0.3, -1.0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "capture",
    [
        lambda x: torch.export.export(Model(), x).module(),
        lambda x: torch.export.export(Model(), x, strict=True).run_decompositions({}).module(),
        lambda x: make_fx(Model())(*x),
        lambda x: make_fx(Model(), tracing_mode="symbolic")(*x),
        lambda x: torch.fx.symbolic_trace(Model()),
        lambda x: torch.jit.trace(Model(), x),
        lambda x: torch.jit.script(Model()),
    ],
    ids=["export", "strict export", "make_fx", "symbolic make_fx", "fx", "trace", "script"],
)
def test_a_captured_model_names_only_torchs_ops(capture):
    tensors = inputs()
    with enabled():
        captured = capture(tensors)
    assert "grid_sample" in captured.code and "ascend" not in captured.code
    assert_close(captured(*tensors), Model()(*tensors))


def test_a_compiled_model_follows_the_switch(device):
    torch.compiler.reset()
    image, grid = torch.rand(1, 2, 4, 5), torch.rand(1, 3, 6, 2)
    expected = output_and_gradients(sample_wildly, (image, grid))
    compiled = torch.compile(sample_wildly, backend="aot_eager", fullgraph=True)
    for switch in (
        [patch, enabled] if device == "npu" else [contextlib.nullcontext, patch, enabled] * 2
    ):
        with switch():
            output = compiled(*(tensors := leaves((image, grid), device=device)))
        called = our_ops_called(output.cpu().square().sum().backward)
        assert called == (set() if switch is contextlib.nullcontext else {"_grid_sample_backward"})
        assert_close((output.cpu(), [x.grad.cpu() for x in tensors]), expected)


@pytest.mark.parametrize(
    ("inside", "mode"),
    [(False, torch.no_grad), (False, torch.inference_mode), (True, torch.no_grad)],
)
def test_a_compiled_graph_has_our_grid_sample_and_torchs_threshold(inside, mode):
    torch.compiler.reset()
    graphs, tensors = [], inputs()

    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph

    with mode(), contextlib.nullcontext() if inside else patch():
        actual = torch.compile(patch(model) if inside else model, backend=backend, fullgraph=True)(
            *tensors
        )
    assert_close(actual, model(*tensors))
    assert graphs[0].count("torch_ascend_ops") == 1 and "torch_ascend_ops.grid_sample" in graphs[0]
    assert not is_on()


def test_a_block_holds_across_a_break_in_a_compiled_graph():
    def function(*tensors):
        with patch():
            torch._dynamo.graph_break()
            return model(*tensors)

    compiled = torch.compile(function, backend="eager")
    assert "grid_sample" in our_ops_called(lambda: compiled(*inputs())) and not is_on()
