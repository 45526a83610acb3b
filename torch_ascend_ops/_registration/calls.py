"""What every layer needs to pass a call on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor

from .._declaration import MappedDims

# Registrations last as long as this object.
library = torch.library.Library("torch_ascend_ops", "FRAGMENT")


def with_defaults(op: Any, function: Callable[..., Any], skip: int = 0) -> Callable[..., Any]:
    """Restores the default arguments that the dispatcher leaves out of a call into Python.

    The first `skip` arguments of `function` are not the op's.
    """
    defaults = [argument.default_value for argument in op._schema.arguments]
    return lambda *args: function(*args, *defaults[len(args) - skip :])


def check_arguments(op: Any, args: Sequence[Any], mapped_dims: MappedDims = ()) -> Any:
    """Runs the op's checks and no kernel, leaving out each tensor's entry in `mapped_dims`."""

    def on_meta(arg: Any, mapped_dim: int | None) -> Any:
        if not isinstance(arg, Tensor):
            return arg
        shape = [size for dim, size in enumerate(arg.shape) if dim != mapped_dim]
        return torch.empty(shape, dtype=arg.dtype, device="meta")

    return op(*(on_meta(arg, dim) for arg, dim in zip_longest(args, mapped_dims)))


def below_autograd(op: Any, *args: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*args)
