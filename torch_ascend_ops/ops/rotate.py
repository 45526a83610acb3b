from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .._native import ops

_rotate: Callable[..., Tensor] = ops.rotate.default


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Turns a tensor by `k` quarter turns from `dims[0]` toward `dims[1]`, as `torch.rot90` does.

    With rows and columns as `dims`, that is counter-clockwise. The result is a contiguous copy.

    Example:
        >>> rot90(torch.tensor([[1, 2], [3, 4]]))
        tensor([[2, 4],
                [1, 3]])
    """
    clockwise_turns = -int(k) % 4
    if clockwise_turns == 0:
        return torch.rot90(input, 0, tuple(dims))  # checks the dims and copies
    return _rotate(input, 90 * clockwise_turns, dims)
