import torch
from torch import Tensor


def widened(tensor: Tensor) -> Tensor:
    """The tensor in the dtype that it is computed in: float64 stays, and all else is float32."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()
