"""Puts our grid_sample into the graphs that torch.compile builds while the drop-in is on.

Inductor would otherwise write its own code for torch's op, which our kernels never see. The change
is made in Dynamo's graph, which is the key of every disk cache further down, so that a program
without the drop-in is never handed the result.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _drop_in
from .._native import ops
from .fail_safe import fail_safe
from .tracing import intercept_fake_calls, node_being_compiled

# In the order of torch's numbers.
_MODES = ("bilinear", "nearest", "bicubic")
_PADDING_MODES = ("zeros", "border", "reflection")
# Those that run a graph's ops as they are, or capture their launches. torchair's GE mode, which is
# also the backend "npu", cannot convert ours.
_NPU_BACKENDS = ("inductor", "aot_eager", "eager", "npugraph_ex", "npugraphs")
_TORCHAIR_CAPTURE_MODES = ("reduce-overhead", "npugraph_ex")
_CONSEQUENCE = "torch.compile runs torch's own grid_sample under patch() and enable()"


def _npu_backend_takes_our_ops(backend: Any) -> bool:
    if getattr(backend, "_compiler_name", None) in _NPU_BACKENDS:
        return True
    # What torchair.get_npu_backend returns has no name, but carries its configuration.
    function = getattr(getattr(backend, "__wrapped__", None), "compiler_fn", None)
    config = getattr(function, "keywords", {}).get("compiler_config")
    return config is not None and config.mode.value in _TORCHAIR_CAPTURE_MODES


def _is_on(translator: Any) -> bool:
    """Also has the graph compiled again, should the answer change."""
    from torch._dynamo.guards import GuardBuilder, install_guard
    from torch._dynamo.source import AttrSource, CallFunctionNoArgsSource

    frame = translator.output.current_tx
    while frame is not None:
        blocks = frame.active_generic_context_managers
        if any(isinstance(block.cm_obj, _drop_in.Patch) for block in blocks):
            return True
        frame = getattr(frame, "parent", None)
    function = AttrSource(translator.import_source(_drop_in.__name__), _drop_in.is_enabled.__name__)
    install_guard(CallFunctionNoArgsSource(function).make_guard(GuardBuilder.CONSTANT_MATCH))
    return _drop_in.is_enabled()


def _has_kernel(input: Tensor, grid: Tensor, backend: Any) -> bool:
    from torch.utils._python_dispatch import is_traceable_wrapper_subclass

    if is_traceable_wrapper_subclass(input) or is_traceable_wrapper_subclass(grid):
        return False  # such as DTensor, which has rules for torch's ops only
    if not input.is_cpu and (input.element_size() == 8 or not _npu_backend_takes_our_ops(backend)):
        return False
    with torch._C._DisableTorchDispatch():
        return input.is_floating_point() and bool(ops._kernels_on(input.device)["sampling"])


def _node_to_replace(input: Tensor, grid: Tensor) -> Any:
    """The node of torch's op that is being compiled, if ours is to take its place."""
    with fail_safe(_CONSEQUENCE):
        node = node_being_compiled()
        if node is None or node.target not in (F.grid_sample, torch.grid_sampler):
            return None
        from torch._dynamo.symbolic_convert import InstructionTranslator

        translator = InstructionTranslator.current_tx()
        if translator.export or torch.compiler.is_exporting():
            return None
        if _has_kernel(input, grid, translator.output.compiler_fn) and _is_on(translator):
            return node
    return None


def _grid_sampler(carry_on: Callable[..., Any], input: Tensor, grid: Tensor, *options: Any) -> Any:
    node = _node_to_replace(input, grid)
    if node is None:
        return carry_on(input, grid, *options)
    mode, padding_mode, align_corners = options
    try:
        named = _MODES[mode], _PADDING_MODES[padding_mode], align_corners
        result = ops.grid_sample.default(input, grid, *named)
    except (RuntimeError, ValueError, IndexError):  # what we refuse is torch's to take or refuse
        return carry_on(input, grid, *options)
    tensors = dict(zip(("input", "grid"), node.args, strict=False)) | node.kwargs
    node.target = ops.grid_sample.default
    node.args, node.kwargs = (tensors["input"], tensors["grid"], *named), {}
    return result


def install() -> None:
    """Called when the drop-in is first switched on."""
    with fail_safe(_CONSEQUENCE):
        intercept_fake_calls(torch.ops.aten.grid_sampler.default, _grid_sampler)
        # What was compiled before has no guard that would notice the switch.
        if "torch._dynamo" in sys.modules and torch._guards.CompileContext.try_get() is None:
            torch._dynamo.reset_code_caches()
