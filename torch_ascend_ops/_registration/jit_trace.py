"""What the ops do under `torch.jit.trace`, on which the older ONNX exporter is built too."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import update_wrapper
from typing import Any

import torch
from torch import Tensor


class _TracedSizes(threading.local):
    def __init__(self) -> None:
        self.by_name: dict[str, Any] = {}


_traced_sizes = _TracedSizes()


class _SizeKeeper:
    """Stands for the function with which an op enters C++."""

    def __init__(self, call: Callable[..., Any], names: list[str], sizes: list[str]) -> None:
        update_wrapper(self, call)
        self.call, self.names, self.sizes = call, names, sizes
        self.is_tracing = torch._C._is_tracing

    def __hash__(self) -> int:
        return hash(self.call)  # which is the op's hash too, and must not change

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.is_tracing():
            return self.call(*args, **kwargs)
        given, outer = dict(zip(self.names, args, strict=False)) | kwargs, _traced_sizes.by_name
        # Autocast calls the op a second time, with the plain numbers.
        _traced_sizes.by_name = {name: given.get(name) for name in self.sizes} | outer
        try:
            return self.call(*args, **kwargs)
        finally:
            _traced_sizes.by_name = outer


def keep_traced_sizes(op: Any) -> None:
    """Lets a size that comes from a tensor's shape follow that tensor in a traced model.

    The tracer gives such sizes as tensors. On the way to a custom op torch turns them into plain
    numbers, so they are put aside before that, for `with_traced_sizes`.
    """
    names = [argument.name for argument in op._schema.arguments]
    if sizes := re.findall(r"SymInt\S* (\w+)", str(op._schema)):
        for callee in (op, op.overloadpacket):
            keeper = _SizeKeeper(callee._op, names, sizes)
            torch.jit._builtins._register_builtin(keeper, op.name())  # for TorchScript
            callee._op = keeper


def with_traced_sizes(op: Any, args: Sequence[Any]) -> list[Any]:
    """The arguments of the running call, with its sizes as the caller gave them."""
    sizes, _traced_sizes.by_name = _traced_sizes.by_name, {}

    def restored(given: Any, plain: Any) -> Any:
        if isinstance(plain, list) and isinstance(given, (list, tuple)):
            return [restored(*pair) for pair in zip(given, plain, strict=True)]
        return given if isinstance(given, Tensor) and isinstance(plain, int) else plain

    pairs = zip(op._schema.arguments, args, strict=True)
    return [restored(sizes.get(declared.name), arg) for declared, arg in pairs]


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


def record(op: Any, traced_args: Sequence[Any], args: Sequence[Any]) -> Any:
    """Records the op as torch.jit.trace would, whose own handler a Tracer kernel cannot reach."""
    graph: Any = torch._C._get_tracing_state().graph()

    def node_of(value: Any, type: Any) -> Any:
        if isinstance(type, torch.OptionalType):
            type = type.getElementType()
        if isinstance(value, (list, tuple)):
            parts = [node_of(part, type.getElementType()) for part in value]
            return (
                graph.insertNode(graph.create("prim::ListConstruct", parts)).output().setType(type)
            )
        if not isinstance(value, Tensor):
            return graph.insertConstant(value)
        tensor = torch._C._get_value_trace(value)  # type: ignore[attr-defined]
        if type.kind() != "IntType":
            return tensor
        return graph.insertNode(graph.create("aten::Int", [tensor])).output().setType(type)

    declared = op._schema.arguments
    inputs = [node_of(arg, x.type) for arg, x in zip(traced_args, declared, strict=True)]
    node = graph.insertNode(graph.create(op.name(), inputs, len(op._schema.returns)))
    with _untraced():
        results = op(*args)
    tensors = [results] if isinstance(results, Tensor) else results or []
    for tensor, output in zip(tensors, node.outputs(), strict=True):
        output.inferTypeFrom(tensor)
        torch._C._set_value_trace(tensor, output)  # type: ignore[attr-defined]
    return results
