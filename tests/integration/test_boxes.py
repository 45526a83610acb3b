"""What torch's tools make of the arguments of roiaware_pool3d and points_in_boxes."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import torch_ascend_ops as ops
from tests.contract.scenes import random_scene

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def scene():
    return *random_scene(3, 200, (6, 6, 6)), torch.rand(200, 2)


def test_an_int_out_size_under_dynamic_compile(scene):
    def pool(rois, pts, features, out_size, cap):
        return ops.roiaware_pool3d(rois, pts, features, out_size, cap)

    compiled = torch.compile(pool, backend="aot_eager", fullgraph=True, dynamic=True)
    for options in ((2, 9), (3, 2)):
        assert_close(compiled(*scene, *options), pool(*scene, *options))


@pytest.mark.parametrize("out_size", [np.int64(2), np.array([2, 2, 2]), torch.Size([2, 2, 2])])
def test_other_types_of_out_size(scene, out_size):
    assert_close(ops.roiaware_pool3d(*scene, out_size), ops.roiaware_pool3d(*scene, 2))


def test_vmap_over_an_empty_batch(scene):
    rois, pts, features = scene

    def pool(rois):
        return ops.roiaware_pool3d(rois, pts, features, 2, 5, return_indices=True)

    shapes = [result.shape for result in torch.vmap(pool)(rois.expand(0, -1, -1))]
    assert shapes == [(0, 3, 2, 2, 2, 2), (0, 3, 2, 2, 2, 2), (0, 3, 2, 2, 2, 5)]


def every_form(rois, pts, features, scenes):
    return (
        ops.roiaware_pool3d(rois, pts, features, 2),
        ops.roiaware_pool3d(rois, pts, features, (2, 3, 1), 4, 1, origin="center"),
        ops.roiaware_pool3d(rois, pts, features, [1, 2, 3], mode="avg", return_indices=True),
        ops.roiaware_pool3d(rois, pts, features, 2, rois_batch=scenes[:3], pts_batch=scenes),
        ops.points_in_boxes(pts, rois, every_box=True),
    )


def test_torchscript_and_fx_take_the_functions(scene):
    inputs = *scene, torch.arange(200) % 2
    assert_close(torch.jit.script(every_form)(*inputs), every_form(*inputs))
    assert_close(torch.fx.symbolic_trace(every_form)(*inputs), every_form(*inputs))
    assert_close(torch.jit.script(ops.roiaware_pool3d)(*scene, 2), ops.roiaware_pool3d(*scene, 2))


@pytest.mark.parametrize("out_size", [2, (2, 3, 1), [1, 2, 3]])
def test_a_scripted_module_is_saved_and_loaded(scene, out_size, tmp_path):
    module = ops.RoIAwarePool3d(out_size, 4, 1, origin="center")
    torch.jit.script(module).save(tmp_path / "pool.pt")
    assert_close(torch.jit.load(tmp_path / "pool.pt")(*scene), module(*scene))
