import contextlib

import kornia
import pytest
import torch
from monai.data import MetaTensor
from monai.networks.blocks import Warp
from torch import rot90
from torch.nn.functional import grid_sample, threshold
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from tests.integration.calls import leaves, output_and_gradients
from torch_ascend_ops import patch


def our_ops_called(function):
    with torch.autograd.profiler.profile() as profile:
        function()
    names = (event.name.partition("::") for event in profile.function_events)
    return {op for space, _, op in names if space == "torch_ascend_ops"}


def call_all():
    """Through names that were imported before `patch` was entered."""
    x = torch.rand(1, 1, 3, 3)
    rot90(
        threshold(grid_sample(x, torch.rand(1, 2, 2, 2), align_corners=False), 0.5, 0),
        k=1,
        dims=[2, 3],
    )


ALL = {"grid_sample", "threshold", "rotate"}


def test_it_nests_and_undoes_itself_on_an_exception():
    assert our_ops_called(call_all) == set()
    with patch():
        assert our_ops_called(call_all) == ALL
        with pytest.raises(KeyError), patch():
            assert our_ops_called(call_all) == ALL
            raise KeyError
        assert our_ops_called(call_all) == ALL
    assert our_ops_called(call_all) == set()


def test_modules_and_methods():
    x = torch.tensor([[1.0, 3]])
    with patch():
        assert our_ops_called(lambda: torch.nn.Threshold(2, 0)(x).rot90()) == {
            "threshold",
            "rotate",
        }
        assert our_ops_called(lambda: torch.nn.Threshold(2, 0, inplace=True)(x)) == {"threshold_"}
    assert x.tolist() == [[0, 3]]


def test_tensors_without_a_kernel_are_left_to_torch():
    with patch():
        assert our_ops_called(lambda: rot90(torch.empty(2, 3, device="meta"))) == set()


def test_a_tensor_subclass_keeps_its_type():
    with patch():
        result = threshold(MetaTensor(torch.rand(1, 2, 2), meta={"patient": 7}), 0.5, 0)
    assert isinstance(result, MetaTensor) and result.meta["patient"] == 7


def test_as_a_decorator():
    assert our_ops_called(patch()(call_all)) == ALL


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_may_recompute_outside_it(reentrant):
    def model(x, grid):
        warped = threshold(grid_sample(x, grid, align_corners=False), 0.3, 0, inplace=True)
        return threshold(rot90(warped, 1, (2, 3)), 0.5, 0).sin()

    inputs = torch.rand(1, 2, 4, 5), torch.rand(1, 3, 6, 2)
    ours = leaves(inputs)
    with patch():
        output = checkpoint(model, *ours, use_reentrant=reentrant)
    output.square().sum().backward()
    assert_close([x.grad for x in ours], output_and_gradients(model, inputs)[1])


def test_a_compiled_model_inside_it():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph

    x = torch.rand(1, 1, 3, 2)

    def model(x):
        return rot90(threshold(grid_sample(x, x, align_corners=False), 0.5, 0))

    with patch():
        actual = torch.compile(model, backend=backend, fullgraph=True)(x)
    assert_close(actual, model(x))
    assert all(f"torch_ascend_ops.{op}" in graphs[0] for op in ALL)


@pytest.mark.filterwarnings("ignore:monai.networks.blocks.Warp")
@pytest.mark.parametrize(
    ("make_function", "shapes"),
    [
        (Warp, [(2, 2, 7, 8, 9), (2, 3, 7, 8, 9)]),
        (lambda: Warp(padding_mode="reflection"), [(2, 2, 8, 9), (2, 2, 8, 9)]),
        (lambda: kornia.geometry.transform.remap, [(2, 3, 8, 9), (2, 5, 6), (2, 5, 6)]),
    ],
    ids=["MONAI 3-D", "MONAI 2-D", "Kornia"],
)
def test_other_peoples_code_gives_the_same_outputs_and_gradients(make_function, shapes):
    inputs = [torch.rand(shapes[0]), *(torch.randn(shape) * 3 for shape in shapes[1:])]
    function, results = make_function(), []
    for context, expected_ops in [(contextlib.nullcontext, set()), (patch, {"grid_sample"})]:
        with context():
            assert our_ops_called(lambda: function(*inputs)) == expected_ops
            results.append(output_and_gradients(function, inputs))
    assert_close(*results)
