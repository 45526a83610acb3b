"""What the backward passes of the image ops ask of the NPU. tests/contract has their values."""

import pytest
import torch

import sim
from tests.contract.support import name
from tests.contract.test_image_gradients import check_blend
from torch_ascend_ops import background_replace, cv, rot90, threshold

SHAPE = (2, 3, 40, 50)

# label: (function, the shapes of its inputs)
CALLS = {
    "threshold": (lambda x: threshold(x, 0.5, 2), [SHAPE]),
    "threshold in place": (lambda x: threshold(x.clone(), 0.5, 2, inplace=True), [SHAPE]),
    "cv.threshold trunc": (lambda x: cv.threshold(x, 0.5, 1, cv.THRESH_TRUNC)[1], [SHAPE]),
    "cv.threshold binary": (lambda x: cv.threshold(x, 0.5, 1, cv.THRESH_BINARY)[1], [SHAPE]),
    "rot90": (lambda x: rot90(x, 1, (2, 3)), [SHAPE]),
    "a frame each": (background_replace, [SHAPE, SHAPE, (2, 1, 40, 50)]),
    "a still": (background_replace, [SHAPE[1:], SHAPE, (2, 40, 50)]),
    "a colour": (background_replace, [(3, 1, 1), SHAPE, ()]),
}

UPSTREAMS = {
    "dense": lambda shape: torch.rand(shape).npu(),
    "of a sum": lambda shape: torch.rand(()).npu().expand(shape),
    "of a sum over rows": lambda shape: torch.rand(*shape[:2], 1, shape[3]).npu().expand(shape),
    "permuted": lambda shape: torch.rand(shape[::-1]).npu().permute(3, 2, 1, 0),
    "sliced": lambda shape: torch.rand(*shape[:3], shape[3] + 3).npu()[..., 3:],
}


@pytest.mark.parametrize("upstream_of", UPSTREAMS.values(), ids=UPSTREAMS)
@pytest.mark.parametrize(("function", "shapes"), CALLS.values(), ids=CALLS)
def test_a_backward_pass_runs_only_our_kernels(function, shapes, upstream_of):
    on_cpu = [torch.rand(shape, requires_grad=True) for shape in shapes]
    on_npu = [x.detach().npu().requires_grad_() for x in on_cpu]
    output = function(*on_npu)
    upstream = upstream_of(output.shape)
    with sim.profile() as profile:
        gradients = torch.autograd.grad(output, on_npu, upstream)
    assert profile.launches
    assert (profile.builtins, profile.host_bytes) == ([], 0)
    expected = torch.autograd.grad(function(*on_cpu), on_cpu, upstream.cpu())
    torch.testing.assert_close([x.cpu() for x in gradients], expected, rtol=1e-5, atol=1e-4)


def test_the_blend_moves_only_what_the_wanted_gradient_needs():
    background, source, mask, upstream = (torch.rand(SHAPE).npu() for _ in range(4))
    output = background_replace(background, source.requires_grad_(), mask)
    with sim.profile() as profile:
        torch.autograd.grad(output, source, upstream)
    assert (profile.bytes_read, profile.bytes_written) == (2 * source.nbytes, source.nbytes)


@pytest.mark.parametrize("channels", [2, 8, 9, 64, 129, 256, 300, 513])
@pytest.mark.parametrize("dtype", [torch.half, torch.float32], ids=name)
def test_sums_over_interleaved_channels_and_over_their_pixels(dtype, channels):
    for count in (2, 9000 // channels):
        check_blend("npu", ((channels,), (count, channels), (count, 1)), dtype)
