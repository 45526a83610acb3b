"""Rules for `torch.vmap`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.utils._pytree import tree_map, tree_map_only

from .._declaration import MappedDims
from .calls import check_arguments, library, with_defaults


def one_by_one(op: Any, count: int, dims: MappedDims, *args: Any) -> Any:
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


def register_vmap(op: Any, rule: Callable[..., Any]) -> None:
    def checked(info: Any, dims: MappedDims, *args: Any) -> Any:
        check_arguments(op, args, dims)  # on the shapes that the caller sees, which a rule hides
        return rule(info.batch_size, [*dims, *[None] * (len(args) - len(dims))], *args)

    torch.library.register_vmap(op, with_defaults(op, checked, skip=2), lib=library)
