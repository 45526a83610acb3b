"""Compares every op's sample calls, in each of their dtypes, with the reference on the CPU."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ._declaration import Sample
from ._registration import DECLARED, PLAIN_FORMS

Device = torch.device | str


def samples() -> list[Sample]:
    """Those of every op."""
    return [sample for declaration in DECLARED.values() for sample in declaration.samples]


class _References(TorchFunctionMode):
    """Runs the reference in each op's place, so that torch's own autograd differentiates it."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return PLAIN_FORMS.get(getattr(func, "default", func), func)(*args, **kwargs or {})


def by_reference(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """Calls `function` with the reference in the place of every op."""
    with _References():
        return function(*tensors)


def seeded_inputs(sample: Sample, dtype: torch.dtype, size: int) -> Sequence[Tensor]:
    """The same on every run."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return sample.inputs(size, dtype)


def dtypes_on(sample: Sample, device: Device) -> list[torch.dtype]:
    """Some chips cannot even hold a bfloat16 tensor."""
    has_bfloat16 = getattr(torch.get_device_module(device), "is_bf16_supported", lambda: True)()
    return [dtype for dtype in sample.dtypes if has_bfloat16 or dtype != torch.bfloat16]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def result_and_gradients(
    function: Callable[..., Tensor], inputs: Sequence[Tensor], device: Device
) -> list[Tensor]:
    """Of one call on the device, with a fixed upstream gradient; brought back to the CPU."""
    moved = [x.to(device, copy=True).requires_grad_(x.is_floating_point()) for x in inputs]
    result = function(*moved)
    if result.requires_grad:
        upstream = (torch.arange(result.numel()) % 7 - 3).view(result.shape).to(result.dtype) / 4
        result.backward(upstream.to(device))
    gradients = [
        torch.zeros(x.shape, dtype=x.dtype) if x.grad is None else x.grad.cpu()
        for x in moved
        if x.requires_grad
    ]
    return [result.detach().cpu(), *gradients]


def _one_step(dtype: torch.dtype) -> float:
    """How far two right results for values up to 1 can differ: float32's error, or one rounding."""
    return max(torch.finfo(dtype).eps, 2e-5) if dtype.is_floating_point else 1


def check(sample: Sample, dtype: torch.dtype, device: Device) -> tuple[bool, str]:
    """Whether the sample's result and gradients are the reference's, and by how much they differ.

    A gradient's difference is relative to its largest value, where that is above 1.
    """
    inputs = seeded_inputs(sample, dtype, sample.large)
    try:
        ours = result_and_gradients(sample.function, inputs, device)
    except RuntimeError as error:
        return False, str(error)
    expected = result_and_gradients(partial(by_reference, sample.function), inputs, "cpu")
    differences = [
        (a.double() - b.double()).abs().max() for a, b in zip(ours, expected, strict=True)
    ]
    ok = bool(differences[0] <= (0 if sample.exact else _one_step(ours[0].dtype)))
    outcome = f"largest difference {differences[0]:.2g}"
    if len(ours) > 1:
        scales = [gradient.abs().max().clamp(min=1) for gradient in expected[1:]]
        relative = torch.stack(differences[1:]) / torch.stack([x.double() for x in scales])
        ok &= bool((relative <= torch.tensor([_one_step(x.dtype) for x in ours[1:]])).all())
        outcome += f", in the gradients {relative.max():.2g}"
    return ok, outcome


def selftest(devices: Sequence[Device]) -> bool:
    """Prints a line for each sample, dtype and device, and returns whether all passed."""
    passed = failed = 0
    for device, sample in itertools.product(devices, samples()):
        for dtype in dtypes_on(sample, device):
            # Named before it runs, so that a crash on a new device shows where it happened.
            print(f"{device!s:7}{sample.label:30}{dtype_name(dtype):10}", end="", flush=True)
            ok, outcome = check(sample, dtype, device)
            print(f"{'ok' if ok else 'FAILED':8}{outcome}")
            passed, failed = passed + ok, failed + (not ok)
    print(f"{passed} passed, {failed} failed")
    return failed == 0
