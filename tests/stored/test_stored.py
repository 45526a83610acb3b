"""What a release stored opens in every later one. The files in version_1/ were saved by 0.1.0 on
torch 2.13, with the results that it gave; never save them again.
"""

from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import torch_ascend_ops

FOLDER = Path(__file__).parent / "version_1"
RESULTS = torch.load(FOLDER / "results.pt")
SCHEMAS = [
    "grid_sample(Tensor input, Tensor grid, str mode='bilinear', str padding_mode='zeros', "
    "bool align_corners=False) -> Tensor",
    "threshold(Tensor input, Scalar threshold, Scalar value) -> Tensor",
    "threshold_(Tensor(a!) input, Scalar threshold, Scalar value) -> ()",
    "threshold_cv(Tensor src, Scalar thresh, Scalar maxval, int type) -> Tensor",
    "threshold_cv_into(Tensor src, Scalar thresh, Scalar maxval, int type, Tensor(a!) dst) -> ()",
    "threshold_level(Tensor src, str method) -> Tensor",
    "rotate(Tensor input, int angle, int[] dims=[0, 1]) -> Tensor",
    "rotate_into(Tensor input, int angle, int[] dims, Tensor(a!) dst) -> ()",
    "background_replace(Tensor background, Tensor source, Tensor mask) -> Tensor",
    "roiaware_pool3d(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, "
    "int max_pts_per_voxel=128, str mode='max', str origin='bottom') -> Tensor",
    "roiaware_pool3d_with_indices(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, "
    "int max_pts_per_voxel=128, str mode='max', str origin='bottom') -> (Tensor, Tensor, Tensor)",
]


def name_of(schema):
    return schema.partition("(")[0]


@pytest.mark.parametrize("text", SCHEMAS, ids=name_of)
def test_a_schema_has_gained_only_trailing_defaults(text):
    head, _, results = text.replace("'", '"').rpartition(") -> ")
    today = getattr(torch.ops.torch_ascend_ops, name_of(text)).default._schema
    assert str(today).startswith(f"torch_ascend_ops::{head}") and str(today).endswith(results)
    count = len(torch._C.parse_schema(text).arguments)
    assert all(argument.has_default_value() for argument in today.arguments[count:])


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch reads no program of a later torch")
def test_an_exported_program_that_calls_every_schema():
    program = torch.export.load(FOLDER / "every_schema.pt2")
    called = {str(node.target) for node in program.graph.nodes}
    assert all(f"torch_ascend_ops.{name_of(text)}.default" in called for text in SCHEMAS)
    for form in (program, program.run_decompositions({})):
        assert_close(form.module()(*RESULTS["inputs"]), RESULTS["every_schema"])


def test_a_pickled_roiaware_pool3d():
    pool = torch.load(FOLDER / "roiaware_pool3d.pt", weights_only=False)
    assert repr(pool) == repr(torch_ascend_ops.RoIAwarePool3d((1, 2, 2), 4, "avg", origin="center"))
    rois, pts = RESULTS["inputs"][3:]
    assert_close(pool(rois, pts, pts), RESULTS["roiaware_pool3d"])
