"""The tiles of the Ascend C kernel. tests/contract has the op's rules."""

import pytest
import torch

from tests.contract.scenes import random_scene
from torch_ascend_ops import points_in_boxes


@pytest.mark.parametrize("every_box", [False, True])
@pytest.mark.parametrize(
    ("cores", "boxes", "points"), [(1, 2, 9001), (1, 300, 63), (7, 257, 129), (40, 3, 5121)]
)
def test_several_tiles_and_lists_of_frames_on_a_core(monkeypatch, cores, boxes, points, every_box):
    monkeypatch.setenv("ASCEND_SIM_CORES", str(cores))
    scenes = [random_scene(boxes, points, (1, 1, 1))[::-1] for _ in range(2)]
    tensors = [torch.stack(batch) for batch in zip(*scenes, strict=True)]
    result = points_in_boxes(*(tensor.npu() for tensor in tensors), every_box=every_box)
    assert torch.equal(result.cpu(), points_in_boxes(*tensors, every_box=every_box))
