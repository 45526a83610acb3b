"""The reference keeps the contract too: its tests run here with the reference in the ops' place."""

import pytest

from tests.contract import (
    test_affine_grid,
    test_background_replace,
    test_grid_sample,
    test_points_in_boxes,
    test_remap,
    test_roiaware_pool3d,
    test_rotate,
    test_threshold,
    test_warp,
)
from torch_ascend_ops import reference
from torch_ascend_ops.ops import rotate, threshold_cv

# The reference leaves checking arguments and keeping layouts to the C++ ops that call it.
_NOT_ITS_JOB = (
    "bad_",
    "layout_is_kept",
    "dst_may",
    "dry_run",
    "automatic",
    "module",
    "as_a_tuple",
    "quantized",
    "the_op_",
)

_FUNCTIONS = {
    test_background_replace: "background_replace",
    test_affine_grid: "affine_grid",
    test_grid_sample: "grid_sample",
    test_remap: "remap",
    test_warp: "warp",
    test_points_in_boxes: "points_in_boxes",
    test_roiaware_pool3d: "roiaware_pool3d",
    test_rotate: "rot90",
    test_threshold: "threshold",
}

globals().update(
    (name.replace("test_", f"test_{function}_", 1), test)
    for module, function in _FUNCTIONS.items()
    for name, test in vars(module).items()
    if name.startswith("test_") and not any(part in name for part in _NOT_ITS_JOB)
)


@pytest.fixture
def device(monkeypatch):
    for module, function in _FUNCTIONS.items():
        monkeypatch.setattr(module, function, getattr(reference, function))
    monkeypatch.setattr(threshold_cv, "_THRESHOLD", (reference.cv_threshold, None))
    monkeypatch.setattr(
        rotate, "_ROTATE", (lambda x, angle, _: reference.rot90(x, -angle // 90), None)
    )
    return "cpu"
