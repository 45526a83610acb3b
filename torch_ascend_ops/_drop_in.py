"""Switches torch's own functions over to our kernels. csrc/drop_in/ says how calls get there."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast, overload

from torch.compiler import is_dynamo_compiling

from ._native import core

_Function = TypeVar("_Function", bound=Callable[..., Any])

_is_on = ctypes.PYFUNCTYPE(ctypes.c_bool)(("torch_ascend_ops_drop_in_is_on", core))
_set_enabled = ctypes.PYFUNCTYPE(None, ctypes.c_bool)(("torch_ascend_ops_set_enabled", core))
_set_patched = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.c_bool)(
    ("torch_ascend_ops_set_patched", core)
)


def is_enabled() -> bool:
    """Whether `patch` or `enable` holds for this thread."""
    return bool(_is_on())


class _OpenBlocks(threading.local):
    def __init__(self) -> None:
        self.patched_before: list[bool] = []


_open_blocks = _OpenBlocks()


class Patch:
    """What `patch()` returns. Inside compiled code it does nothing: the compiler looks for it.

    The methods must not name the module `torch`. If they did, Dynamo would compile them on their
    own where it has left their caller to Python, and then too they would do nothing.
    """

    def __call__(self, function: _Function) -> _Function:
        @wraps(function)
        def patched(*args: Any, **kwargs: Any) -> Any:
            with Patch():
                return function(*args, **kwargs)

        return cast("_Function", patched)

    def __enter__(self) -> Patch:
        if not is_dynamo_compiling():
            _open_blocks.patched_before.append(_set_patched(True))
        return self

    def __exit__(self, *exception: object) -> None:
        if not is_dynamo_compiling():
            _set_patched(_open_blocks.patched_before.pop())


@overload
def patch() -> Patch: ...
@overload
def patch(function: _Function, /) -> _Function: ...
def patch(function: Any = None, /) -> Any:
    """Runs `F.grid_sample`, `F.affine_grid`, `F.threshold` and `nn.Threshold` on our kernels.

    Only the kernels change, however a library imported the function. Like `torch.no_grad`, it nests
    and decorates. It holds for the current thread and for the backward passes that this starts.

    Example:
        >>> with patch():
        ...     torch.nn.Threshold(2, 0)(torch.tensor([1.0, 3.0]))
        tensor([0., 3.])
    """
    return Patch() if function is None else Patch()(function)


def enable() -> None:
    """Does what `patch` does, for every thread, until `disable`."""
    _set_enabled(True)


def disable() -> None:
    """Undoes `enable`. An open `patch` block still holds."""
    _set_enabled(False)
