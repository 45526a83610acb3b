"""Turns a scanned page into black on white with Otsu's threshold, and sets it upright.

Without arguments, it takes a sample page that was scanned on its side.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", type=Path, help="an image file")
    parser.add_argument(
        "--turn",
        type=int,
        choices=[0, *CODES],
        help="the clockwise degrees that set it upright (default: 0, or 90 for the sample)",
    )
    parser.add_argument("--output", type=Path, default=Path("output/clean_page.png"))
    arguments = parser.parse_args()

    if arguments.scan:
        scan = torch.from_numpy(np.array(Image.open(arguments.scan).convert("L")))
        turn = arguments.turn or 0
    else:
        scan = torch.tensor(data.page()).rot90()
        turn = 90 if arguments.turn is None else arguments.turn

    level, page = cv.threshold(even_out_lighting(scan), 0, 255, cv.THRESH_BINARY | cv.THRESH_OTSU)
    if turn:
        page = cv.rotate(page, CODES[turn])
    print(f"Otsu's level: {level:.0f}")
    save_panels([("scan", scan), ("cleaned", page)], arguments.output)
    full_size = arguments.output.with_stem(arguments.output.stem + "_full_size")
    Image.fromarray(page.numpy()).save(full_size)
    print(f"Wrote {full_size}")


if __name__ == "__main__":
    main()
