"""Every contract test runs on each device, and once more on the reference."""

import pytest

from tests.contract.support import DEVICE_MARKS, DEVICES, without_kernels


@pytest.fixture(
    params=[
        *(pytest.param(name, marks=DEVICE_MARKS[name]) for name in DEVICES),
        pytest.param("reference", marks=pytest.mark.reference),
    ]
)
def device(request):
    if request.param != "reference":
        yield request.param
        return
    with without_kernels():
        yield "cpu"
