"""Vision operators for PyTorch on Ascend NPUs and on CPUs."""

from . import cv, reference
from ._patch import patch
from .ops import threshold_level  # noqa: F401
from .ops.affine_grid import affine_grid
from .ops.background_replace import background_replace
from .ops.grid_sample import grid_sample
from .ops.points_in_boxes import points_in_boxes
from .ops.remap import remap
from .ops.roiaware_pool3d import RoIAwarePool3d, roiaware_pool3d
from .ops.rotate import rot90
from .ops.threshold import threshold
from .ops.warp import warp

__version__ = "0.1.0"

__all__ = [
    "RoIAwarePool3d",
    "affine_grid",
    "background_replace",
    "cv",
    "grid_sample",
    "patch",
    "points_in_boxes",
    "reference",
    "remap",
    "roiaware_pool3d",
    "rot90",
    "threshold",
    "warp",
]
