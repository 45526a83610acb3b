"""The borders between the kernel's tiles, spans and bands. The CPU's kernel gives the answers."""

import os

import pytest
import torch

from tests.contract.support import assert_equal, name
from torch_ascend_ops import cv

pytestmark = pytest.mark.skipif(not hasattr(torch, "npu"), reason="needs an NPU")
MEAN, GAUSSIAN = cv.ADAPTIVE_THRESH_MEAN_C, cv.ADAPTIVE_THRESH_GAUSSIAN_C


@pytest.mark.parametrize("cores", [1, 3, None])
@pytest.mark.parametrize(
    ("shape", "method", "window"),
    [
        ((19, 2501), MEAN, 31),
        ((9, 4100), MEAN, 129),
        ((3, 2, 4129), GAUSSIAN, 9),
        ((75, 130), MEAN, 67),
        ((5, 17, 33), GAUSSIAN, 3),
        ((3, 2100), MEAN, 2047),
        ((20, 9), MEAN, 201),
        ((2, 300, 171), MEAN, 401),
        ((130, 1400), MEAN, 1001),
    ],
    ids=name,
)
def test_the_result_does_not_depend_on_the_cuts(monkeypatch, cores, shape, method, window):
    if cores and "ASCEND_SIM_ROOT" in os.environ:
        monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    pages = torch.randint(250, 256, shape, dtype=torch.uint8)
    options = 77, method, window % 4 // 2, window, 0
    result = cv.adaptiveThreshold(pages.npu(), *options)
    assert_equal(result.cpu(), cv.adaptiveThreshold(pages, *options))
