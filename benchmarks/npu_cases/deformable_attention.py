"""The layers of real models. Their targets are in ns for each sampled point."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.cpu_cases.deformable_attention import DECODER, ENCODER, Layer
from benchmarks.npu import BYTES_PER_US
from benchmarks.npu_cases import Case
from torch_ascend_ops import deformable_attention

# For the forward and the backward pass.
ENCODER_NS, DECODER_NS = (0.5, 1.3), (0.7, 1.6)


def _cases(name: str, layer: Layer, targets: tuple[float, float] | None = None) -> Iterator[Case]:
    pixels = sum(height * width for height, width in layer.shapes)
    queries, images = layer.queries or pixels, layer.batch * layer.heads
    points = images * queries * sum(layer.counts)
    inputs = images * pixels * layer.channels + 3 * points

    def attend(value: Tensor, locations: Tensor, weights: Tensor) -> Tensor:
        return deformable_attention(value, layer.shapes, locations, weights, layer.counts)

    for backward in (False, True):
        elements = inputs * (1 + backward) + images * queries * layer.channels
        limit_ns = elements * layer.dtype.itemsize / BYTES_PER_US * 1000
        yield Case(
            f"deformable_attention{' backward' * backward}, {name}, "
            f"{str(layer.dtype).removeprefix('torch.')}, {points:,} points",
            attend,
            layer.tensors,
            round(targets[backward] * points / limit_ns, 2) if targets else None,
            gradients_of=(0, 1, 2) * backward,
        )


def cases(_sweep: Path | None) -> Iterator[Case]:
    decoder = replace(DECODER, batch=8)
    for dtype in (torch.float32, torch.float16):
        yield from _cases("encoder", replace(ENCODER, dtype=dtype), ENCODER_NS)
        yield from _cases("decoder, batch 8", replace(decoder, dtype=dtype), DECODER_NS)
    small = replace(ENCODER, shapes=[(64, 64), (32, 32), (16, 16), (8, 8)])
    yield from _cases("encoder at 512x512", small, ENCODER_NS)
    yield from _cases("BEVFormer", Layer([(200, 200)], [4], batch=2), ENCODER_NS)
    yield from _cases("D-FINE, batch 8", replace(decoder, counts=[3, 6, 3]), DECODER_NS)
    yield from _cases("RF-DETR, batch 8", Layer([(40, 40)], [2], 300, 8, heads=16, channels=16))
    yield from _cases("decoder, batch 1", DECODER)
