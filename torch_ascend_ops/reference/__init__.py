"""The ops in plain torch, written from their formulas, for any device.

They take the arguments of the public functions, and leave the checking of them to those.
"""

from .affine_grid import affine_grid
from .background_replace import background_replace
from .deformable_attention import deformable_attention
from .grid_sample import grid_sample
from .points_in_boxes import points_in_boxes
from .remap import remap
from .roiaware_pool3d import roiaware_pool3d
from .rotate import rot90
from .threshold import cv_threshold, threshold
from .threshold_level import threshold_level
from .warp import warp

__all__ = [
    "affine_grid",
    "background_replace",
    "cv_threshold",
    "deformable_attention",
    "grid_sample",
    "points_in_boxes",
    "remap",
    "roiaware_pool3d",
    "rot90",
    "threshold",
    "threshold_level",
    "warp",
]
