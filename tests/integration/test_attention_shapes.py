"""The levels' shapes stay variable in every kind of graph, and autocast follows the formula."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

from tests.contract.attention import formula, random_arguments
from torch_ascend_ops import deformable_attention

# Of one area, so that stale shapes would pass the op's checks.
SHAPES, TURNED = [(6, 9), (3, 5)], [(9, 6), (5, 3)]


class Attend(torch.nn.Module):
    def forward(self, *arguments):
        return deformable_attention(*arguments)


def arguments_for(shapes):
    value, locations, weights, _ = random_arguments(shapes, [2, 2])
    return value, torch.tensor(shapes), locations, weights


def check(function):
    for shapes in SHAPES, TURNED:
        value, tensor, *points = arguments_for(shapes)
        assert_close(function(value, tensor, *points), formula(value, shapes, *points))


def test_compile_reads_a_tensor_of_shapes_on_every_call():
    torch.compiler.reset()
    backend = CompileCounterWithBackend("aot_eager")
    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        compiled = torch.compile(Attend(), backend=backend, fullgraph=True)
        check(compiled)
    assert backend.frame_count == 1


def test_so_does_an_exported_program():
    check(torch.export.export(Attend(), arguments_for(SHAPES)).module())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_so_does_a_trace():
    check(torch.jit.trace(Attend(), arguments_for(SHAPES)))


def test_autocast_follows_the_formula():
    value, shapes, locations, weights = arguments_for(SHAPES)
    value, weights = value.bfloat16(), weights.bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        result = deformable_attention(value, shapes, locations, weights)
        assert_close(result, formula(value, SHAPES, locations, weights))
