"""Switches torch's own functions over to our kernels. csrc/drop_in/ says how calls get there."""

from __future__ import annotations

import ctypes
import inspect
import multiprocessing
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast, overload

from torch.compiler import is_dynamo_compiling

from ._native import core
from ._registration.fail_safe import fail_safe, report

_Function = TypeVar("_Function", bound=Callable[..., Any])

_install_kernels = ctypes.PYFUNCTYPE(ctypes.c_char_p)(("torch_ascend_ops_install_drop_in", core))
_is_on = ctypes.PYFUNCTYPE(ctypes.c_bool)(("torch_ascend_ops_drop_in_is_on", core))
_set_enabled = ctypes.PYFUNCTYPE(None, ctypes.c_bool)(("torch_ascend_ops_set_enabled", core))
_set_patched = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.c_bool)(
    ("torch_ascend_ops_set_patched", core)
)


_first_use = threading.Lock()
_installed = False


def _install() -> bool:
    """Hooks into torch, which a program that never uses the drop-in is spared."""
    global _installed
    if not _installed:
        with _first_use:
            if not _installed:
                from ._registration import compiled_drop_in

                if refusal := _install_kernels():
                    report("patch() and enable() leave torch's kernels in place", refusal.decode())
                compiled_drop_in.install()
                _installed = True
    return _installed


# Dynamo then calls it, where it would trace it. `assume_constant_result` would import Dynamo.
_install._dynamo_marked_constant = True  # type: ignore[attr-defined]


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

    def __init__(self) -> None:
        _install()

    def __call__(self, function: _Function) -> _Function:
        if inspect.isgeneratorfunction(function):
            from torch.utils._contextlib import context_decorator

            return cast("_Function", context_decorator(patch, function))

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
    """Runs `F.grid_sample`, `F.threshold`, `nn.Threshold` and their gradients on our kernels.

    Only the kernels change, however a library imported the function. Like `torch.no_grad`, it nests
    and decorates. It holds for the current thread and for the backward passes that this starts.

    Args:
        function: a function or a generator function to decorate.

    Returns:
        The decorated function; without one, a context manager that is also a decorator.

    Example:
        >>> with patch():
        ...     torch.nn.Threshold(2, 0)(torch.tensor([1.0, 3.0]))
        tensor([0., 3.])
    """
    return Patch() if function is None else Patch()(function)


class _ForWorkers:
    """Carries the switch to a process that is started by spawn or forkserver.

    Such a process unpickles its parent's `multiprocessing` settings. A variable in the environment
    would reach other programs too, and would not get past a fork server that is already running.
    """

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled

    def __reduce__(self) -> tuple[Callable[[bool], _ForWorkers], tuple[bool]]:
        return _switch, (self.enabled,)


def _switch(enabled: bool) -> _ForWorkers:
    if enabled:
        _install()
    _set_enabled(enabled)
    return _ForWorkers(enabled)


def _switch_here_and_in_workers(enabled: bool) -> None:
    carrier = _switch(enabled)
    with fail_safe("enable() does not reach workers that are started by spawn or forkserver"):
        multiprocessing.current_process()._config[__name__] = carrier  # type: ignore[attr-defined]


def enable() -> None:
    """Does what `patch` does until `disable`, in every thread and in workers started meanwhile."""
    _switch_here_and_in_workers(True)


def disable() -> None:
    """Undoes `enable`. An open `patch` block still holds."""
    _switch_here_and_in_workers(False)
