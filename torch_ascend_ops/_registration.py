"""Turns an op's declaration into `torch.library` calls. Only this file uses torch's private API."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad
from torch.utils._pytree import tree_map_only

from . import _npu
from ._declaration import Gradient, MappedDims, Op, mapped_first
from ._native import ops

DECLARED: dict[str, Op] = {}
# Each overload in plain torch, the writing forms included.
PLAIN_FORMS: dict[Any, Callable[..., Any]] = {}

# Registrations last as long as these objects. C++ calls the second's ops where it has no kernel.
_library = torch.library.Library("torch_ascend_ops", "FRAGMENT")
_fallbacks = torch.library.Library("torch_ascend_ops_fallback", "DEF")
_AUTOCAST_KEYS = ("AutocastCPU", "AutocastCUDA", "AutocastPrivateUse1")


def declare(declaration: Op) -> None:
    """Gives a schema that C++ has defined its fallback, derivatives, vmap rule and autocast."""
    DECLARED[declaration.name] = declaration
    op = getattr(ops, declaration.name).default
    rule = declaration.vmap or partial(_one_by_one, op)
    gradient = declaration.gradient
    reverse = _recorder(op, gradient) if gradient else None
    _register_fallback(op, declaration.fallback or declaration.reference)
    _register_autograd(op, reverse, declaration.reference)
    _register_vmap(op, rule)
    if declaration.autocast:
        _register_autocast(op, declaration.autocast)
    PLAIN_FORMS[op] = _with_defaults(op, declaration.reference)
    if declaration.writing_form:
        _register_writing_form(getattr(ops, declaration.writing_form).default, op, gradient, rule)


def _with_defaults(op: Any, function: Callable[..., Any], skip: int = 0) -> Callable[..., Any]:
    """Restores the default arguments that the dispatcher leaves out of a call into Python.

    The first `skip` arguments of `function` are not the op's.
    """
    defaults = [argument.default_value for argument in op._schema.arguments]
    return lambda *args: function(*args, *defaults[len(args) - skip :])


def _check_arguments(op: Any, args: Sequence[Any], mapped_dims: MappedDims = ()) -> Any:
    """Runs the op's checks and no kernel, leaving out each tensor's entry in `mapped_dims`."""

    def on_meta(arg: Any, mapped_dim: int | None) -> Any:
        if not isinstance(arg, Tensor):
            return arg
        shape = [size for dim, size in enumerate(arg.shape) if dim != mapped_dim]
        return torch.empty(shape, dtype=arg.dtype, device="meta")

    return op(*(on_meta(arg, dim) for arg, dim in zip_longest(args, mapped_dims)))


def _below_autograd(op: Any, *args: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*args)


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
    results = reference(*tree_map_only(Tensor, Tensor.cpu, args))
    return tree_map_only(Tensor, lambda result: result.to(device), results)


def _register_fallback(op: Any, reference: Callable[..., Any]) -> None:
    name = _fallbacks.define(str(op._schema).partition("::")[2])
    fallback = _with_defaults(op, partial(_run_reference, name, reference))
    _fallbacks.impl(name, fallback, "CompositeExplicitAutograd")


def _function(op: Any, forward: Callable[..., Any], gradient: Gradient) -> Any:
    """An autograd function that is named after the op, as `grad_fn` and error messages show it."""

    def backward(ctx: Any, *upstream: Any) -> Any:
        leading = gradient.backward(ctx, *upstream)
        return *leading, *[None] * (len(ctx.needs_input_grad) - len(leading))

    name = op._opname.title().replace("_", "")
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type(name, (Function,), methods)


def _recorder(op: Any, gradient: Gradient) -> Any:
    """Runs the op's kernel, and records the call for reverse mode."""

    def forward(ctx: Any, *args: Any) -> Any:
        gradient.save(ctx, *args)
        return _below_autograd(op, *args)

    return _function(op, forward, gradient).apply


def _register_autograd(
    op: Any, reverse: Callable[..., Any] | None, plain: Callable[..., Any]
) -> None:
    def differentiate(*args: Any) -> Any:
        tensors = [arg for arg in args if isinstance(arg, Tensor)]
        recorded = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
        if not any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
            if not recorded:
                return _below_autograd(op, *args)
            if reverse and not torch._C._are_functorch_transforms_active():
                return reverse(*args)
        _check_arguments(op, args)  # the plain form checks nothing
        result = plain(*args)
        return result if op._schema.returns else None

    _library.impl(op, _with_defaults(op, differentiate), "Autograd")


def _one_by_one(op: Any, count: int, dims: MappedDims, *args: Any) -> Any:
    def sample(index: int) -> list[Any]:
        mapped = {i: dim for i, dim in enumerate(dims) if isinstance(dim, int)}
        return [a.select(mapped[i], index) if i in mapped else a for i, a in enumerate(args)]

    results = [op(*sample(index)) for index in range(count)]
    if isinstance(results[0], Tensor):
        return torch.stack(results), 0
    return tuple(map(torch.stack, zip(*results, strict=True))), (0,) * len(results[0])


def _register_vmap(op: Any, rule: Callable[..., Any]) -> None:
    def checked(info: Any, dims: MappedDims, *args: Any) -> Any:
        _check_arguments(op, args, dims)  # on the shapes that the caller sees, which a rule hides
        return rule(info.batch_size, [*dims, *[None] * (len(args) - len(dims))], *args)

    torch.library.register_vmap(op, _with_defaults(op, checked, skip=2), lib=_library)


def _register_autocast(op: Any, cast: Callable[..., Sequence[Any]]) -> None:
    def cast_and_call(autocast: Any, *args: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(autocast):
            return op(*cast(*args))

    for key in _AUTOCAST_KEYS:
        autocast = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
        _library.impl(op, _with_defaults(op, partial(cast_and_call, autocast)), key)


def _in_place_recorder(writer: Any, op: Any, gradient: Gradient) -> Callable[..., None]:
    def forward(ctx: Any, input: Tensor, *options: Any) -> Tensor:
        gradient.save(ctx, input.clone(), *options)
        ctx.mark_dirty(input)
        return input

    record = _function(writer, forward, gradient).apply

    def run(input: Tensor, *options: Any) -> None:
        # Autograd refuses a leaf only once `forward` has returned, so the write comes afterwards.
        # The first call checks the options, so that bad ones leave the graph as it was.
        _below_autograd(op, input.new_empty(0), *options)
        record(input, *options)
        _below_autograd(writer, input, *options)

    return run


def _register_writing_form(
    writer: Any, op: Any, gradient: Gradient | None, rule: Callable[..., Any]
) -> None:
    arity = len(op._schema.arguments)
    in_place = len(writer._schema.arguments) == arity
    target = 0 if in_place else arity
    name = writer._schema.arguments[target].name

    def inputs(args: Sequence[Any]) -> list[Any]:
        # Autograd may save an input that is about to be overwritten.
        return [arg.clone() if arg is args[target] else arg for arg in args[:arity]]

    def compute_and_copy(compute: Callable[..., Tensor], *args: Any) -> None:
        result, destination = compute(*inputs(args)), args[target]
        if destination.device != result.device:  # the one check that meta tensors cannot make
            raise RuntimeError(
                f"{op._opname}: {name} must be on the device of the input ({result.device}), but "
                f"is on {destination.device}"
            )
        destination.copy_(result)

    def mapped(count: int, dims: MappedDims, *args: Any) -> tuple[None, None]:
        if dims[target] is None:
            raise RuntimeError(f"vmap: {name} must be mapped when the input is")
        if all(dim is None for dim in dims[:arity]):
            result, dim = op(*args[:arity]), None
        else:
            result, dim = rule(count, dims[:arity], *inputs(args))
        args[target].movedim(dims[target], 0).copy_(mapped_first(result, dim, count))
        return None, None

    reverse = _in_place_recorder(writer, op, gradient) if in_place and gradient else None
    _register_autograd(writer, reverse, partial(compute_and_copy, op))
    PLAIN_FORMS[writer] = partial(compute_and_copy, PLAIN_FORMS[op])
    _register_vmap(writer, mapped)
