"""threshold against cv2.threshold and F.threshold."""

from collections.abc import Iterator
from functools import partial

import cv2
import torch
import torch.nn.functional as F

import torch_ascend_ops
from benchmarks import inputs
from benchmarks.cpu_cases import TINY, Calls, Case, Kind, Settings
from benchmarks.cpu_cases.training import TINY_STEP, Function, steps
from torch_ascend_ops import cv


def _against_opencv(image: torch.Tensor, kind: int) -> Calls:
    array = image.numpy()
    return Calls(
        lambda: cv.threshold(array, 127, 255, kind)[1],
        lambda: cv2.threshold(array, 127, 255, kind)[1],
        (image,),
    )


def _against_torch(x: torch.Tensor) -> Calls:
    return Calls(
        lambda: torch_ascend_ops.threshold(x, 0.5, 0.0), lambda: F.threshold(x, 0.5, 0.0), (x,)
    )


def _levels_of(pages: torch.Tensor) -> Calls:
    flags = cv2.THRESH_OTSU | cv2.THRESH_DRYRUN
    return Calls(
        lambda: torch_ascend_ops.threshold_level(pages, dims=(1, 2)),
        lambda: [cv2.threshold(page, 0, 255, flags)[0] for page in pages.numpy()],
        (pages,),
    )


def _in_place_on_some_channels(x: torch.Tensor, channels: int) -> Calls:
    part = x.contiguous(memory_format=torch.channels_last)[:, :channels]
    return Calls(
        lambda: torch_ascend_ops.threshold(part, 0.5, 0.0, inplace=True),
        lambda: F.threshold(part, 0.5, 0.0, inplace=True),
        (part,),
    )


def _step(
    shape: tuple[int, ...], dtype: torch.dtype = torch.float32, inplace: bool = False
) -> Calls:
    def call(function: Function, x: torch.Tensor) -> torch.Tensor:
        return function(x.clone() if inplace else x, 0.5, 0.0, inplace)

    ours, peer = partial(call, torch_ascend_ops.threshold), partial(call, F.threshold)
    return steps(ours, peer, inputs.frames(shape, dtype))


def cases(settings: Settings) -> Iterator[Case]:
    def noise(*shape: int, dtype: torch.dtype = torch.uint8) -> torch.Tensor:
        return inputs.frames((shape[0] * settings.scale, *shape[1:]), dtype)

    def photo() -> torch.Tensor:
        return inputs.gray_photo(1080 * settings.scale, 1920)

    opencv = partial(Case, peer="cv2.threshold")
    pytorch = partial(Case, peer="F.threshold")
    yield opencv(
        "threshold, 1080p RGB uint8",
        prepare=lambda: _against_opencv(noise(1080, 1920, 3), cv.THRESH_BINARY),
        headline=True,
    )
    yield Case(
        "threshold_level, 64 pages of 1080p",
        "cv2.threshold in a loop",
        lambda: _levels_of(torch.stack([photo().roll(page, 0) for page in range(64)])),
        target=1.5,
        headline=True,
    )
    for channels in (3, 32):
        yield pytorch(
            f"threshold in place, {channels} of 64 channels_last",
            prepare=partial(
                lambda n: _in_place_on_some_channels(noise(8, 64, 56, 56, dtype=torch.float32), n),
                channels,
            ),
        )
    yield pytorch(
        "threshold, 4K float32",
        prepare=lambda: _against_torch(noise(2160, 3840, dtype=torch.float32)),
        headline=True,
    )
    yield opencv(
        "threshold Otsu, 1080p",
        prepare=lambda: _against_opencv(photo(), cv.THRESH_OTSU),
        target=1.2,
        headline=True,
    )
    yield opencv(
        "threshold Otsu, 1080p noise",
        prepare=lambda: _against_opencv(noise(1080, 1920), cv.THRESH_OTSU),
    )
    yield opencv(
        "threshold Otsu, 1080p uint16",
        prepare=lambda: _against_opencv((photo().int() * 257).to(torch.uint16), cv.THRESH_OTSU),
    )
    yield opencv(
        "threshold TRUNC, 1083x1917 RGB uint8",
        prepare=lambda: _against_opencv(noise(1083, 1917, 3), cv.THRESH_TRUNC),
    )
    yield opencv(
        "threshold, 1080p gray uint8",
        prepare=lambda: _against_opencv(noise(1080, 1920), cv.THRESH_BINARY),
    )
    yield opencv(
        "threshold, 1080p RGBA uint8",
        prepare=lambda: _against_opencv(noise(1080, 1920, 4), cv.THRESH_BINARY),
    )
    yield opencv(
        "threshold, crop of 1080p RGB uint8",
        prepare=lambda: _against_opencv(noise(1080, 1920, 3)[:, 100:-100], cv.THRESH_BINARY),
    )
    yield pytorch(
        "threshold, 4K half",
        prepare=lambda: _against_torch(noise(2160, 3840, dtype=torch.half)),
    )
    yield pytorch(
        "threshold, 4K bfloat16",
        prepare=lambda: _against_torch(noise(2160, 3840, dtype=torch.bfloat16)),
    )
    yield pytorch(
        "threshold, (8,64,56,56) channels_last",
        prepare=lambda: _against_torch(noise(8, 56, 56, 64, dtype=torch.float32).movedim(3, 1)),
    )
    yield pytorch(
        "threshold, tiny",
        prepare=lambda: _against_torch(noise(4, 4, dtype=torch.float32)),
        target=TINY,
    )
    step = partial(Case, peer="F.threshold", kind=Kind.STEP)
    frames = partial(_step, (2 * settings.scale, 3, 1080, 1920))
    yield step("threshold step, 1080p RGB", prepare=frames)
    yield step("threshold step, bfloat16", prepare=partial(frames, torch.bfloat16))
    yield step("threshold step, in place", prepare=partial(frames, inplace=True))
    yield step("threshold step, tiny", prepare=partial(_step, (4, 4)), target=TINY_STEP)
