"""cv's thresholds and rotate on the NumPy arrays of a data loader, and on `frame[..., ::-1]`."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import cv2
import torch

from benchmarks import inputs
from benchmarks.cpu_cases import Calls, Case, Settings
from torch_ascend_ops import background_replace, cv

SIZES = {"224": (224, 224), "640": (640, 640), "1080p": (1080, 1920)}
CHANNELS = {"RGB": (3,), "gray": ()}
LEVELS = {"Otsu": cv.THRESH_OTSU, "triangle": cv.THRESH_TRIANGLE}
A4_AT_300_DPI = (3508, 2480)


def _against_opencv(function: str, shape: tuple[int, ...], *options: float) -> Calls:
    image = inputs.frames(shape)
    array, ours, theirs = image.numpy(), getattr(cv, function), getattr(cv2, function)
    if function == "threshold":
        return Calls(lambda: ours(array, *options)[1], lambda: theirs(array, *options)[1], (image,))
    return Calls(lambda: ours(array, *options), lambda: theirs(array, *options), (image,))


def _with_mask(shape: tuple[int, ...], as_arrays: bool) -> Calls:
    """The mask is mostly solid, which suits OpenCV's branches best."""
    mask = inputs.matte(1, shape[0], shape[1], torch.uint8)[0]
    tensors = inputs.frames(shape), inputs.frames(shape, seed=1), mask
    arrays = [tensor.numpy() for tensor in tensors]
    images: Any = arrays if as_arrays else tensors

    def call(module: Any, given: Any) -> Any:
        return module.thresholdWithMask(*given, 127, 255, cv.THRESH_BINARY)[1]

    return Calls(partial(call, cv, images), partial(call, cv2, arrays), tensors)


def _reversed(call: Callable[..., Any], height: int, dtype: torch.dtype) -> Calls:
    shape = height, 1920, 3
    frame, mask = inputs.frames(shape, dtype), inputs.matte(1, *shape[:2], torch.float32)[0]
    array, others = frame.numpy(), (inputs.frames(shape, dtype, seed=1).numpy(), mask.numpy())
    return Calls(partial(call, array[..., ::-1], *others), partial(call, array, *others), (frame,))


def cases(settings: Settings) -> Iterator[Case]:
    for threads, (size, plane), (colour, channels) in product(
        (1, 2), SIZES.items(), CHANNELS.items()
    ):
        shape = (plane[0] * settings.scale, plane[1], *channels)
        what = f"{size} {colour} array, {threads} thread{'s' * (threads > 1)}"
        case, small = partial(Case, threads=threads), size == "224"
        prepare = partial(_against_opencv, "threshold", shape, 127, 255, cv.THRESH_BINARY)
        yield case(f"cv.threshold, {what}", "cv2.threshold", prepare, 0.5 if small else 0.85)
        for method, flag in LEVELS.items() if colour == "gray" else ():
            prepare = partial(_against_opencv, "threshold", shape, 0, 255, flag)
            name = f"cv.threshold, {method}, {what}"
            yield case(name, "cv2.threshold", prepare, 0.5 if small else 0.85)
        for window in (3, 5, 7) if colour == "gray" else ():
            prepare = partial(_against_opencv, "adaptiveThreshold", shape, 255, 0, 0, window, 5)
            name = f"cv.adaptiveThreshold, mean of {window}, {what}"
            yield case(name, "cv2.adaptiveThreshold", prepare, 1)
        for code, angle in enumerate((90, 180, 270)):
            prepare = partial(_against_opencv, "rotate", shape, code)
            yield case(f"cv.rotate {angle}, {what}", "cv2.rotate", prepare, 0.7 if small else 1.2)
        for as_arrays in (True, False) if size == "1080p" else (True,):
            name = f"cv.thresholdWithMask, {what if as_arrays else what.replace('array', 'tensor')}"
            yield case(name, "cv2.thresholdWithMask", partial(_with_mask, shape, as_arrays), 3)

    page = A4_AT_300_DPI[0] * settings.scale, A4_AT_300_DPI[1]
    methods = {"mean": cv.ADAPTIVE_THRESH_MEAN_C, "Gaussian": cv.ADAPTIVE_THRESH_GAUSSIAN_C}
    for method, window in [("mean", 31), ("mean", 11), ("mean", 201), ("Gaussian", 31)]:
        options = 255, methods[method], cv.THRESH_BINARY, window, 5
        yield Case(
            f"cv.adaptiveThreshold, {method} of {window}, A4 page",
            "cv2.adaptiveThreshold",
            partial(_against_opencv, "adaptiveThreshold", page, *options),
            target=3,
            headline=(method, window) == ("mean", 31),
        )

    calls: dict[str, Callable[[Any, Any, Any], Any]] = {
        "background_replace": lambda frame, other, mask: background_replace(other, frame, mask),
        "background_replace over itself": lambda frame, _, mask: background_replace(
            frame, frame, mask
        ),
        "cv.threshold": lambda frame, _, __: cv.threshold(frame, 127, 255, cv.THRESH_BINARY)[1],
        "cv.rotate 90": lambda frame, _, __: cv.rotate(frame, cv.ROTATE_90_CLOCKWISE),
        "cv.rotate 180": lambda frame, _, __: cv.rotate(frame, cv.ROTATE_180),
    }
    for (name, call), dtype in product(calls.items(), ("uint8", "float32")):
        prepare = partial(_reversed, call, 1080 * settings.scale, getattr(torch, dtype))
        target = 0.25 if (name, dtype) == ("cv.threshold", "float32") else 0.5  # It copies first.
        yield Case(f"{name}, 1080p {dtype} frame[..., ::-1]", "ours on the frame", prepare, target)
