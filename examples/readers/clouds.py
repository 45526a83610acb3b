"""Point clouds and their boxes. Each reader also returns what the user should be told."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from . import reading
from .tables import fields_of, read_csv

POINT_COLUMNS = ("x", "y", "z")
BOX_COLUMNS = (*POINT_COLUMNS, "dx", "dy", "dz", "yaw")
_ASK_FOR_COLUMNS = "give the count of numbers for each point with --columns"


def _read_rows(path: Path, names: Sequence[str]) -> NDArray[Any]:
    """From a CSV file or a structured array, only the columns with these names."""
    if path.suffix.lower() == ".csv":
        return read_csv(path, names)
    if path.suffix.lower() != ".npy":
        raise ValueError(
            f"{path.suffix or 'a file without a suffix'} is no format that --help lists"
        )
    with path.open("rb") as file:
        array: NDArray[Any] = np.lib.format.read_array(file)
    if array.dtype.names:
        return fields_of(array, names)
    # float64 stays: float32 would put a map coordinate such as 5,400,000.2 off by 0.2 m.
    array = array.astype(np.result_type(array.dtype, np.float32), casting="safe")
    return array if array.size else array.reshape(0, len(names))


def _are_intensities(values: NDArray[Any]) -> bool:
    """Sensors give fractions up to 1, or whole counts. Coordinates are neither."""
    values = values[np.isfinite(values)]
    return bool((values >= 0).all() and ((values <= 1).all() or (values % 1 == 0).all()))


def _read_lidar(path: Path, columns: int | None) -> NDArray[Any]:
    """The file has no header, so with a wrong count of columns it would read as noise."""
    source, usual = ("nuScenes", 5) if path.name.lower().endswith(".pcd.bin") else ("KITTI", 4)
    width = columns or usual
    if path.stat().st_size % (4 * width):
        count = width if columns else f"{source}'s {width}"
        raise ValueError(
            f"its size does not fit {count} float32 numbers a point; {_ASK_FOR_COLUMNS}"
        )
    rows = np.fromfile(path, "<f4").reshape(-1, width)
    if not columns and not _are_intensities(rows[:, 3]):
        raise ValueError(
            f"read as {source}'s {width} columns, the fourth is no intensity (from 0 to 1, or "
            f"whole); {_ASK_FOR_COLUMNS}"
        )
    return rows


def read_points(path: Path, columns: int | None = None) -> tuple[Tensor, list[str]]:
    """(P, 3). Points that are not finite, as where a sensor got no return, are left out."""
    with reading(path):
        notes = []
        if path.suffix.lower() == ".bin":
            rows = _read_lidar(path, columns)
            notes.append(f"Read {path} as {rows.shape[1]} columns of float32 (see --columns)")
        elif columns:
            raise ValueError("--columns is for a .bin file; other formats hold their own count")
        else:
            rows = _read_rows(path, POINT_COLUMNS)
        transposed = rows.ndim > 1 and len(rows) in (3, 4) and rows.shape[-1] > 16
        if rows.ndim < 2 or rows.shape[-1] < 3 or transposed:
            raise ValueError(
                f"x, y and z must lie along the last dim, but its shape is {rows.shape}"
            )
        points = torch.tensor(rows[..., :3].reshape(-1, 3))
        finite = points.isfinite().all(1)
        if left_out := len(points) - int(finite.sum()):
            notes.append(
                f"Left out {left_out:,} of {len(points):,} points: a coordinate is empty, NaN or "
                "infinite"
            )
        return points[finite], notes


def read_boxes(path: Path) -> tuple[Tensor, list[str]]:
    """(N, 7)."""
    with reading(path):
        rows, notes = np.atleast_2d(_read_rows(path, BOX_COLUMNS)), []
        if rows.shape[1:] == (9,):
            rows = rows[:, :7]
            notes.append(f"Read the first 7 of the 9 columns of {path}, without the velocity")
        if rows.shape[1:] != (7,):
            raise ValueError(
                f"boxes must be (N, 7), or (N, 9) with a velocity, but its shape is {rows.shape}"
            )
        if path.suffix.lower() == ".csv":
            rows = rows[~np.isnan(rows).all(1)]  # a spreadsheet's empty rows
        (incomplete,) = np.nonzero(~np.isfinite(rows).all(1))
        if len(incomplete):
            raise ValueError(f"box {incomplete[0]} lacks a number: {rows[incomplete[0]].tolist()}")
        return torch.tensor(rows), notes
