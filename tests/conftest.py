import os

import pytest
import torch

from tests.contract.support import DEVICE_MARKS, DEVICES


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="needs --slow"))


def pytest_configure():
    # torch caps OMP_NUM_THREADS at the number of cores; tests may ask for more threads than that.
    if "OMP_NUM_THREADS" in os.environ:
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """On the 310P and the 910A, not even a copy of a bfloat16 tensor can be made."""
    try:
        return (yield)
    except RuntimeError as error:
        if "CANN has no bfloat16 on" in str(error):
            pytest.skip("this chip has no bfloat16")
        raise


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def npu_with_every_kernel(device):
    """Skips a test that counts on our kernels, unless the device is an NPU that has them all."""
    if device != "npu" or torch.npu.get_device_name() in ("Ascend310P3", "Ascend910A"):
        pytest.skip("needs an NPU that runs every kernel")


@pytest.fixture(params=[pytest.param(name, marks=DEVICE_MARKS[name]) for name in DEVICES])
def device(request):
    return request.param
