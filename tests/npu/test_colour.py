"""A colour and a masked threshold need nothing from the host, and no op of CANN's."""

import os

import pytest
import torch

import sim
from tests.contract.support import assert_equal, name
from torch_ascend_ops import background_replace, cv

pytestmark = pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32], ids=name)
@pytest.mark.parametrize("channels", [1, 3, 67])
def test_a_colour_travels_with_a_launch(dtype, channels):
    colour = tuple(range(5, 5 + channels))
    mask = (torch.rand(4, 5) < 0.5).float()
    source, matte = torch.full((4, 5, channels), 2, dtype=dtype).npu(), mask.npu()
    differentiable, upstream = dtype.is_floating_point, torch.ones_like(source)
    leaves = [x.requires_grad_(differentiable) for x in (source, matte)]
    with sim.profile() as profile:
        result = background_replace(colour, *leaves)
        gradients = torch.autograd.grad(result, leaves, upstream) if differentiable else ()
    assert (profile.host_bytes, list(profile.builtins)) == (0, [])
    assert_equal(
        result.detach().cpu(), torch.tensor(colour).where(mask[..., None] == 0, 2).to(dtype)
    )
    if gradients:
        assert_equal(gradients[1].cpu(), torch.full((4, 5), 2.0 * channels - sum(colour)))


@pytest.mark.parametrize("mask_dtype", [torch.bool, torch.uint8], ids=name)
def test_a_masked_threshold_runs_only_our_kernels(mask_dtype):
    src, mask = torch.rand(9, 11, 3), torch.rand(9, 11) < 0.5
    arguments = src.npu(), torch.zeros(9, 11, 3).npu(), mask.to(mask_dtype).npu()
    with sim.profile() as profile:
        result = cv.thresholdWithMask(*arguments, 0.5, 0, cv.THRESH_TRUNC)[1]
    assert (profile.host_bytes, list(profile.builtins)) == (0, [])
    assert_equal(result.cpu(), src.clamp(max=0.5) * mask[..., None])
