"""Tensors of more than 2^31 elements. Each test needs up to 10 GB, and checks the far end."""

import pytest
import torch

import torch_ascend_ops as ops

pytestmark = pytest.mark.slow
ROWS, COLUMNS = 46_341, 46_351


@pytest.fixture(autouse=True)
def kernels_only(request):
    if request.node.get_closest_marker("reference"):
        pytest.skip("the reference's wider temporaries take several times the memory")


def huge_image(device):
    image = torch.zeros(ROWS, COLUMNS, dtype=torch.uint8)
    image[-1, -3:] = torch.tensor([10, 20, 30])
    return image.to(device)


def test_threshold(device):
    result = ops.threshold(huge_image(device), 15, 1)
    assert result[-1, -4:].cpu().tolist() == [1, 1, 20, 30]
    assert result.cpu().min() == 1


def test_otsu(device):
    image = huge_image("cpu")
    image[: ROWS // 2] = 200
    flags = ops.cv.THRESH_OTSU | ops.cv.THRESH_DRYRUN
    # The level clears 30 only if the last pixels were counted.
    assert 30 <= ops.cv.threshold(image.to(device), 0, 1, flags)[0] < 200


def test_rotate(device):
    image = huge_image(device)
    assert ops.rot90(image, 1)[:4, -1].cpu().tolist() == [30, 20, 10, 0]
    assert ops.rot90(image, 2)[0, :4].cpu().tolist() == [30, 20, 10, 0]
    assert ops.rot90(image, 3)[-4:, 0].cpu().tolist() == [0, 10, 20, 30]


def test_background_replace(device):
    background, mask = torch.tensor(100, dtype=torch.uint8), torch.full((COLUMNS,), 0.5)
    result = ops.background_replace(background.to(device), huge_image(device), mask.to(device))
    assert result[-1, -4:].cpu().tolist() == [50, 55, 60, 65]


@pytest.mark.parametrize(
    "shape", [(1, 1, ROWS, COLUMNS), (1, 1, 1291, 1291, 1291), (1, 129, 4096, 4096)]
)
def test_grid_sample_from_a_huge_input(device, shape):
    input = torch.zeros(shape, dtype=torch.float16)
    input.view(-1)[-1] = 7
    grid = torch.ones(1, *[1] * (len(shape) - 2), len(shape) - 2)
    result = ops.grid_sample(input.to(device), grid.to(device), align_corners=True)
    assert result.cpu().flatten().tolist() == [0] * (shape[1] - 1) + [7]


def test_grid_sample_to_a_huge_output(device):
    input = torch.arange(2049.0).half().view(1, -1, 1, 1)
    grid = torch.zeros(1, 1024, 1024, 2)
    assert ops.grid_sample(input.to(device), grid.to(device))[0, -2:, -1, -1].cpu().tolist() == [
        2047,
        2048,
    ]


def test_warp_from_a_huge_image(device):
    shift = torch.tensor([[1, 0, COLUMNS - 3.5], [0, 1, ROWS - 1]]).to(device)
    result = ops.warp(huge_image(device)[None, None], matrix=shift, size=(1, 4))
    assert result.cpu().flatten().tolist() == [5, 15, 25, 15]


def test_warp_to_a_huge_image(device):
    image = torch.tensor([[[[10, 20]]]], dtype=torch.uint8).to(device)
    shift = torch.tensor([[1.0, 0, 2 - COLUMNS], [0, 1, 1 - ROWS]]).to(device)
    result = ops.warp(image, matrix=shift, size=(ROWS, COLUMNS), mode="nearest", fill=1)
    assert result[0, 0, -2:, -3:].cpu().tolist() == [[1, 1, 1], [1, 10, 20]]


def test_roiaware_pool3d(device):
    rois = torch.tensor([[0.0, 0, 0, 2, 2, 2, 0]]).repeat(65, 1)
    pts, features = torch.tensor([[0.999, 0.999, 2]]), torch.full((1, 1024), 7.0).half()
    pooled = ops.roiaware_pool3d(*(x.to(device) for x in (rois, pts, features)), 32)
    assert pooled[-1, -1, -1, -2:, -1].cpu().tolist() == [0, 7]
