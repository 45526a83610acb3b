"""MRI scans."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.typing import NDArray

from . import reading

_MILLIMETRES = {"meter": 1000, "mm": 1, "micron": 0.001, "unknown": 1}


def on_grid_of(scan: Any, voxels: NDArray[Any]) -> Any:
    """A NIfTI image that says where its voxels lie as `scan` does: by the same forms and units."""
    image = nibabel.Nifti1Image(voxels, scan.affine)
    if isinstance(scan, nibabel.Nifti1Pair):
        image.set_sform(*scan.get_sform(coded=True))
        image.set_qform(*scan.get_qform(coded=True))
        image.header.set_xyzt_units(*scan.header.get_xyzt_units())
    return image


def in_millimetres(scan: Any) -> Any:
    scale = _MILLIMETRES[scan.header.get_xyzt_units()[0]]
    return nibabel.Nifti1Image(scan.dataobj, np.diag([scale, scale, scale, 1]) @ scan.affine)


def read_scan(path: Path) -> Any:
    """The first volume of a NIfTI file, as a nibabel image of float32."""
    with reading(path):
        image: Any = nibabel.load(path)
        if image.ndim < 3:
            raise ValueError(f"a 3-D volume is needed, but this is a 2-D image of {image.shape}")
        if image.get_data_dtype().kind not in "uif":
            raise ValueError("a voxel must be one real number, but these are RGB or complex")
        if not abs(np.linalg.det(image.affine)) > 0:
            raise ValueError("its affine cannot be inverted")
        first = image.dataobj[(..., *[0] * (image.ndim - 3))]
        return on_grid_of(image, np.asarray(first, np.float32))
