"""The form of an op that writes into a given tensor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._declaration import Gradient, MappedDims, mapped_first
from .autograd import in_place_recorder, register_autograd
from .calls import library, with_defaults
from .jit_trace import copy_for_onnx
from .vmap import register_vmap


def register_writing_form(
    writer: Any, op: Any, gradient: Gradient, rule: Callable[..., Any]
) -> Callable[..., None]:
    """Derives the behaviour of `writer` from that of `op`.

    Returns `(compute, *arguments)`, which does what `writer` does with `compute` in place of `op`.
    """
    declared = writer._schema.arguments
    in_place = len(declared) == len(op._schema.arguments)
    # Arguments that a released schema has gained stand after its destination.
    target, name = next((i, arg.name) for i, arg in enumerate(declared) if arg.alias_info)

    def inputs_of(args: Sequence[Any]) -> Sequence[Any]:
        return args if in_place else [*args[:target], *args[target + 1 :]]

    def copied(inputs: Sequence[Any]) -> list[Any]:
        # Autograd may save an input, and the destination may be a view of it.
        return [arg.clone() if isinstance(arg, Tensor) else arg for arg in inputs]

    def compute_and_copy(compute: Callable[..., Tensor], *args: Any) -> None:
        result, destination = compute(*inputs_of(args)), args[target]
        wanted, given = ((x.dtype, list(x.shape), x.device) for x in (result, destination))
        if given != wanted:  # which `copy_` would let pass
            form = "{} {} on {}".format
            raise RuntimeError(
                f"{op._opname}: {name} must be {form(*wanted)}, but is {form(*given)}"
            )
        (copy_for_onnx if torch._C._get_tracing_state() else Tensor.copy_)(destination, result)

    def write(compute: Callable[..., Tensor], *args: Any) -> None:
        compute_and_copy(lambda *inputs: compute(*copied(inputs)), *args)

    def mapped(count: int, dims: MappedDims, *args: Any) -> tuple[None, None]:
        if dims[target] is None:
            raise RuntimeError(f"vmap: {name} must be mapped when the input is")
        if all(dim is None for dim in inputs_of(dims)):
            result, dim = op(*inputs_of(args)), None
        else:
            result, dim = rule(count, inputs_of(dims), *copied(inputs_of(args)))
        args[target].movedim(dims[target], 0).copy_(mapped_first(result, dim, count))
        return None, None

    by_copy = partial(write, op)
    reverse = in_place_recorder(writer, op, gradient, by_copy) if in_place else by_copy
    register_autograd(writer, reverse, by_copy)
    register_vmap(writer, mapped)
    # Compilers then meet no write but torch's `copy_`. Around a custom op that writes to a view,
    # Inductor drops the copy that the gradient needs of the old values.
    library.impl(writer, with_defaults(writer, partial(compute_and_copy, op)), "Functionalize")
    return write
