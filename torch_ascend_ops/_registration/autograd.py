"""Derivatives: an op's formula in reverse mode, and its reference in forward mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from .._declaration import Gradient, Gradients
from .calls import below_autograd, check_arguments, library, with_defaults


def _under_torch_func() -> bool:
    return torch._C._are_functorch_transforms_active()


def gradient_of(reference: Callable[..., Any]) -> Gradient:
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


def recorder(op: Any, gradient: Gradient) -> Callable[..., Any]:
    """Runs the op's kernel, and records the call for reverse mode."""

    def forward(ctx: Any, *args: Any) -> Any:
        gradient.save(ctx, *args)
        if not _under_torch_func():
            return op(*args)
        # A function switches differentiation off, but the transforms further out still need it.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            return below_autograd(op, *args)

    apply = _function(op, forward, gradient)

    def record(*args: Any) -> Any:
        if not _under_torch_func():
            return apply(*args)
        from torch._functorch.utils import enable_single_level_autograd_function

        with enable_single_level_autograd_function():
            return apply(*args)

    return record


def in_place_recorder(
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
        below_autograd(op, input.new_empty(0), *options)
        record(input, *options)
        below_autograd(writer, input, *options)

    return run


def register_autograd(op: Any, reverse: Callable[..., Any], plain: Callable[..., Any]) -> None:
    def differentiate(*args: Any) -> Any:
        if forward_ad._current_level >= 0 and any(
            isinstance(arg, Tensor) and forward_ad.unpack_dual(arg).tangent is not None
            for arg in args
        ):
            check_arguments(op, args)  # the plain form checks nothing
            return plain(*args)
        if torch.is_grad_enabled():
            for arg in args:  # a generator would cost a tiny step several per cent
                if isinstance(arg, Tensor) and arg.requires_grad:
                    return reverse(*args)
        return below_autograd(op, *args)

    library.impl(op, with_defaults(op, differentiate), "Autograd")
