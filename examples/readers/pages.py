"""Scanned pages."""

from __future__ import annotations

from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from torch import Tensor

from . import reading

_WHITE_IS_ZERO = 0
_ON_ITS_SIDE = (5, 6, 7, 8)  # Exif's orientations


class Page(NamedTuple):
    grey: Tensor  # from 0 to 255
    dpi: tuple[float, float] | None = None  # across and down; a fax's two differ

    @property
    def pixel_size(self) -> tuple[float, float]:
        """Width and height, where the smaller is 1."""
        across, down = self.dpi or (1, 1)
        return max(across, down) / across, max(across, down) / down


def _open(stream: IO[bytes]) -> Any:
    try:
        return Image.open(stream)
    except UnidentifiedImageError:
        raise ValueError(
            "it is in no image format that Pillow knows, or is a TIFF with a rare kind of pixel"
        ) from None


def _deep_grey(pixels: NDArray[Any], tags: Any) -> NDArray[Any]:
    """Pillow would clip 16-bit and float pixels at 255, and leaves white-is-zero ones inverted."""
    values = pixels.astype(np.float64)
    top = values.max(where=np.isfinite(values), initial=0)
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        if pixels.dtype.kind == "f":
            top = 1 if top < 2 else max(top, 255)
        else:
            top = 2 ** tags[Tag.BitsPerSample][0] - 1
        values = top - values
    if top <= 0:
        raise ValueError("no pixel is brighter than 0")
    # Other such files do not say what white is, so their brightest pixel counts as that.
    scaled: NDArray[Any] = np.nan_to_num(values, nan=top).clip(0, top) * 255 / top
    return scaled


def read_page(path: Path, number: int | None = None) -> Page:
    """An upright page. Pages are numbered from 1."""
    # Given a name, Pillow maps the file into memory, and then garbles a TIFF that lies on its side.
    with reading(path), path.open("rb") as stream, _open(stream) as file:
        count = getattr(file, "n_frames", 1)
        if number is None and count > 1:
            print(f"{path} has {count} pages. Cleaning the first; --page chooses another.")
        elif number is not None and not 1 <= number <= count:
            raise ValueError(f"--page must be from 1 to {count}, but is {number}")
        file.seek((number or 1) - 1)
        across, down = map(float, file.info.get("dpi", (1, 1)))  # Pillow's word for "unknown"
        if file.getexif().get(Tag.Orientation) in _ON_ITS_SIDE:
            across, down = down, across
        page = ImageOps.exif_transpose(file)
        if page.getbands() in (("I",), ("F",)):
            grey = _deep_grey(np.array(page), getattr(file, "tag_v2", {}))
        else:
            paper = Image.new("RGBA", page.size, "white")
            grey = np.array(Image.alpha_composite(paper, page.convert("RGBA")).convert("L"))
        return Page(
            torch.from_numpy(grey).float(), (across, down) if min(across, down) > 1 else None
        )
