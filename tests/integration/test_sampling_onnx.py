"""What GridSample lacks is built around it: paddings, a fill, integers and tricubic."""

from functools import partial

import pytest
import torch

import torch_ascend_ops as ops
from tests.contract.sampling import MODES, PADDINGS, random_image, scattered_positions
from tests.integration.test_onnx import Calls, check, export, pytestmark  # noqa: F401


def remap_call(dtype=torch.float32, rank=2, **options):
    def inputs(size):
        image = random_image(dtype, 2, 2, *range(size, size + rank))
        positions = scattered_positions(1, [size] * rank, image, reach=1.5) + 1 / 256
        positions.view(-1)[:3] = torch.tensor([torch.nan, torch.inf, 0.5])
        return image, positions

    return partial(ops.remap, **options), inputs


@pytest.mark.parametrize(
    "dynamo", [pytest.param(True, marks=pytest.mark.slow), False], ids=["dynamo", "TorchScript"]
)
def test_every_option_of_remap(dynamo, tmp_path):
    calls = [remap_call(mode=mode, padding_mode=padding) for mode in MODES for padding in PADDINGS]
    calls += [remap_call(mode=mode, fill=(0.5, 2), indexing="ij") for mode in MODES]
    calls += [
        remap_call(torch.uint8, mode="nearest", fill=300),
        remap_call(torch.int32, mode="nearest", fill=-1),
        remap_call(rank=3, padding_mode="wrap"),
    ]
    export(Calls(calls), tmp_path / "model.onnx", dynamo)
    check(Calls(calls), tmp_path / "model.onnx")


@pytest.mark.slow
def test_tricubic(tmp_path):
    model = Calls([remap_call(rank=3, mode="bicubic")])
    export(model, tmp_path / "model.onnx", dynamo=False)
    check(model, tmp_path / "model.onnx")
