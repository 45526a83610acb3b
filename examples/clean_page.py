"""Turns a scanned page into black on white with Otsu's threshold, and sets it upright.

Without arguments, it takes a sample page that was scanned on its side.
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from readers import read_page
from samples import save_panels
from skimage import data
from torch import Tensor

from torch_ascend_ops import cv

CODES = {90: cv.ROTATE_90_CLOCKWISE, 180: cv.ROTATE_180, 270: cv.ROTATE_90_COUNTERCLOCKWISE}


def even_out_lighting(page: Tensor) -> Tensor:
    """Divides by the paper's local brightness, since Otsu picks one level for the whole page."""
    pixels = page.float()[None, None]
    brightest = F.adaptive_max_pool2d(pixels, (12, 12))
    paper = F.interpolate(brightest, page.shape, mode="bilinear").clamp(min=1)
    return (255 * pixels / paper).clamp(max=255)[0, 0].byte()


def turned(page: Tensor, degrees: float) -> Tensor:
    """The page, turned clockwise, on white paper that is large enough to hold it."""
    degrees %= 360
    if degrees % 90 == 0:
        return cv.rotate(page, CODES[int(degrees)]) if degrees else page
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rotation = torch.tensor([[cos, -sin], [sin, cos]], dtype=torch.float64)
    size = torch.tensor(page.shape[::-1], dtype=torch.float64)
    new_size = (rotation.abs() @ size).ceil()
    shift = (new_size - 1) / 2 - rotation @ (size - 1) / 2  # takes centre to centre
    matrix, dsize = torch.column_stack([rotation, shift]), new_size.int().tolist()
    return cv.warpAffine(page, matrix, dsize, flags=cv.INTER_CUBIC, borderValue=255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", type=Path, help="an image file")
    parser.add_argument(
        "--turn",
        type=float,
        help="any clockwise degrees that set it upright (default: 0, or 90 for the sample)",
    )
    parser.add_argument("--page", type=int, help="which page of the file to clean (default: 1)")
    parser.add_argument("--output", type=Path, default=Path("output/clean_page.png"))
    arguments = parser.parse_args()
    if not math.isfinite(arguments.turn or 0):
        parser.error(f"--turn must be finite, but is {arguments.turn}")

    if arguments.scan:
        scan = read_page(arguments.scan, arguments.page)
        turn = arguments.turn or 0
    else:
        scan = torch.tensor(data.page()).rot90()
        turn = 90 if arguments.turn is None else arguments.turn

    # The level comes first, so that the white corners of a turned page do not count. The threshold
    # comes last, since turning black and white would leave jagged letters.
    grey = even_out_lighting(scan)
    level, _ = cv.threshold(grey, 0, 255, cv.THRESH_OTSU | cv.THRESH_DRYRUN)
    _, page = cv.threshold(turned(grey, turn), level, 255, cv.THRESH_BINARY)
    print(f"Otsu's level: {level:.0f}")
    save_panels([("scan", scan), ("cleaned", page)], arguments.output)
    full_size = arguments.output.with_stem(arguments.output.stem + "_full_size")
    Image.fromarray(page.numpy()).save(full_size)
    print(f"Wrote {full_size}")


if __name__ == "__main__":
    main()
