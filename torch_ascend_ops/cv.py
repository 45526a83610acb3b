"""OpenCV's functions, with its signatures and constants, for tensors and NumPy arrays."""

from .ops.rotate import ROTATE_90_CLOCKWISE, ROTATE_90_COUNTERCLOCKWISE, ROTATE_180, rotate
from .ops.threshold_cv import (
    THRESH_BINARY,
    THRESH_BINARY_INV,
    THRESH_DRYRUN,
    THRESH_MASK,
    THRESH_OTSU,
    THRESH_TOZERO,
    THRESH_TOZERO_INV,
    THRESH_TRIANGLE,
    THRESH_TRUNC,
    threshold,
)

__all__ = [
    "ROTATE_90_CLOCKWISE",
    "ROTATE_90_COUNTERCLOCKWISE",
    "ROTATE_180",
    "THRESH_BINARY",
    "THRESH_BINARY_INV",
    "THRESH_DRYRUN",
    "THRESH_MASK",
    "THRESH_OTSU",
    "THRESH_TOZERO",
    "THRESH_TOZERO_INV",
    "THRESH_TRIANGLE",
    "THRESH_TRUNC",
    "rotate",
    "threshold",
]
