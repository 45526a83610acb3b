"""Turns an op's declaration into `torch.library` calls. Only this file uses torch's private API."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from itertools import zip_longest
from typing import Any, cast

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch._jit_internal import boolean_dispatched
from torch.autograd import Function, forward_ad
from torch.utils._pytree import tree_map, tree_map_only

from . import _npu
from ._declaration import Gradient, Gradients, MappedDims, Op, mapped_first
from ._native import ops

DECLARED: dict[str, Op] = {}
# Each overload in plain torch, the writing forms included.
PLAIN_FORMS: dict[Any, Callable[..., Any]] = {}

# Registrations last as long as these objects. C++ calls the second's ops where it has no kernel.
_library = torch.library.Library("torch_ascend_ops", "FRAGMENT")
_fallbacks = torch.library.Library("torch_ascend_ops_fallback", "DEF")
_AUTOCAST_KEYS = ("AutocastCPU", "AutocastCUDA", "AutocastPrivateUse1")
_under_torch_func = torch._C._are_functorch_transforms_active


def declare(declaration: Op) -> None:
    """Gives a schema that C++ has defined its fallback, derivatives, vmap rule and autocast."""
    DECLARED[declaration.name] = declaration
    op = getattr(ops, declaration.name).default
    rule = declaration.vmap or partial(_one_by_one, op)
    gradient = declaration.gradient or _gradient_of(declaration.reference)
    _register_fallback(op, declaration.fallback or declaration.reference)
    _register_autograd(op, _recorder(op, gradient), declaration.reference)
    _register_vmap(op, rule)
    if declaration.autocast:
        _register_autocast(op, declaration.autocast)
    PLAIN_FORMS[op] = _with_defaults(op, declaration.reference)
    if declaration.writing_form:
        _register_writing_form(getattr(ops, declaration.writing_form).default, op, gradient, rule)


def scripted_with_indices_as(if_true: Callable[..., Any], if_false: Callable[..., Any]) -> Any:
    """Has TorchScript pick a twin by the constant that a call gives for `return_indices`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        position = list(signature(if_true).parameters).index("return_indices")
        flag = {"arg_name": "return_indices", "index": position, "default": False}
        boolean_dispatched[function] = {"if_true": if_true, "if_false": if_false, **flag}
        return function

    return decorate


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


def _gradient_of(reference: Callable[..., Any]) -> Gradient:
    """The formula that torch derives from the reference, which runs only once it is needed."""

    def save(ctx: Any, *args: Any) -> None:
        ctx.save_for_backward(*(arg if isinstance(arg, Tensor) else None for arg in args))
        ctx.options = [None if isinstance(arg, Tensor) else arg for arg in args]

    def backward(ctx: Any, *upstream: Tensor | None) -> Gradients:
        pairs = zip(ctx.saved_tensors, ctx.options, strict=True)
        args = [option if tensor is None else tensor for tensor, option in pairs]
        wanted = {i: args[i] for i, needed in enumerate(ctx.needs_input_grad) if needed}

        def float_results(varied: dict[int, Tensor]) -> dict[int, Tensor]:
            results = reference(*(varied.get(i, arg) for i, arg in enumerate(args)))
            listed = [results] if isinstance(results, Tensor) else results
            return {i: x for i, x in enumerate(listed) if x is not None and x.is_floating_point()}

        results, pull_back = torch.func.vjp(float_results, wanted)[:2]
        (gradients,) = pull_back({i: upstream[i] for i in results})
        return tuple(gradients.get(i) for i in range(len(args)))

    return Gradient(save, backward)


def _function(op: Any, forward: Callable[..., Any], gradient: Gradient) -> Any:
    """Applies an autograd function that is named after the op, as `grad_fn` shows it."""

    def backward(ctx: Any, *upstream: Any) -> Any:
        leading = gradient.backward(ctx, *upstream)
        return *leading, *[None] * (len(ctx.needs_input_grad) - len(leading))

    name = op._opname.title().replace("_", "")
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    # Function.apply would hand a call back to torch.func, whose dispatch has already led here.
    return super(Function, type(name, (Function,), methods)).apply  # type: ignore[misc]


def _recorder(op: Any, gradient: Gradient) -> Callable[..., Any]:
    """Runs the op's kernel, and records the call for reverse mode."""

    def forward(ctx: Any, *args: Any) -> Any:
        gradient.save(ctx, *args)
        if not _under_torch_func():
            return _below_autograd(op, *args)
        # A function switches differentiation off, but the transforms further out still need it.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            return _below_autograd(op, *args)

    apply = _function(op, forward, gradient)

    def record(*args: Any) -> Any:
        if not _under_torch_func():
            return apply(*args)
        with enable_single_level_autograd_function():
            return apply(*args)

    return record


def _register_autograd(op: Any, reverse: Callable[..., Any], plain: Callable[..., Any]) -> None:
    def differentiate(*args: Any) -> Any:
        if forward_ad._current_level >= 0 and any(
            isinstance(arg, Tensor) and forward_ad.unpack_dual(arg).tangent is not None
            for arg in args
        ):
            _check_arguments(op, args)  # the plain form checks nothing
            return plain(*args)
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*args):
            return reverse(*args)
        return _below_autograd(op, *args)

    _library.impl(op, _with_defaults(op, differentiate), "Autograd")


def _one_by_one(op: Any, count: int, dims: MappedDims, *args: Any) -> Any:
    def element(arg: Any, dim: Any, index: int) -> Any:
        if not isinstance(dim, int):  # a list has a list of Nones
            return arg
        # An empty batch still needs the shapes of one element's results, so it gets zeros.
        return arg.select(dim, index) if count else arg.sum(dim, dtype=arg.dtype)

    def stacked(*results: Tensor | None) -> Tensor | None:
        return None if results[0] is None else torch.stack(cast("Any", results))[:count]

    results = [
        op(*(element(arg, dim, index) for arg, dim in zip(args, dims, strict=True)))
        for index in range(max(count, 1))
    ]
    batches = tree_map(stacked, *results)
    return batches, tree_map_only(Tensor, lambda _: 0, batches)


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


def _in_place_recorder(
    writer: Any, op: Any, gradient: Gradient, by_copy: Callable[..., None]
) -> Callable[..., None]:
    def forward(ctx: Any, input: Tensor, *options: Any) -> Tensor:
        gradient.save(ctx, input.clone(), *options)
        ctx.mark_dirty(input)
        return input

    record = _function(writer, forward, gradient)

    def run(input: Tensor, *options: Any) -> None:
        if _under_torch_func():
            return by_copy(input, *options)
        # Autograd refuses a leaf only once `forward` has returned, so the write comes afterwards.
        # The first call checks the options, so that bad ones leave the graph as it was.
        _below_autograd(op, input.new_empty(0), *options)
        record(input, *options)
        _below_autograd(writer, input, *options)

    return run


def _register_writing_form(
    writer: Any, op: Any, gradient: Gradient, rule: Callable[..., Any]
) -> None:
    arity = len(op._schema.arguments)
    in_place = len(writer._schema.arguments) == arity
    target = 0 if in_place else arity
    name = writer._schema.arguments[target].name

    def inputs(args: Sequence[Any]) -> list[Any]:
        # Autograd may save an input that is about to be overwritten.
        return [arg.clone() if arg is args[target] else arg for arg in args[:arity]]

    def compute_and_copy(compute: Callable[..., Tensor], *args: Any) -> None:
        _check_arguments(writer, args)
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

    by_copy = partial(compute_and_copy, op)
    reverse = _in_place_recorder(writer, op, gradient, by_copy) if in_place else by_copy
    _register_autograd(writer, reverse, by_copy)
    PLAIN_FORMS[writer] = partial(compute_and_copy, PLAIN_FORMS[op])
    _register_vmap(writer, mapped)
