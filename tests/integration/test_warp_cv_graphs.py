"""cv's warps in a trace, in ONNX and under torch.compile, with the sizes of a later input."""

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from torch.testing import assert_close

from tests.integration.test_onnx import either_exporter, pytestmark  # noqa: F401
from torch_ascend_ops import cv

AFFINE = np.array([[0.9, 0.2, 0.3], [-0.1, 1.1, 0.4]])
PERSPECTIVE = np.vstack([AFFINE, [0.01, -0.02, 1]])


def warps(on, image, affine, perspective):
    height, width = image.shape[:2]
    return (
        on.warpAffine(image, AFFINE, None),
        on.warpAffine(image, affine, (height, width)),
        on.warpPerspective(image, perspective, None),
        on.warpPerspective(image, PERSPECTIVE, (3, 2), borderMode=cv.BORDER_REPLICATE),
    )


class Warps(torch.nn.Module):
    def forward(self, image, affine, perspective):
        return warps(cv, image, affine, perspective)


def inputs(height, width):
    matrices = (torch.tensor(M * height / width).float() for M in (AFFINE, PERSPECTIVE))
    return torch.rand(height, width, 3), *matrices


def check(function):
    tensors = inputs(6, 7)
    expected = warps(cv2, *(tensor.numpy() for tensor in tensors))
    for actual, wanted in zip(function(*tensors), expected, strict=True):
        assert_close(np.asarray(actual), wanted)


def test_a_trace():
    check(torch.jit.trace(Warps(), inputs(4, 5)))


@pytest.mark.slow
def test_compile():
    compiled = torch.compile(Warps(), fullgraph=True, dynamic=True, backend="aot_eager")
    compiled(*inputs(4, 5))
    check(compiled)


@pytest.mark.parametrize("flags", [cv.INTER_LINEAR, cv.INTER_LANCZOS4])
@pytest.mark.parametrize(
    "transform",
    [
        lambda function: torch.compile(function, fullgraph=True, backend="aot_eager"),
        lambda function: lambda *images: torch.vmap(function)(*(x[None] for x in images))[0],
    ],
    ids=["compile", "vmap"],
)
def test_dst_is_read_and_written(transform, flags):
    def paste(image, canvas, on=cv):
        return on.warpAffine(image, AFFINE, (9, 8), canvas, flags, cv.BORDER_TRANSPARENT)

    image, canvas = torch.rand(4, 5, 3), torch.rand(8, 9, 3)
    expected = paste(image.numpy(), canvas.numpy().copy(), cv2)
    transform(paste)(image, canvas)
    assert_close(canvas.numpy(), expected, rtol=0, atol=1e-4)


@pytest.mark.slow
@either_exporter
def test_onnx(dynamo, tmp_path):
    names, path = ["image", "affine", "perspective"], tmp_path / "model.onnx"
    sizes = {0: "height", 1: "width"}
    dynamic = (
        {"dynamic_shapes": (sizes, None, None)} if dynamo else {"dynamic_axes": {"image": sizes}}
    )
    torch.onnx.export(
        Warps().eval(),
        inputs(4, 5),
        path,
        input_names=names,
        dynamo=dynamo,
        opset_version=20,
        **dynamic,
    )
    session = onnxruntime.InferenceSession(path)
    check(
        lambda *tensors: session.run(None, dict(zip(names, map(np.asarray, tensors), strict=True)))
    )
