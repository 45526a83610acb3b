"""The dtypes that the ops take under `torch.autocast`. Ops not named here keep their input's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._native import library, ops


def _castable(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype != torch.float64


def _grid_sample(input: Tensor, grid: Tensor, *options: Any) -> Any:
    # As F.grid_sample: float32 on the CPU, and the wider of the two dtypes elsewhere.
    if input.is_cpu or input.dtype != grid.dtype:
        input, grid = (x.float() if _castable(x) else x for x in (input, grid))
    return ops.grid_sample.default(input, grid, *options)


def _background_replace(background: Tensor, source: Tensor, mask: Tensor) -> Any:
    # Autocast decides which of the two images reach here in half precision; promote, as `+` does.
    if background.dtype != source.dtype and _castable(background) and _castable(source):
        background, source = background.float(), source.float()
    return ops.background_replace.default(background, source, mask)


def _register(name: str, function: Callable[..., Any], key: str) -> None:
    autocast = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))

    def cast_and_call(*args: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(autocast):
            return function(*args)

    library.impl(name, cast_and_call, key)


for _key in ("AutocastCPU", "AutocastCUDA", "AutocastPrivateUse1"):
    _register("grid_sample", _grid_sample, _key)
    _register("background_replace", _background_replace, _key)
