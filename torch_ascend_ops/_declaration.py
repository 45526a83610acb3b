"""What an op tells the rest of the package about itself. `_registration.declare` acts on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

FLOATS = (torch.float32, torch.float16, torch.bfloat16)

Gradients = tuple[Tensor | None, ...]
MappedDims = Sequence[int | None]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Gradient:
    """The reverse-mode formula of an op.

    Attributes:
        save: `(ctx, *arguments)`; keeps what `backward` needs, as in `torch.autograd.Function`.
        backward: `(ctx, *upstream)`; returns the gradients of the op's leading arguments.
    """

    save: Callable[..., None]
    backward: Callable[..., Gradients]


@dataclass(frozen=True)
class Sample:
    """A typical call of a public function, for the self-test and the integration tests.

    Attributes:
        label: names the call in reports.
        function: takes the tensors alone, and returns one.
        inputs: `(size, dtype)`; makes the tensors on the CPU from torch's global generator. Sizes
            start at 3. Values lie between 0 and 1 for floats, and a gradient exists at them.
        dtypes: those that have kernels.
        large: the size at which the self-test reaches several tiles.
        exact: whether every device must give the reference's values, without rounding errors.
        timed: the size at which `bench` times the call, or 0 if it only checks it.
        peer: the same call in torch's own ops; without one, `bench` times the reference.
    """

    label: str
    function: Callable[..., Tensor]
    inputs: Callable[[int, torch.dtype], Sequence[Tensor]]
    dtypes: Sequence[torch.dtype] = FLOATS
    large: int = 45
    exact: bool = False
    timed: int = 0
    peer: Callable[..., Tensor] | None = None

    @property
    def usual_dtype(self) -> torch.dtype:
        """For uses that take one dtype alone."""
        return torch.float32 if torch.float32 in self.dtypes else self.dtypes[0]

    def timed_at(self, size: int, peer: Callable[..., Tensor] | None = None) -> Sample:
        return replace(self, timed=size, peer=peer)


@dataclass(frozen=True)
class Op:
    """The behaviour of one schema of `torch.ops.torch_ascend_ops`.

    Every callable here takes all of the schema's arguments, by position.

    Attributes:
        name: the schema's.
        reference: the op in plain torch. It runs where there is no kernel, and forward mode
            differentiates it.
        gradient: without one, the backward pass differentiates `reference`. That suits a backward
            op, which is differentiated only for second derivatives.
        vmap: `(count, mapped_dims, *arguments)`; returns the result and its mapped dim. Without
            one, the op runs once for each element of the batch.
        autocast: returns the arguments, cast as `torch.autocast` should.
        onnx: the op in torch functions that ONNX has, or the reason why there is no such form.
        writing_form: a schema that writes this op's result into its first argument, or into one
            more. All its behaviour follows from this op's.
        samples: between them, all ops' samples must reach every schema.
    """

    name: str
    reference: Callable[..., Any]
    gradient: Gradient | None = None
    vmap: Callable[..., Any] | None = None
    autocast: Callable[..., Sequence[Any]] | None = None
    onnx: Callable[..., Any] | str = "ONNX has no such operator"
    writing_form: str | None = None
    samples: Sequence[Sample] = ()


def scripted_as(twin: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Has `torch.jit.script` compile `twin` in place of a function that it cannot read."""

    def decorate(function: _Function) -> _Function:
        function.__prepare_scriptable__ = lambda: twin  # type: ignore[attr-defined]
        return function

    return decorate


def random_image(dtype: torch.dtype, *shape: int) -> Tensor:
    """Noise for a sample: up to 1 in floats, and up to 127 in integers."""
    return (torch.rand(shape) * (1 if dtype.is_floating_point else 127)).to(dtype)


def mapped_first(tensor: Tensor, dim: int | None, count: int) -> Tensor:
    """For a vmap rule: a view with the batch as dim 0, whether or not the tensor is mapped."""
    return tensor.expand(count, *tensor.shape) if dim is None else tensor.movedim(dim, 0)


def autocast_to_float32(tensor: Tensor) -> Tensor:
    """Autocast leaves integers and float64 alone."""
    castable = tensor.is_floating_point() and tensor.dtype != torch.float64
    return tensor.float() if castable else tensor
