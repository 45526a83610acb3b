"""What TorchScript needs beyond `_declaration.scripted_as`."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Any, TypeVar

from .fail_safe import fail_safe

_Function = TypeVar("_Function", bound=Callable[..., Any])


def scripted_with_indices_as(
    if_true: Callable[..., Any], if_false: Callable[..., Any]
) -> Callable[[_Function], _Function]:
    """Has TorchScript pick a twin by the constant that a call gives for `return_indices`."""

    def decorate(function: _Function) -> _Function:
        position = list(signature(if_true).parameters).index("return_indices")
        flag: Any = {"arg_name": "return_indices", "index": position, "default": False}
        with fail_safe("TorchScript cannot compile a function that has return_indices"):
            from torch._jit_internal import boolean_dispatched

            boolean_dispatched[function] = {"if_true": if_true, "if_false": if_false, **flag}
        return function

    return decorate
