"""A quick look at every op on the present chip. `make test` runs it on each simulated one."""

import os

import pytest
import torch

import sim
import torch_ascend_ops
from torch_ascend_ops import _selftest

pytestmark = pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator")
CHIP = os.environ.get("ASCEND_SIM_CHIP", "910b")
ON_THE_310P = ("adaptive_threshold", "threshold", "rotate", "background_replace")
FORWARD_ON_THE_310P = ("sampling", "affine_grid", "deformable_attention")


def test_the_ops_that_have_kernels_for_the_chip_say_so():
    for name, served in torch.ops.torch_ascend_ops._kernels_on(torch.device("npu")).items():
        on_the_310p = name.split()[0] in ON_THE_310P or name in FORWARD_ON_THE_310P
        assert served == {"310p": on_the_310p, "910a": False}.get(CHIP, True)


@pytest.mark.parametrize("sample", _selftest.samples(), ids=lambda sample: sample.label)
def test_an_op_and_its_gradients_match_the_reference(sample):
    # One dtype, since each takes a build of the kernel.
    dtype = sample.usual_dtype
    ok, outcome = _selftest.check(sample, dtype, "npu")
    assert ok, outcome


def test_a_launch_uses_all_the_cores_of_the_chip():
    cores = {"910b": 48, "310p": 8, "950": 64}.get(CHIP)
    if cores is None or "ASCEND_SIM_CORES" in os.environ:
        pytest.skip("needs a chip with kernels, and all of its cores")
    x = torch.zeros(1 << 20).npu()

    def instructions():
        with sim.profile() as profile:
            torch_ascend_ops.threshold(x, 0.5, 1.0)
        return profile.instructions

    by_default = instructions()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASCEND_SIM_CORES", str(cores))
        assert instructions() == by_default
        patch.setenv("ASCEND_SIM_CORES", str(cores - 1))
        assert instructions() != by_default
