"""Turns a scanned page into black on white with Otsu's threshold, and sets it upright.

Without arguments, it takes a sample page that was scanned on its side.
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import torch
from PIL import Image
from readers.pages import Page, read_page
from samples import save_panels
from scipy import ndimage
from skimage import data
from torch import Tensor

from torch_ascend_ops import cv

CODES = {90: cv.ROTATE_90_CLOCKWISE, 180: cv.ROTATE_180, 270: cv.ROTATE_90_COUNTERCLOCKWISE}
# In grey levels, with the paper near 255: a smaller step between two shades is no ink on paper.
FAINTEST_INK = 10


def even_out_lighting(page: Tensor) -> Tensor:
    """Divides by the paper's local brightness, since Otsu picks one level for the whole page."""
    # A closing removes what is dark and narrow, and keeps the edge of a sheet or a shadow in place.
    widest_stroke = max(min(page.shape) // 12, 15)
    paper = torch.from_numpy(ndimage.grey_closing(page.float().numpy(), widest_stroke))
    # What is wide and nearly black is ink, or lies beside the sheet.
    paper = paper.clamp(min=max(float(paper.max()) / 4, 1))
    return (255 * page.float() / paper).round().byte()


def ink_level(grey: Tensor) -> float:
    """The brightest shade that counts as ink."""
    level, _ = cv.threshold(grey, 0, 255, cv.THRESH_OTSU | cv.THRESH_DRYRUN)
    pixels = grey.flatten().float()
    ink, paper = (float(pixels[side].mean()) for side in (pixels <= level, pixels > level))
    if math.isnan(ink + paper):  # one shade
        return level
    noise = float(pixels.diff().abs().median())  # about its standard deviation
    # Otsu always finds two classes. Where there is little or no ink, they are halves of the noise.
    if paper - ink < max(3 * noise, FAINTEST_INK):
        return paper - max(6 * noise, 2 * FAINTEST_INK)
    # Of equally good levels Otsu takes the darkest, which the blur of a turn would lift ink above.
    return (ink + paper) / 2


def turned(page: Page, degrees: float) -> Page:
    """The page, turned clockwise, on white paper that is large enough to hold it."""
    degrees %= 360
    lies_on_its_side = 45 < degrees % 180 <= 135
    result = page._replace(dpi=page.dpi[::-1]) if page.dpi and lies_on_its_side else page
    if degrees % 90 == 0:
        return result._replace(grey=cv.rotate(page.grey, CODES[int(degrees)])) if degrees else page
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    # It is the paper that turns, and its pixels need not be square.
    old_pixel, new_pixel = torch.tensor([page.pixel_size, result.pixel_size], dtype=torch.float64)
    rotation = old_pixel.new_tensor([[cos, -sin], [sin, cos]]) * old_pixel / new_pixel[:, None]
    size = rotation.new_tensor(page.grey.shape[::-1])
    new_size = (rotation.abs() @ size).ceil()
    shift = (new_size - 1) / 2 - rotation @ (size - 1) / 2  # takes centre to centre
    matrix, dsize = torch.column_stack([rotation, shift]), new_size.int().tolist()
    # A 1-bit scan has dots and lines of one pixel, which a blur would erase.
    is_one_bit = page.grey.flatten().bincount().count_nonzero() <= 2
    flags = cv.INTER_NEAREST if is_one_bit else cv.INTER_CUBIC
    return result._replace(
        grey=cv.warpAffine(page.grey, matrix, dsize, None, flags, borderValue=255)
    )


def with_square_pixels(page: Page) -> Image.Image:
    picture = Image.fromarray(page.grey.byte().numpy())
    width, height = (round(n * size) for n, size in zip(picture.size, page.pixel_size, strict=True))
    return picture.resize((width, height))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", type=Path, help="an image file (default: the sample)")
    parser.add_argument(
        "--turn",
        type=float,
        help="any clockwise degrees that set it upright (default: 0, or 90 for the sample)",
    )
    parser.add_argument("--page", type=int, help="which page of the file to clean (default: 1)")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("output/clean_page.png"),
        help="the picture; the page goes beside it, with _full_size in its name "
        "(default: %(default)s)",
    )
    arguments = parser.parse_args()
    if not math.isfinite(arguments.turn or 0):
        parser.error(f"--turn must be finite, but is {arguments.turn}")

    if arguments.scan:
        scan = read_page(arguments.scan, arguments.page)
        turn = arguments.turn or 0
    else:
        scan = Page(torch.tensor(data.page()).rot90())
        turn = 90 if arguments.turn is None else arguments.turn

    # The level comes first, so that the white corners of a turned page do not count. The threshold
    # comes last, since turning black and white would leave jagged letters.
    even = scan._replace(grey=even_out_lighting(scan.grey))
    level = ink_level(even.grey)
    upright = turned(even, turn)
    page = upright._replace(grey=cv.threshold(upright.grey, level, 255, cv.THRESH_BINARY)[1])
    print(f"Otsu's level: {level:.0f}")
    panels = [("scan", with_square_pixels(scan)), ("cleaned", with_square_pixels(page))]
    save_panels(panels, arguments.output)
    full_size = arguments.output.with_stem(arguments.output.stem + "_full_size")
    Image.fromarray(page.grey.numpy()).save(
        full_size, None, **{"dpi": page.dpi} if page.dpi else {}
    )
    print(f"Wrote {full_size}")


if __name__ == "__main__":
    main()
