"""Vision operators for PyTorch on Ascend NPUs and on CPUs."""

from . import cv, reference
from ._drop_in import disable, enable, is_enabled, patch
from ._fuse_attention import fuse_attention
from .ops.affine_grid import affine_grid
from .ops.background_replace import background_replace
from .ops.deformable_attention import deformable_attention
from .ops.grid_sample import grid_sample
from .ops.points_in_boxes import points_in_boxes
from .ops.remap import remap
from .ops.roiaware_pool3d import RoIAwarePool3d, roiaware_pool3d
from .ops.rotate import rot90
from .ops.threshold import threshold
from .ops.threshold_level import threshold_level
from .ops.warp import warp

__version__ = "0.3.0"

__all__ = [
    "RoIAwarePool3d",
    "affine_grid",
    "background_replace",
    "cv",
    "deformable_attention",
    "disable",
    "enable",
    "fuse_attention",
    "grid_sample",
    "is_enabled",
    "patch",
    "points_in_boxes",
    "reference",
    "remap",
    "roiaware_pool3d",
    "rot90",
    "threshold",
    "threshold_level",
    "warp",
]
