"""Which chips the kernels are compiled for. Each costs a build of every kernel."""

from __future__ import annotations

import os
import re

from .ninja_build import ROOT

VARIABLE = "TORCH_ASCEND_OPS_CHIPS"
# For a machine that builds for others.
WITHOUT_A_CARD = ["ascend910b", "ascend910_93"]
# CANN's name for each chip, and how the runtime's names for its cards begin.
MODEL_PREFIXES = dict(
    re.findall(
        r'^constexpr Chip \w+ *\{"(\w+)", *"(\w+)"',
        (ROOT / "op_kernel/common/chips.h").read_text(),
        re.MULTILINE,
    )
)


def named() -> list[str]:
    """Those that the user asked for, if any."""
    chips = os.environ.get(VARIABLE, "").lower().replace(",", " ").split()
    if not set(chips) <= MODEL_PREFIXES.keys():
        raise ValueError(f"{VARIABLE} must list some of {list(MODEL_PREFIXES)}, but got {chips}")
    return chips


def for_card(model: str) -> list[str]:
    """The chip of a card such as "Ascend910B3", or none if we have no kernels for it."""
    # "Ascend910B" with nothing after it is a model of the older 910.
    return [chip for chip, prefix in MODEL_PREFIXES.items() if re.match(f"{prefix}.", model)]
