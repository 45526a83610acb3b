"""The contract suite also runs on the reference: see tests/contract/conftest.py."""

import inspect
import re

import pytest
import torch

import torch_ascend_ops as ops
from tests.contract.support import without_kernels
from tests.integration.calls import CALLS, output_and_gradients


def reaches_a_fallback(event):
    return "_fallback::" in event.name or any(map(reaches_a_fallback, event.cpu_children))


@pytest.mark.parametrize(
    "label", [label for label in CALLS if not re.search("level|'s colour", label)]
)
def test_that_run_reaches_the_reference_in_both_passes(label):
    """But for the automatic levels and a colour, which need no reference on any device."""
    function, make_inputs = CALLS[label]
    with without_kernels(), torch.autograd.profiler.profile() as profile:
        output_and_gradients(function, make_inputs(3))
    ours = [event for event in profile.function_events if "torch_ascend_ops::" in event.name]
    # The in-place form first calls `threshold` on an empty tensor, for its checks alone.
    reaching = {event.name for event in ours if reaches_a_fallback(event)}
    assert reaching and {event.name for event in ours} - reaching <= {"torch_ascend_ops::threshold"}


@pytest.mark.parametrize("name", sorted(set(ops.reference.__all__) & set(ops.__all__)))
def test_a_reference_takes_the_arguments_of_its_function(name):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [(x.name, x.kind) for x in parameters if x.name not in ("out", "inplace")]

    assert arguments(getattr(ops.reference, name)) == arguments(getattr(ops, name))
