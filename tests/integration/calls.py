"""The ops' sample calls, for the tests that apply a torch feature to them all."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import torch_ascend_ops as ops
from tests.contract.scenes import random_scene
from tests.contract.support import DEVICE_MARKS, DEVICES
from torch_ascend_ops._selftest import samples


def _call(sample):
    dtype = sample.usual_dtype
    return sample.function, lambda size: tuple(sample.inputs(size, dtype))


def on_device(function, device):
    """Takes and returns CPU tensors, so that a test reads the same for every device."""
    if device == "cpu":
        return function
    return lambda *tensors: function(*(x.to(device) for x in tensors)).cpu()


def _parametrize(calls, devices=DEVICES):
    cases = [
        pytest.param(
            on_device(function, device),
            make_inputs,
            id=f"{device}-{label}",
            marks=DEVICE_MARKS[device],
        )
        for device in devices
        for label, (function, make_inputs) in calls.items()
    ]
    return pytest.mark.parametrize(("function", "make_inputs"), cases)


def leaves(tensors, dtype=torch.float32, device="cpu"):
    return [
        x.to(device, dtype, copy=True).requires_grad_() if x.is_floating_point() else x.to(device)
        for x in tensors
    ]


def output_and_gradients(function, tensors, device="cpu"):
    """On the CPU. The gradients are those of the sum of squares, for the floating-point inputs."""
    inputs = leaves(tensors, device=device)
    output = function(*inputs)
    if not output.requires_grad:
        return output.cpu(), ()
    wanted = [x for x in inputs if x.requires_grad]
    gradients = torch.autograd.grad(output.cpu().square().sum(), wanted)
    return output.cpu(), tuple(gradient.cpu() for gradient in gradients)


def _is_differentiable(function, make_inputs):
    inputs = leaves(make_inputs(3))
    return inputs[0].requires_grad and function(*inputs).requires_grad


# label: (function, inputs for a size)
CALLS = {sample.label: _call(sample) for sample in samples()}
DIFFERENTIABLE_CALLS = {label: call for label, call in CALLS.items() if _is_differentiable(*call)}
every_call = _parametrize(CALLS)
every_differentiable_call = _parametrize(DIFFERENTIABLE_CALLS)
# The NPU has no float64, which numerical derivatives need.
every_float64_call = _parametrize(DIFFERENTIABLE_CALLS, ["cpu"])


class Pipeline(torch.nn.Module):
    def forward(self, image, grid, rois, pts):
        warped = ops.threshold(ops.grid_sample(image, grid), 0.3, 0, inplace=True)
        blend = ops.background_replace(warped.mean(), ops.rot90(warped, 2, (2, 3)), warped[:, :1])
        return blend, ops.roiaware_pool3d(rois, pts, pts * blend.mean(), 2)

    @staticmethod
    def inputs(n):
        return (
            torch.rand(2, 3, n, n + 1),
            torch.rand(2, n, 6, 2),
            *random_scene(n, 9 * n, (2, 2, 2)),
        )


def our_ops_called(function):
    with torch.autograd.profiler.profile() as profile:
        function()
    names = (event.name.partition("::") for event in profile.function_events)
    return {op for space, _, op in names if space == "torch_ascend_ops"}


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.calls.append((func, args))
        return func(*args, **kwargs or {})
