"""Turns an op's declaration into `torch.library` calls. Only here is torch's private API used."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .. import _npu
from .._declaration import Op
from .._native import ops
from .autograd import gradient_of, recorder, register_autograd
from .calls import library, with_defaults
from .fail_safe import fail_safe
from .tracing import register_tracing
from .vmap import one_by_one, register_vmap
from .writing_form import register_writing_form

DECLARED: dict[str, Op] = {}
# Each overload in plain torch, the writing forms included.
PLAIN_FORMS: dict[Any, Callable[..., Any]] = {}

# C++ calls these ops where it has no kernel.
_fallbacks = torch.library.Library("torch_ascend_ops_fallback", "DEF")
_AUTOCAST_KEYS = ("AutocastCPU", "AutocastCUDA", "AutocastPrivateUse1")


def declare(declaration: Op) -> None:
    """Gives a schema that C++ has defined its fallback, derivatives, vmap rule and autocast."""
    DECLARED[declaration.name] = declaration
    op = getattr(ops, declaration.name).default
    rule = declaration.vmap or partial(one_by_one, op)
    gradient = declaration.gradient or gradient_of(declaration.reference)
    _register_fallback(op, declaration.reference)
    register_autograd(op, recorder(op, gradient), declaration.reference)
    register_vmap(op, rule)
    if declaration.autocast:
        with fail_safe("autocast does not reach our ops"):
            _register_autocast(op, declaration.autocast)
    PLAIN_FORMS[op] = with_defaults(op, declaration.reference)
    onnx = (
        partial(_no_onnx_form, declaration)
        if isinstance(declaration.onnx, str)
        else declaration.onnx
    )
    register_tracing(op, onnx)
    if declaration.writing_form:
        writer = getattr(ops, declaration.writing_form).default
        write = register_writing_form(writer, op, gradient, rule)
        PLAIN_FORMS[writer] = with_defaults(writer, partial(write, PLAIN_FORMS[op]))
        register_tracing(writer, partial(write, onnx))


def _no_onnx_form(declaration: Op, *args: Any) -> None:
    raise NotImplementedError(f"{declaration.name} cannot be exported to ONNX: {declaration.onnx}")


def _run_reference(name: str, reference: Callable[..., Any], *args: Any) -> Any:
    tensors = [arg for arg in args if isinstance(arg, Tensor)]
    device = tensors[0].device
    if device.type != "npu":
        return reference(*args)
    if reason := _npu.unavailable_reason():
        raise RuntimeError(f"torch_ascend_ops cannot run {name} on {device}: {reason}")
    if all(tensor.element_size() < 8 for tensor in tensors):
        return reference(*args)
    # The chip has no 64-bit arithmetic, and torch_npu would quietly compute in float32.
    _warn_of_the_host()
    results = reference(*tree_map_only(Tensor, Tensor.cpu, args))
    return tree_map_only(Tensor, lambda result: result.to(device), results)


@cache
def _warn_of_the_host() -> None:
    warnings.warn(
        "torch_ascend_ops computes a call on NPU tensors on the host, which is slow, because the "
        "NPU has no 64-bit arithmetic. Convert float64 tensors with .float(), and int64 ones with "
        ".int(); give MONAI's transforms dtype=torch.float32. This is said only once.",
        stacklevel=2,
    )


def _register_fallback(op: Any, reference: Callable[..., Any]) -> None:
    name = _fallbacks.define(str(op._schema).partition("::")[2])
    fallback = with_defaults(op, partial(_run_reference, name, reference))
    _fallbacks.impl(name, fallback, "CompositeExplicitAutograd")


def _register_autocast(op: Any, cast: Callable[..., Sequence[Any]]) -> None:
    def cast_and_call(autocast: Any, *args: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(autocast):
            return op(*cast(*args))

    for key in _AUTOCAST_KEYS:
        autocast = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
        library.impl(op, with_defaults(op, partial(cast_and_call, autocast)), key)
