"""What the ops do while torch builds a graph of them: to compile it, or to export it to ONNX."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from . import jit_trace
from .calls import library, with_defaults
from .fail_safe import fail_safe


def intercept_fake_calls(op: Any, intercept: Callable[..., Any]) -> None:
    """Has tracing call `intercept(carry_on, *arguments)` in place of the op."""
    # The first key that a call on fake tensors reaches, in any grad mode. Only tracing looks up
    # Python kernels for it, so eager calls pay nothing.
    key = torch._C.DispatchKey.PythonTLSSnapshot
    op.py_impl(key)(with_defaults(op, partial(intercept, partial(op._op_dk, key))))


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
        traced = jit_trace.with_traced_sizes(op, args)
        return onnx(*traced) if _is_exporting_to_onnx() else jit_trace.record(op, traced, args)

    library.impl(op, with_defaults(op, under_jit_trace), "Tracer")
    op._ge_converter = partial(_refuse_torchair, op)
    with fail_safe("compiling and tracing may fix a number, and ONNX export may fail"):
        intercept_fake_calls(op, on_fake_tensors)
        jit_trace.keep_traced_sizes(op)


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


def _refuse_torchair(op: Any, *args: Any, **kwargs: Any) -> None:
    """Without a converter, torchair would bind an op to CANN's of the same name, such as Rotate."""
    raise NotImplementedError(
        f"torchair's GE mode cannot convert {op.name()}. Compile with backend='npugraph_ex', or "
        "call it in a function decorated with torch.compiler.disable."
    )
