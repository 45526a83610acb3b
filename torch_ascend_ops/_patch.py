"""Routes torch's own functions to these ops for the length of a `with` block."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ContextDecorator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .ops.grid_sample import grid_sample
from .ops.rotate import rot90
from .ops.threshold import threshold


def _threshold_in_place(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return threshold(input, *args, **kwargs | {"inplace": True})


_REPLACEMENTS: dict[Callable[..., Any], Callable[..., Any]] = {
    F.grid_sample: grid_sample,
    F.threshold: threshold,
    # What F.threshold calls, and so what torch.compile shows in its place.
    torch.threshold: threshold,
    torch.threshold_: _threshold_in_place,
    torch.rot90: rot90,
    Tensor.rot90: rot90,
}


def _has_kernel(tensor: Tensor) -> bool:
    """False where torch's function is the better choice, or the only one that knows the tensor."""
    return (
        tensor.device.type in ("cpu", "npu")
        and tensor.layout == torch.strided
        and not (tensor.is_quantized or tensor.is_nested)
        # A subclass with a dispatch of its own, such as DTensor, has rules for torch's ops only.
        and type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__
    )


class patch(TorchFunctionMode, ContextDecorator):
    """Runs `F.grid_sample`, `F.threshold`, `nn.Threshold` and `torch.rot90` on these ops.

    Calls are caught as torch dispatches them, so it does not matter how or when a library imported
    the function. Like `torch.no_grad`, it nests, decorates and holds for the current thread.
    Tensors that are not on the CPU or an NPU are left to torch.

    Example:
        >>> with patch():
        ...     torch.nn.Threshold(2, 0)(torch.tensor([1.0, 3.0]))
        tensor([0., 3.])
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in _REPLACEMENTS and "out" not in kwargs:
            tensors = [arg for arg in (*args, *kwargs.values()) if isinstance(arg, Tensor)]
            if all(_has_kernel(tensor) for tensor in tensors):
                return _REPLACEMENTS[func](*args, **kwargs)
        return func(*args, **kwargs)
