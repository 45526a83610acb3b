"""The ops in plain torch, written from their formulas, for any device.

They take the arguments of the public functions, and leave the checking of them to those.
"""

from .background_replace import background_replace
from .grid_sample import grid_sample
from .roiaware_pool3d import roiaware_pool3d
from .rotate import rot90
from .threshold import cv_threshold, threshold

__all__ = [
    "background_replace",
    "cv_threshold",
    "grid_sample",
    "roiaware_pool3d",
    "rot90",
    "threshold",
]
