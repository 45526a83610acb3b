"""Makes the deformable attention layers of one model of transformers call our op.

Pickles of fused models name this module and `_new_fused_layer`, so both must keep their names.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from inspect import getattr_static
from types import FunctionType, MethodType
from typing import Any

from torch import Tensor, nn

from .ops.deformable_attention import deformable_attention

# transformers has the formula as a module, and as functions that take our op's arguments.
_FORMULA_MODULE = "MultiScaleDeformableAttention"
_FORMULA_FUNCTIONS = ("multi_scale_deformable_attention", "multi_scale_deformable_attention_v2")
# What the op is called among the globals of a fused `forward`.
_OP_NAME = "_torch_ascend_ops_deformable_attention"


def fuse_attention(model: nn.Module) -> int:
    """Makes the deformable attention layers of a model of transformers call `deformable_attention`.

    Other models, the `state_dict` and saving are unaffected, so fuse again after `from_pretrained`.
    Copies and pickles of the model stay fused.

    Args:
        model: a model, or any module that contains such layers. It is changed in place.

    Returns:
        How many layers were changed: 0 if the model was fused already.

    Raises:
        TypeError: if `model` is not a module.
        ValueError: if it has no layer that this function knows.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"fuse_attention: model must be a module, but got {type(model).__name__}")
    changed = sum(_fuse_attribute(layer) or _fuse_forward(layer) for layer in model.modules())
    if not any(map(_is_fused, model.modules())):
        raise ValueError(
            f"fuse_attention: {type(model).__name__} has no deformable attention layer that is "
            f"known. Those are transformers' {_FORMULA_MODULE}, and its layers that call "
            f"{' or '.join(_FORMULA_FUNCTIONS)}, as in Deformable DETR, Grounding DINO, "
            "Mask2Former, RT-DETR and D-FINE. Elsewhere, call deformable_attention yourself."
        )
    return changed


class _FusedLayer:
    """A base of each fused class, before the layer's own. pickle could not find those by name."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        state = super().__reduce_ex__(2)[2:]
        return _new_fused_layer, (type(self).__bases__[1],), *state


def _new_fused_layer(plain: Any) -> nn.Module:
    return object.__new__(_fused_class(plain) or plain)


def _is_fused(layer: nn.Module) -> bool:
    attributes = vars(layer).values()
    return isinstance(layer, _FusedLayer) or any(x is deformable_attention for x in attributes)


def _is_in_transformers(function: Any) -> bool:
    return isinstance(function, FunctionType) and str(function.__module__).startswith(
        "transformers."
    )


def _is_formula(function: Any) -> bool:
    return _is_in_transformers(function) and function.__name__ in _FORMULA_FUNCTIONS


def _fuse_attribute(layer: nn.Module) -> bool:
    """For a layer that keeps the formula as an attribute, as D-FINE's does."""
    names = [name for name, attribute in vars(layer).items() if _is_formula(attribute)]
    vars(layer).update(dict.fromkeys(names, deformable_attention))
    return bool(names)


def _fuse_forward(layer: nn.Module) -> bool:
    """Moves a layer to a subclass of its own class, so that it keeps its state and its hooks."""
    plain: Any = type(layer)
    forward = getattr_static(plain, "forward")  # a scripted class would raise on `plain.forward`
    if not _is_in_transformers(forward) or (fused := _fused_class(plain)) is None:
        return False
    # A wrapper such as accelerate's keeps the method that it calls on the layer itself.
    method = MethodType(forward, layer)
    kept = [name for name, x in vars(layer).items() if isinstance(x, MethodType) and x == method]
    if "forward" in vars(layer) and not kept:
        return False  # the formula has been replaced already
    layer.__class__ = fused
    vars(layer).update(dict.fromkeys(kept, MethodType(fused.forward, layer)))
    return True


@cache
def _fused_class(plain: type[nn.Module]) -> type[nn.Module] | None:
    """It has the same name, since transformers and its users pick layers by that."""
    if issubclass(plain, _FusedLayer) or (forward := _fused_forward(plain.forward)) is None:
        return None
    return type(plain.__name__, (_FusedLayer, plain), {"forward": forward})


def _fused_forward(forward: Any) -> Callable[..., Any] | None:
    if forward.__qualname__ == f"{_FORMULA_MODULE}.forward":
        return _module_forward
    code, scope = forward.__code__, forward.__globals__
    names = tuple(_OP_NAME if _is_formula(scope.get(name)) else name for name in code.co_names)
    if names == code.co_names:
        return None
    # The same code with one global renamed. Replacing that global would change every model.
    scope[_OP_NAME] = deformable_attention
    fused = FunctionType(
        code.replace(co_names=names), scope, None, forward.__defaults__, forward.__closure__
    )
    fused.__kwdefaults__ = forward.__kwdefaults__
    return fused


def _module_forward(
    self: nn.Module,
    value: Tensor,
    value_spatial_shapes: Tensor,
    value_spatial_shapes_list: list[tuple[int, int]],
    level_start_index: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    im2col_step: int,
) -> Tensor:
    return deformable_attention(
        value, value_spatial_shapes_list, sampling_locations, attention_weights
    )
