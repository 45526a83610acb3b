"""Vision operators for PyTorch on Ascend NPUs and on CPUs."""

# Importing `_native` defines the ops; the modules after it register their behaviour on them.
from . import _native  # noqa: F401, I001
from . import _autocast, _batching, _fallback, _gradients, cv, reference  # noqa: F401
from ._patch import patch
from .ops.background_replace import background_replace
from .ops.grid_sample import grid_sample
from .ops.roiaware_pool3d import RoIAwarePool3d, roiaware_pool3d
from .ops.rotate import rot90
from .ops.threshold import threshold

__version__ = "0.1.0"

__all__ = [
    "RoIAwarePool3d",
    "background_replace",
    "cv",
    "grid_sample",
    "patch",
    "reference",
    "roiaware_pool3d",
    "rot90",
    "threshold",
]
