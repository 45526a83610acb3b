"""deformable_attention at the sizes of real models, against the formula in eager torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

import torch_ascend_ops as ops
from benchmarks.cpu_cases import NO_CLIFF, Calls, Case, Kind, Settings
from benchmarks.cpu_cases.training import steps

Shapes = Sequence[tuple[int, int]]

# Other counts of heads and channels may lose this factor.
OTHER_COUNTS = 1.5
ENCODER_OFFSET_PIXELS = 3


@dataclass(frozen=True)
class Layer:
    """Without `queries` it is an encoder's: a query at each pixel, with points around it."""

    shapes: Shapes
    counts: list[int]
    queries: int | None = None
    batch: int = 1
    heads: int = 8
    channels: int = 32
    dtype: torch.dtype = torch.float32
    planar: bool = False  # whether `value` is a transposed view of (B, H * D, S)

    def tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        """value, locations and weights."""
        torch.manual_seed(0)
        pixels = sum(height * width for height, width in self.shapes)
        shape = self.batch, self.queries or pixels, self.heads, sum(self.counts)
        if self.queries:
            locations = torch.rand(*shape, 2)
        else:
            centres = torch.cat([_centres(*level) for level in self.shapes]).view(-1, 1, 1, 2)
            sizes = torch.tensor(self.shapes).flip(1)
            sizes = sizes.repeat_interleave(torch.tensor(self.counts), 0)
            locations = centres + torch.randn(*shape, 2) * ENCODER_OFFSET_PIXELS / sizes
        value = torch.randn(self.batch, pixels, self.heads, self.channels).to(self.dtype)
        if self.planar:
            value = value.movedim(1, 3).contiguous().movedim(3, 1)
        return value, locations.to(self.dtype), torch.rand(shape).softmax(3).to(self.dtype)


def _centres(height: int, width: int) -> Tensor:
    y, x = ((torch.arange(size) + 0.5) / size for size in (height, width))
    return torch.cartesian_prod(y, x).flip(1)


def _formula(
    value: Tensor, shapes: Shapes, locations: Tensor, weights: Tensor, counts: list[int]
) -> Tensor:
    """16 bits are widened as under autocast: torch's own CPU kernels are wrong in them."""
    if value.element_size() == 2:
        wide = _formula(value.float(), shapes, locations.float(), weights.float(), counts)
        return wide.to(value.dtype)
    batch, _, heads, channels = value.shape
    images = value.split([height * width for height, width in shapes], 1)
    grids = (2 * locations - 1).transpose(1, 2).flatten(0, 1).split(counts, 2)
    samples = [
        F.grid_sample(x.movedim(1, 3).reshape(-1, channels, *shape), grid, align_corners=False)
        for x, shape, grid in zip(images, shapes, grids, strict=True)
    ]
    total = (torch.cat(samples, 3) * weights.transpose(1, 2).flatten(0, 1).unsqueeze(1)).sum(3)
    return total.view(batch, heads * channels, -1).transpose(1, 2).contiguous()


def _calls(layer: Layer, kind: Kind) -> Calls:
    def of_tensors(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return lambda value, *points: function(value, layer.shapes, *points, layer.counts)

    ours, peer = of_tensors(ops.deformable_attention), of_tensors(_formula)
    tensors = layer.tensors()
    if kind is Kind.STEP:
        return steps(ours, peer, *tensors)
    return Calls(partial(ours, *tensors), partial(peer, *tensors), tensors)


ENCODER = Layer([(100, 167), (50, 84), (25, 42), (13, 21)], [4, 4, 4, 4])
DECODER = Layer([(80, 80), (40, 40), (20, 20)], [4, 4, 4], 300)
ENCODER_TARGETS, DECODER_TARGETS = (18, 13), (12, 7)


def _layers() -> Iterator[tuple[str, Layer, Sequence[float]]]:
    """Each with its targets for the forward pass and for a step."""
    near_encoder = [target / OTHER_COUNTS for target in ENCODER_TARGETS]
    near_decoder = [target / OTHER_COUNTS for target in DECODER_TARGETS]
    yield "encoder, 22,223 queries", ENCODER, ENCODER_TARGETS
    yield "decoder, 300 queries", DECODER, DECODER_TARGETS
    yield "decoder, batch 8", replace(DECODER, batch=8), DECODER_TARGETS
    yield "D-FINE", replace(DECODER, counts=[3, 6, 3]), DECODER_TARGETS
    for heads in (16, 24):
        layer = Layer([(40, 40)], [2], 300, heads=heads, channels=16)
        yield f"RF-DETR, {heads} heads", layer, near_decoder
    yield "BEVFormer", Layer([(200, 200)], [4], batch=2), near_encoder
    small = replace(ENCODER, shapes=ENCODER.shapes[1:], counts=[4, 4, 4])
    for heads, channels in ((32, 8), (16, 16), (7, 36), (4, 64), (1, 256)):
        layer = replace(small, heads=heads, channels=channels)
        yield f"small encoder, {heads} x {channels}", layer, near_encoder
    for dtype in (torch.float16, torch.bfloat16, torch.float64):
        name = str(dtype).removeprefix("torch.")
        yield f"small encoder, {name}", replace(small, dtype=dtype), near_encoder
    yield "decoder, planar value", replace(DECODER, planar=True), (NO_CLIFF, NO_CLIFF)


def cases(settings: Settings) -> Iterator[Case]:
    for name, layer, targets in _layers():
        scaled = replace(layer, batch=layer.batch * settings.scale)
        for kind, target in zip((Kind.FORWARD, Kind.STEP), targets, strict=True):
            yield Case(
                f"deformable_attention{' step' * (kind is Kind.STEP)}, {name}",
                "the formula",
                partial(_calls, scaled, kind),
                target,
                headline=layer is ENCODER or layer is DECODER,
                kind=kind,
            )
