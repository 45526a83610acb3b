"""Cast: which pairs and modes exist, and their results against exact arithmetic."""

import itertools
import math
from fractions import Fraction

import pytest
import torch
from torch import bfloat16, float32, half, int8, int16, int32, int64, uint8

import sim

MODES = ("none", "rint", "floor", "ceil", "round", "trunc", "odd")
NONE, ROUNDING = {"none"}, {"rint", "floor", "ceil", "round", "trunc"}
# The table of the vendor's manual, for Atlas A2.
LEGAL = {
    int8: {half: NONE},
    uint8: {half: NONE},
    int16: {half: ROUNDING | NONE, float32: NONE},
    half: {
        int8: ROUNDING | NONE,
        uint8: ROUNDING | NONE,
        int16: ROUNDING,
        int32: ROUNDING,
        float32: NONE,
    },
    bfloat16: {int32: ROUNDING, float32: NONE},
    int32: {int16: NONE, int64: NONE, float32: ROUNDING | NONE, half: set(MODES)},
    float32: {
        half: set(MODES),
        **dict.fromkeys((bfloat16, int16, int32, int64, float32), ROUNDING),
    },
    int64: {int32: NONE, float32: ROUNDING},
}
DEQUANT_SCALE = Fraction(1, 2)  # Set by the kernel, for int32 to half.


def to_integer(value, mode):
    return {
        "floor": math.floor,
        "ceil": math.ceil,
        "trunc": math.trunc,
        "round": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
        "odd": lambda x: x if x == math.floor(x) else math.floor(x) | 1,
    }.get(mode, round)(value)


def to_floating(value, dtype, mode):
    info = torch.finfo(dtype)
    power = Fraction(info.smallest_normal)
    if abs(value) > power:
        power = Fraction(2) ** (abs(value.numerator).bit_length() - value.denominator.bit_length())
    spacing = power * Fraction(info.eps)
    rounded = to_integer(value / spacing, mode) * spacing
    if abs(rounded) <= info.max:
        return float(rounded)
    inwards = mode in ("trunc", "odd", "floor" if value > 0 else "ceil")
    return math.copysign(info.max if inwards else math.inf, value)


def converted(value, source, target, mode):
    if not target.is_floating_point:
        info = torch.iinfo(target)
        exact = to_integer(Fraction(value), mode) if math.isfinite(value) else value
        return 0 if math.isnan(value) else min(max(exact, info.min), info.max)
    if not math.isfinite(value):
        return value
    if source == target:
        return float(to_integer(Fraction(value), mode))
    if (source, target) == (int32, half):
        return to_floating(value * DEQUANT_SCALE, half, "rint")
    return to_floating(Fraction(value), target, mode)


def awkward_values(dtype):
    """Random bits, and the neighbourhoods of ties, limits and subnormals."""
    generator = torch.Generator().manual_seed(0)
    bits = torch.randint(256, (101 * dtype.itemsize,), generator=generator, dtype=uint8)
    edges = [
        0,
        1,
        127,
        128,
        255,
        257,
        2049,
        2051,
        32767,
        65504,
        65519,
        65520,
        2**24 + 1,
        2**24 + 3,
        2**31,
    ]
    if dtype.is_floating_point:
        edges += [
            0.5 - 2**-25,
            0.5,
            1.5,
            2.5,
            2**-25,
            3 * 2**-25,
            2**-14,
            2.0**63,
            math.inf,
            math.nan,
        ]
    edges = torch.tensor(edges, dtype=torch.float64 if dtype.is_floating_point else int64)
    return torch.cat([edges.to(dtype), (-edges).to(dtype), bits.view(dtype)])


@pytest.mark.parametrize(("source", "target"), list(itertools.product(LEGAL, LEGAL)), ids=str)
def test_cast(execute, source, target):
    x = awkward_values(source)
    for number, mode in enumerate(MODES):
        if mode not in LEGAL[source].get(target, ()):
            with pytest.raises(sim.Fault, match=r"rounding mode|no such cast"):
                execute("cast", x, target, number, len(x))
            continue
        result = execute("cast", x, target, number, len(x)).view(target)[: len(x)]
        expected = torch.tensor(
            [converted(v, source, target, mode) for v in x.tolist()], dtype=target
        )
        torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True, msg=mode)


def test_float_to_float_loses_the_sign_of_zero(execute):
    result = execute("cast", torch.tensor([-0.0, -0.25]), float32, MODES.index("rint"), 2)
    assert not result.signbit().any()
