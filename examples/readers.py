"""Reads users' pages, MRI scans and point clouds. A bad file ends the run with one line."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pandas
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

POINT_COLUMNS = ("x", "y", "z")
BOX_COLUMNS = (*POINT_COLUMNS, "dx", "dy", "dz", "yaw")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        sys.exit(f"Cannot use {path}: it is in no image format that Pillow knows")
    except Exception as error:  # each reader has many kinds of its own
        reason = getattr(error, "strerror", None) or str(error)
        sys.exit(f"Cannot use {path}: {' '.join(reason.split())}")


def read_page(path: Path, number: int | None = None) -> Tensor:
    """An upright grey page, from 0 to 255. Pages are numbered from 1."""
    # Given a name, Pillow maps the file into memory, and then garbles a TIFF that lies on its side.
    with reading(path), path.open("rb") as stream, Image.open(stream) as file:
        count = getattr(file, "n_frames", 1)
        if number is None and count > 1:
            print(f"{path} has {count} pages. Cleaning the first; --page chooses another.")
        elif number is not None and not 1 <= number <= count:
            raise ValueError(f"--page must be from 1 to {count}, but is {number}")
        file.seek((number or 1) - 1)
        page = ImageOps.exif_transpose(file)
        if page.getbands() not in (("I",), ("F",)):
            paper = Image.new("RGBA", page.size, "white")
            grey = Image.alpha_composite(paper, page.convert("RGBA")).convert("L")
            return torch.from_numpy(np.array(grey)).float()
        # Pillow would clip 16-bit and float pixels at 255, and such files do not say what white is.
        pixels = np.array(page, np.float64)
        white = pixels.max(where=np.isfinite(pixels), initial=0)
        if white <= 0:
            raise ValueError("no pixel is brighter than 0")
        scaled = np.nan_to_num(pixels, nan=white).clip(0, white) * 255 / white
        return torch.from_numpy(scaled).float()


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
        return nibabel.Nifti1Image(np.asarray(first, np.float32), image.affine)


def _named_columns(table: Any, names: Sequence[str]) -> NDArray[Any]:
    table = table.rename(columns=lambda name: name.strip(" /#").lower()).dropna(how="all")
    if any(list(table.columns).count(name) != 1 for name in names):
        found = ", ".join(table.columns[:12])
        raise ValueError(
            f"the first line must name the columns {', '.join(names)}, but has {found}"
        )
    return np.array(table[list(names)], np.float64)


def _read_rows(path: Path, names: Sequence[str]) -> NDArray[Any]:
    """From a CSV file or a structured array, only the columns with these names."""
    if path.suffix.lower() == ".csv":
        with warnings.catch_warnings():
            warnings.simplefilter("error", pandas.errors.ParserWarning)  # a row would be cut short
            table = pandas.read_csv(path, sep=None, engine="python", index_col=False)
        return _named_columns(table, names)
    if path.suffix.lower() != ".npy":
        raise ValueError(
            f"{path.suffix or 'a file without a suffix'} is no format that --help lists"
        )
    with path.open("rb") as file:
        array: NDArray[Any] = np.lib.format.read_array(file)
    if array.dtype.names:
        return _named_columns(pandas.DataFrame(array.ravel()), names)
    # float64 stays: float32 would put a map coordinate such as 5,400,000.2 off by 0.2 m.
    array = array.astype(np.result_type(array.dtype, np.float32), casting="safe")
    return array if array.size else array.reshape(0, len(names))


def _read_lidar(path: Path) -> NDArray[Any]:
    source, width = ("nuScenes", 5) if path.name.lower().endswith(".pcd.bin") else ("KITTI", 4)
    if path.stat().st_size % (4 * width):
        raise ValueError(f"its size does not fit {source}'s {width} float32 numbers for each point")
    return np.fromfile(path, "<f4").reshape(-1, width)


def read_points(path: Path) -> Tensor:
    """(P, 3). Points that are not finite, as where a sensor got no return, are left out."""
    with reading(path):
        is_lidar = path.suffix.lower() == ".bin"
        rows = _read_lidar(path) if is_lidar else _read_rows(path, POINT_COLUMNS)
        transposed = rows.ndim > 1 and len(rows) in (3, 4) and rows.shape[-1] > 16
        if rows.ndim < 2 or rows.shape[-1] < 3 or transposed:
            raise ValueError(
                f"x, y and z must lie along the last dim, but its shape is {rows.shape}"
            )
        points = torch.tensor(rows[..., :3].reshape(-1, 3))
        return points[points.isfinite().all(1)]


def read_boxes(path: Path) -> Tensor:
    """(N, 7)."""
    with reading(path):
        rows = np.atleast_2d(_read_rows(path, BOX_COLUMNS))
        if rows.shape[1:] != (7,):
            raise ValueError(f"boxes must be (N, 7), but its shape is {rows.shape}")
        (incomplete,) = np.nonzero(~np.isfinite(rows).all(1))
        if len(incomplete):
            raise ValueError(f"box {incomplete[0]} lacks a number: {rows[incomplete[0]].tolist()}")
        return torch.tensor(rows)
