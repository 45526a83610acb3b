"""The forms in which warp and remap take a matrix, a flow and a fill."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.contract.support import name, run
from torch_ascend_ops import remap, warp

pytestmark = pytest.mark.filterwarnings("ignore:torch_ascend_ops computes a call on NPU tensors")


def step(function, *tensors):
    tensors = [x.detach().requires_grad_() for x in tensors]
    result = function(*tensors)
    upstream = (torch.arange(result.numel()) % 5).view(result.shape).to(result.dtype)
    return result.detach(), *torch.autograd.grad(result, tensors, upstream.to(result.device))


@pytest.mark.parametrize("form", [np.array, list, lambda rows: np.array(rows, ">f4")[::-1][::-1]])
@pytest.mark.parametrize("shape", [(2, 3), (3, 3), (2, 2, 3), (3, 4), (4, 4)], ids=name)
@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_a_matrix_as_an_array_or_as_lists(device, form, shape, indexing):
    rank = shape[-1] - 1
    matrix = torch.eye(*shape[-2:]) + torch.rand(shape) / 8
    image, flow = torch.rand(2, 2, *range(4, 4 + rank)), torch.rand(2, rank, *[3] * rank)

    def by(given):
        return lambda image, flow: warp(image, flow, given, indexing=indexing)

    expected = step(by(matrix.double()), image.double(), flow.double())
    actual = run(device, step, by(form(matrix.tolist())), image, flow)
    assert_close(actual, tuple(x.float() for x in expected), rtol=1e-4, atol=1e-4)


def test_bad_matrices_that_are_no_tensors(device):
    image = torch.zeros(1, 1, 2, 2, device=device)
    with pytest.raises(RuntimeError, match=r"matrix must be \(2,3\) or \(3,3\).* \[3, 2\]"):
        warp(image, matrix=[[1, 0], [0, 1], [0, 0]])
    with pytest.raises(RuntimeError, match=r"matrix must be \(2,3\) or \(3,3\).* has 12 numbers"):
        warp(image, matrix=np.eye(3, 4))
    angle = torch.zeros((), requires_grad=True)
    for matrix in ([[1, 0, 0], [0, 1]], "identity", [[angle, 0, 0], [0, 1, 0]]):
        with pytest.raises(TypeError, match="warp: matrix must be a tensor, a NumPy array or"):
            warp(image, matrix=matrix)


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize(
    "dtypes", [(torch.float32, torch.float64), (torch.float64, torch.float32)], ids=name
)
@pytest.mark.parametrize(("function", "shape"), [(warp, (2, 3, 5)), (remap, (3, 5, 2))])
def test_float32_beside_float64(device, function, shape, dtypes, batch):
    image, points = torch.rand(2, 3, 4, 6), torch.rand(batch, *shape) * 3
    actual = run(device, step, function, image.to(dtypes[0]), points.to(dtypes[1]))
    exact = step(function, image.double(), points.double())
    assert [x.dtype for x in actual] == [dtypes[0], *dtypes]
    for ours, expected in zip(actual, exact, strict=True):
        wide = ours.dtype == dtypes[0] == torch.float64
        assert_close(ours.double(), expected, rtol=0, atol=1e-12 if wide else 2e-5)


@pytest.mark.parametrize(
    ("dtype", "fill", "expected"),
    [
        (torch.int64, 2**63 - 1, [2**63 - 1] * 2),
        (torch.int64, (2**53 + 1, 2.5), [2**53 + 1, 2]),
        (torch.int64, np.int64(-(2**63) + 1), [-(2**63) + 1] * 2),
        (torch.int64, (1e30, -1e30), [2**63 - 1, -(2**63)]),
        (torch.int64, torch.tensor([2**62 + 1, -1]), [2**62 + 1, -1]),
        (torch.uint64, (2**64 - 2, -3), [2**64 - 2, 0]),
        (torch.uint64, (2**63, 2**70), [2**63, 2**64 - 1]),
        (torch.int32, (2**31 - 1, 2**24 + 1), [2**31 - 1, 2**24 + 1]),
    ],
    ids=name,
)
def test_an_integer_fill_is_exact(device, dtype, fill, expected):
    labels, far = torch.zeros(1, 2, 2, 2, dtype=dtype), torch.full((1, 2, 1, 2), 9.0)
    for function, points in [(remap, far[:, :1]), (warp, far[..., :1])]:
        result = run(device, function, labels, points, mode="nearest", fill=fill)
        assert result.flatten().tolist() == expected
