"""Named columns of numbers, from a CSV file or a structured array."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DELIMITERS = ",;\t| "
_MISSING = ("", "na", "n/a", "#n/a", "null")
_USE_POINTS = "save the file with decimal points"


def _places(header: Sequence[str], names: Sequence[str]) -> list[int]:
    found = [name.strip(" /#").lower() for name in header]
    if any(found.count(name) != 1 for name in names):
        raise ValueError(
            f"the first line must name the columns {', '.join(names)}, each once, but has "
            f"{', '.join(map(repr, header[:12]))}"
        )
    return [found.index(name) for name in names]


def _number(cell: str, row: int, name: str) -> float:
    try:
        return np.nan if cell.strip().lower() in _MISSING else float(cell)
    except ValueError:
        has_comma = re.fullmatch(r"[-+]?[\d.]*,[\d.]+([eE][-+]?\d+)?", cell.strip())
        cause = f"has a comma; {_USE_POINTS} and no other marks" if has_comma else "is no number"
        raise ValueError(f"in row {row}, {name} is {cell!r}, which {cause}") from None


def read_csv(path: Path, names: Sequence[str]) -> NDArray[Any]:
    """(rows, names), with NaN for an empty cell. Rows are counted as a spreadsheet shows them."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f'row {row} is not in UTF-8; save the file as "CSV UTF-8"') from None
    first_line = text.lstrip().partition("\n")[0]
    if first_line.strip('"').lower().startswith("sep="):
        raise ValueError(f"row 1 is {first_line!r}, a note for Excel; delete that line")
    delimiter = next((mark for mark in _DELIMITERS if mark in first_line), ",")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = (cells for cells in reader if len(cells) > 1 or "".join(cells).strip())
    header = next(lines, [])
    columns, rows = list(zip(_places(header, names), names, strict=True)), []
    for cells in lines:
        if any(cells[len(header) :]):
            raise ValueError(
                f"row {reader.line_num} has {len(cells)} cells under {len(header)} names; if its "
                f"numbers have decimal commas, {_USE_POINTS}"
            )
        cells += [""] * (len(header) - len(cells))
        rows.append([_number(cells[place], reader.line_num, name) for place, name in columns])
    return np.array(rows, np.float64).reshape(-1, len(names))


def fields_of(array: NDArray[Any], names: Sequence[str]) -> NDArray[Any]:
    """(rows, names), from a structured array."""
    fields = array.dtype.names or ()
    columns = [array[fields[place]].ravel() for place in _places(fields, names)]
    return np.stack(columns, 1).astype(np.float64)
