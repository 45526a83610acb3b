"""What a captured graph needs of a call: only launches, with nothing to or from the host."""

import functools
import os
import warnings
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

import sim
import torch_ascend_ops as ops
from torch_ascend_ops import _registration
from torch_ascend_ops._selftest import dtypes_on, samples, seeded_inputs

pytestmark = pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator")
ON_310P = os.environ.get("ASCEND_SIM_CHIP") == "310p"
# As the manual lists them, by how their samples' labels begin.
WAIT_FOR_THE_DEVICE = ("threshold_level", "cv.threshold's level")
NO_KERNEL = ("roiaware_pool3d", "points_in_boxes") if ON_310P else ()


def assert_only_launches(call):
    with sim.profile() as profile:
        result = call()
    assert profile.launches and (profile.builtins, profile.host_bytes) == ([], 0)
    return result


@pytest.mark.parametrize(
    "sample",
    [x for x in samples() if not x.label.startswith(WAIT_FOR_THE_DEVICE + NO_KERNEL)],
    ids=lambda sample: sample.label,
)
def test_a_sample_call_only_launches_our_kernels(sample):
    for dtype in dtypes_on(sample, "npu"):
        inputs = [x.npu() for x in seeded_inputs(sample, dtype, 5)]
        assert_only_launches(functools.partial(sample.function, *inputs))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, flow: ops.warp(x, flow, fill=(1, 2, 3)),
        lambda x, flow: ops.warp(x, flow, [[1, 0, 0.5], [0, 1, 0]]),
        lambda x, flow: ops.warp(x, flow, torch.eye(3).numpy(force=True)),
        lambda x, flow: ops.remap(x, flow.movedim(1, -1), fill=(1, 2, 3)),
        lambda x, flow: ops.background_replace((0, 1, 0), x, flow.detach()[:, :1]),
        lambda x, flow: ops.cv.warpAffine(
            x.squeeze(0).permute(1, 2, 0), torch.eye(2, 3).numpy(), None, borderValue=(1, 2, 3)
        ),
    ],
    ids=["fill", "list", "array", "remap", "colour", "cv"],
)
def test_small_constants_travel_with_the_launch(function):
    x, flow = (torch.rand(1, n, 6, 7).npu().requires_grad_() for n in (3, 2))
    result = assert_only_launches(lambda: function(x, flow))
    if not ON_310P:
        upstream = torch.rand(result.shape).npu()
        assert_only_launches(
            lambda: torch.autograd.grad(result, (x, flow), upstream, allow_unused=True)
        )


def test_the_reference_on_the_host_is_announced_once():
    _registration._warn_of_the_host.cache_clear()
    x = torch.rand(3, dtype=torch.float64).npu()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ops.threshold(x.cpu().float().npu(), 0.5, 0)
        assert not [each for each in caught if "on the host" in str(each.message)]
        ops.threshold(x, 0.5, 0), ops.threshold(x, 0.2, 0)
    (message,) = (str(each.message) for each in caught if "on the host" in str(each.message))
    assert ".float()" in message and "MONAI" in message


@pytest.mark.parametrize(
    ("name", "mode", "served"),
    [
        ("npugraph_ex", None, True),
        ("unknown", None, False),
        (None, "reduce-overhead", True),
        (None, "npugraph_ex", True),
        (None, "max-autotune", False),
    ],
)
def test_the_compiled_drop_in_serves_the_capture_modes(name, mode, served):
    """torchair does not load on the simulator, so these only look like its backends."""
    graphs = []

    def backend(graph, inputs, compiler_config=None):
        graphs.append(graph.code)
        return lambda *_: [None]

    if name:
        backend.__name__ = name
    else:
        config = SimpleNamespace(mode=SimpleNamespace(value=mode))
        backend = functools.partial(backend, compiler_config=config)
    torch.compiler.reset()
    tensors = torch.rand(1, 1, 3, 3).npu(), torch.rand(1, 2, 2, 2).npu()
    with ops.patch():
        torch.compile(lambda *x: F.grid_sample(*x, align_corners=False), backend=backend)(*tensors)
    assert ("torch_ascend_ops.grid_sample" in graphs[0]) == served
