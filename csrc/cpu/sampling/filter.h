// The filters: along one axis, the weight of each tap and how it changes with the position.
#pragma once

#include <array>

#include "csrc/cpu/simd/math.h"
#include "csrc/shared/sampling.h"

namespace torch_ascend_ops::cpu::sampling {

// A position's anchor is the nearest pixel for one tap, and otherwise the pixel at or before it.
// `fraction` below is the position less its anchor.
template <int kTaps, typename V>
[[gnu::always_inline]] inline V anchor_of(V position) {
  return kTaps == 1 ? round_to_nearest(position) : round_down(position);
}

template <int kTaps>
inline constexpr int kTapsBeforeAnchor = (kTaps - 1) / 2;

using tao::sampling::kCubicSharpness;

template <int kTaps, typename V>
[[gnu::always_inline]] inline std::array<V, kTaps> weights_at(V fraction) {
  const V rest = 1 - fraction;
  if constexpr (kTaps == 1) {
    return {V{} + 1};
  } else if constexpr (kTaps == 2) {
    return {rest, fraction};
  } else {
    // At a distance d: (a + 2) d^3 - (a + 3) d^2 + 1 up to 1, and a (d - 1) (d - 2)^2 from there.
    constexpr float a = kCubicSharpness;
    const auto inner = [](V gap) { return ((a + 2) * gap - (a + 3)) * (gap * gap) + 1; };
    const V outer = a * fraction * rest;
    return {outer * rest, inner(fraction), inner(rest), outer * fraction};
  }
}

template <int kTaps, typename V>
[[gnu::always_inline]] inline std::array<V, kTaps> slopes_at(V fraction) {
  if constexpr (kTaps == 1) {
    return {V{}};
  } else if constexpr (kTaps == 2) {
    return {V{} - 1, V{} + 1};
  } else {
    constexpr float a = kCubicSharpness;
    const V rest = 1 - fraction;
    const auto inner = [](V gap) { return (3 * (a + 2) * gap - 2 * (a + 3)) * gap; };
    return {a * rest * (rest - 2 * fraction), inner(fraction), -inner(rest),
            a * fraction * (2 * rest - fraction)};
  }
}

// The second derivatives of the cubic's weights. Those of the other filters are 0.
template <typename V>
[[gnu::always_inline]] inline std::array<V, 4> curvatures_at(V fraction) {
  constexpr float a = kCubicSharpness;
  const V rest = 1 - fraction;
  const auto inner = [](V gap) { return 6 * (a + 2) * gap - 2 * (a + 3); };
  return {a * (6 * fraction - 4), inner(fraction), inner(rest), a * (6 * rest - 4)};
}

}  // namespace torch_ascend_ops::cpu::sampling
