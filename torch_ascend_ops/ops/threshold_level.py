from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._declaration import (
    Op,
    Sample,
)
from .._native import ops
from .._registration import declare
from .threshold import square_image


def _on_the_host(src: Tensor, method: str) -> Any:
    return ops.threshold_level(src.cpu(), method).to(src.device)


_OTSU = Sample(
    "threshold_level",
    lambda src: ops.threshold_level(src, "otsu"),
    square_image,
    [torch.uint8],
    exact=True,
)

declare(Op("threshold_level", reference=_on_the_host, samples=[_OTSU]))
