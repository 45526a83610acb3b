"""grid_sample as real programs call it: each call forward and as a step, directly and patched."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

import torch_ascend_ops as ops
from benchmarks import inputs
from benchmarks.cpu_cases import Calls, Case, Group, Kind, Settings
from benchmarks.real_calls import CALLS, SamplingCall

TARGET = 2
MEAN_TARGETS = {Kind.FORWARD: 5, Kind.STEP: 4}


def calls_of(call: SamplingCall, kind: Kind, patched: bool = False) -> Calls:
    """Ours against torch's."""
    image, grid = call.tensors()
    leaves = [{"input": image, "grid": grid}[name] for name in call.gradients]
    options = (call.mode, call.padding_mode, call.align_corners)

    def forward(function: Callable[..., Tensor]) -> Tensor:
        return function(image, grid, *options)

    def step(function: Callable[..., Tensor]) -> Tensor:
        samples = function(image, grid, *options)
        if call.eikonal:
            (slopes,) = torch.autograd.grad(samples, grid, upstream, create_graph=True)
            torch.autograd.grad((slopes.norm(dim=-1) - 1).square().mean(), leaves)
        else:
            torch.autograd.grad(samples, leaves, upstream)
        return samples

    if kind is Kind.STEP:
        upstream = inputs.frames((*call.shape[:2], *grid.shape[1:-1]), call.dtype)
        for leaf in leaves:
            leaf.requires_grad_()
    run = step if kind is Kind.STEP else forward
    peer = partial(run, F.grid_sample)
    ours = ops.patch()(peer) if patched else partial(run, ops.grid_sample)
    return Calls(ours, peer, (image, grid))


def cases(settings: Settings) -> Iterator[Case]:
    for kind, label in [(Kind.FORWARD, "forward"), (Kind.STEP, "step")]:
        for patched in (False, True):
            way = f"{label}, {'patched' if patched else 'direct'}"
            group = Group(f"real calls ({way})", MEAN_TARGETS[kind])
            for call in CALLS:
                if call.gradients if kind is Kind.STEP else not call.eikonal:
                    scaled = replace(call, shape=(call.shape[0] * settings.scale, *call.shape[1:]))
                    prepare = partial(calls_of, scaled, kind, patched)
                    name = f"real call: {call.name} ({way})"
                    yield Case(
                        name,
                        "F.grid_sample",
                        prepare,
                        TARGET,
                        headline=not patched,
                        kind=kind,
                        group=group,
                        caller=call.name,
                    )
