"""A size that comes from a tensor's shape follows that tensor in a traced or exported model."""

import io

import onnxruntime
import pytest
import torch
from torch.testing import assert_close

import torch_ascend_ops as ops
from tests.contract.sampling import PADDINGS
from tests.integration.test_onnx import either_exporter, pytestmark  # noqa: F401

MATRIX = [[0.9, 0.1, 0.3], [-0.1, 1.1, -2.2]]


class Sized(torch.nn.Module):
    def forward(self, x, theta):
        native = torch.ops.torch_ascend_ops
        with torch.autocast("cpu"):
            under_autocast = ops.affine_grid(theta, x.shape)
        return (
            under_autocast,
            ops.affine_grid(theta, [1, 1, x.shape[3] - 4, 3], align_corners=True),
            native.affine_grid(theta, size=x.size()),
            native.affine_grid.default(theta, x.shape, True),
            ops.warp(x, matrix=theta, size=x.shape[2:]),
            ops.warp(x, matrix=theta, size=(x.shape[3] * 2, x.shape[2]), fill=3),
            *(ops.warp(x, matrix=MATRIX, padding_mode=padding) for padding in PADDINGS),
        )


def inputs(height, width):
    return torch.rand(1, 2, height, width), torch.eye(2, 3) + torch.rand(1, 2, 3)


def test_jit_trace():
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(Sized(), inputs(4, 5)), file)
    file.seek(0)
    larger = inputs(6, 7)
    assert_close(torch.jit.load(file)(*larger), Sized()(*larger))


@either_exporter
def test_onnx(dynamo, tmp_path):
    path, any_size = tmp_path / "model.onnx", torch.export.Dim.DYNAMIC
    if dynamo:
        dynamic = {"dynamic_shapes": ({2: any_size, 3: any_size}, None)}
    else:
        dynamic = {"dynamic_axes": {"x": {2: "height", 3: "width"}}}
    options = {"input_names": ["x", "theta"], "dynamo": dynamo, "opset_version": 20, **dynamic}
    torch.onnx.export(Sized().eval(), inputs(4, 5 + 3 * dynamo), path, **options)
    x, theta = inputs(6, 7)
    results = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy(), "theta": theta.numpy()})
    assert_close(tuple(map(torch.from_numpy, results)), Sized()(x, theta))


@pytest.mark.parametrize("fill", [2**63 - 2, 7])
def test_torchscript_keeps_an_integer_fill_exact(fill):
    def function(labels, positions, fill: int):
        return ops.remap(labels, positions, mode="nearest", fill=fill)

    labels, outside = torch.zeros(1, 1, 2, 2, dtype=torch.int64), torch.full((1, 1, 1, 2), 9.0)
    assert torch.jit.script(function)(labels, outside, fill).item() == fill
