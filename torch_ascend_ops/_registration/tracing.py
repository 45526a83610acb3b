"""What the ops do while torch builds a graph of them: to compile it, or to export it to ONNX."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .calls import library, with_defaults

# The first key that a call on fake tensors reaches, in any grad mode. Only tracing looks up Python
# kernels for it, so eager calls pay nothing.
_FAKE_CALL = torch._C.DispatchKey.PythonTLSSnapshot


def intercept_fake_calls(op: Any, intercept: Callable[..., Any]) -> None:
    """Has tracing call `intercept(carry_on, *arguments)` in place of the op."""
    carry_on = partial(op._op_dk, _FAKE_CALL)
    op.py_impl(_FAKE_CALL)(with_defaults(op, partial(intercept, carry_on)))


def node_being_compiled() -> Any:
    """The node of torch.compile's graph that is being run on fake tensors, or None."""
    dynamo = sys.modules.get("torch._dynamo.utils")
    return dynamo.get_current_node() if dynamo else None


def register_tracing(op: Any, onnx: Callable[..., Any]) -> None:
    """`onnx` takes the op's place under both ONNX exporters."""

    def on_fake_tensors(carry_on: Callable[..., Any], *args: Any) -> Any:
        if _is_exporting_to_onnx():
            return onnx(*args)
        if node := node_being_compiled():
            _fix_floats(node)
        return carry_on(*args)

    def under_jit_trace(*args: Any) -> Any:
        return onnx(*args) if _is_exporting_to_onnx() else _jit_trace(op, *args)

    intercept_fake_calls(op, on_fake_tensors)
    library.impl(op, with_defaults(op, under_jit_trace), "Tracer")
    op._ge_converter = partial(_refuse_torchair, op)


def _is_exporting_to_onnx() -> bool:
    return "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export()


def _fix_floats(node: Any) -> None:
    """Writes the value of each symbolic float argument into the graph, and guards on it.

    torch would do so later, after it has taken the graph as its cache's key. If the same float also
    feeds an op of its own, it then serves the first value's code for every other value.
    """
    from torch.fx.experimental.symbolic_shapes import guard_scalar

    def fixed(argument: Any) -> Any:
        value = argument.meta.get("example_value")
        if not (isinstance(value, torch.SymFloat) and value.node.has_hint()):
            return argument
        # A float that is made of sizes alone stays symbolic all the way.
        of_sizes = all(symbol.is_integer for symbol in value.node.expr.free_symbols)
        return argument if of_sizes else guard_scalar(value)

    # The node may be a larger function that calls the op: then it is fixed as a whole.
    node.args, node.kwargs = torch.fx.map_arg((node.args, node.kwargs), fixed)


@contextmanager
def _untraced() -> Iterator[None]:
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined]


def copy_for_onnx(destination: Tensor, result: Tensor) -> None:
    """`destination.copy_(result)` for the TorchScript ONNX exporter.

    That exporter refuses a plain copy, and silently drops one to a view that was made earlier.
    So the copy is traced as a new value for the tensor, and for its base, at the traced sizes.
    """
    values = [(destination, result)]
    if (base := destination._base) is not None:
        with _untraced():
            shape, count = base.shape, base.numel()
            places = torch.empty_like(base, dtype=torch.int64).copy_(
                torch.arange(count).view(shape)
            )
            offset = destination.storage_offset() - base.storage_offset()
            index = places.as_strided(destination.shape, destination.stride(), offset).flatten()
            written = len(index)
        values.append(
            (base, base.reshape(count).scatter(0, index, result.reshape(written)).view(shape))
        )
    with _untraced():
        destination.detach().copy_(result)
    for tensor, value in values:
        torch._C._set_value_trace(tensor, torch._C._get_value_trace(value))  # type: ignore[attr-defined]


def _jit_trace(op: Any, *args: Any) -> Any:
    """Records the op as torch.jit.trace would, whose own handler a Tracer kernel cannot reach."""
    graph: Any = torch._C._get_tracing_state().graph()

    def traced(value: Any, type: Any) -> Any:
        if isinstance(value, Tensor):
            return torch._C._get_value_trace(value)  # type: ignore[attr-defined]
        if not isinstance(value, (list, tuple)):
            return graph.insertConstant(value)
        listed = graph.create("prim::ListConstruct", [graph.insertConstant(x) for x in value])
        list_type = type.getElementType() if isinstance(type, torch.OptionalType) else type
        return graph.insertNode(listed).output().setType(list_type)

    inputs = [traced(arg, slot.type) for arg, slot in zip(args, op._schema.arguments, strict=True)]
    node = graph.insertNode(graph.create(op.name(), inputs, len(op._schema.returns)))
    with _untraced():
        results = op(*args)
    tensors = [results] if isinstance(results, Tensor) else results or []
    for tensor, output in zip(tensors, node.outputs(), strict=True):
        output.inferTypeFrom(tensor)
        torch._C._set_value_trace(tensor, output)  # type: ignore[attr-defined]
    return results


def _refuse_torchair(op: Any, *args: Any, **kwargs: Any) -> None:
    """Without a converter, torchair would bind an op to CANN's of the same name, such as Rotate."""
    raise NotImplementedError(
        f"torchair's graph mode cannot convert {op.name()}. Call it outside the compiled region, "
        "in a function decorated with torch.compiler.disable."
    )
