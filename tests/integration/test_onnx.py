"""Both of torch's ONNX exporters give standard nodes, on which onnxruntime agrees with us."""

import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import torch_ascend_ops as ops
from tests.integration.calls import CALLS, our_ops_called
from torch_ascend_ops._registration import DECLARED

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning", "ignore::FutureWarning"
)
_too_old = pytest.mark.skipif(torch.__version__ < "2.8", reason="it does not say when it runs")
either_exporter = pytest.mark.parametrize(
    "dynamo", [pytest.param(True, marks=_too_old), False], ids=["dynamo", "TorchScript"]
)


class Calls(torch.nn.Module):
    """Several calls as one model, since an export takes seconds whatever its size."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls
        self.counts = [len(make_inputs(4)) for _, make_inputs in calls]

    def inputs(self):
        return tuple(tensor for _, make_inputs in self.calls for tensor in make_inputs(4))

    def forward(self, *tensors):
        rest = iter(tensors)
        pairs = zip(self.calls, self.counts, strict=True)
        return tuple(call[0](*(next(rest) for _ in range(count))) for call, count in pairs)


def export(model, path, dynamo):
    inputs = model.inputs()
    names = [f"input{index}" for index in range(len(inputs))]
    torch.onnx.export(
        model.eval(), inputs, path, input_names=names, dynamo=dynamo, opset_version=20
    )


def check(model, path):
    """On other values than those of the export."""
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    session, inputs = onnxruntime.InferenceSession(path), model.inputs()
    feed = {slot.name: inputs[int(slot.name[5:])].numpy() for slot in session.get_inputs()}
    assert_close(tuple(map(torch.from_numpy, session.run(None, feed))), model(*inputs))


def has_onnx_form(function, make_inputs):
    called = our_ops_called(lambda: function(*make_inputs(3)))
    return not any(isinstance(op.onnx, str) for op in DECLARED.values() if op.name in called)


@either_exporter
def test_every_call_that_has_an_onnx_form(dynamo, tmp_path):
    labels = [label for label, call in CALLS.items() if has_onnx_form(*call)]
    stems = "grid_sample", "threshold", "cv.threshold", "rot90", "cv.rotate", "background_replace"
    assert all(any(label.startswith(stem) for label in labels) for stem in stems)
    model = Calls([CALLS[label] for label in labels])
    export(model, tmp_path / "model.onnx", dynamo)
    check(model, tmp_path / "model.onnx")


@either_exporter
def test_torchs_own_functions_under_the_drop_in(dynamo, tmp_path):
    def function(image, grid):
        return F.threshold(F.grid_sample(image, grid, align_corners=False) - 0.4, 0, 0)

    model = Calls([(function, lambda n: (torch.rand(1, 2, n, n), torch.rand(1, n, n, 2)))])
    with ops.patch():
        export(model, tmp_path / "model.onnx", dynamo)
    check(model, tmp_path / "model.onnx")


@either_exporter
def test_rot90_by_whole_turns(dynamo, tmp_path):
    model = Calls(
        [(lambda x: ops.rot90(x, 0) + ops.rot90(x, -4, (-1, 0)), lambda n: (torch.rand(n, 3),))]
    )
    export(model, tmp_path / "model.onnx", dynamo)
    check(model, tmp_path / "model.onnx")


@either_exporter
def test_pooling_says_that_it_has_no_onnx_form(dynamo, tmp_path):
    with pytest.raises(Exception, match="roiaware_pool3d cannot be exported to ONNX"):
        export(Calls([CALLS["roiaware_pool3d max"]]), tmp_path / "model.onnx", dynamo)
