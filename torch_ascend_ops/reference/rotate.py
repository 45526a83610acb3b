from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

# torch cannot flip unsigned integers wider than a byte.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Each quarter turn makes the last column the first row."""
    if input.dtype in _SIGNED:
        return rot90(input.view(_SIGNED[input.dtype]), k, dims).view(input.dtype)
    rows, columns = dims
    output = input
    for _ in range(k % 4):
        backward = torch.arange(output.shape[columns] - 1, -1, -1, device=input.device)
        output = output.index_select(columns, backward).transpose(rows, columns)
    return output.clone(memory_format=torch.contiguous_format)
