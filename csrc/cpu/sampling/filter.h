// The filters: along one axis, the weight of each tap and how it changes with the position.
#pragma once

#include <array>

#include "csrc/cpu/simd/math.h"

namespace torch_ascend_ops::cpu::sampling {

// A position's anchor is the nearest pixel for one tap, and otherwise the pixel at or before it.
// `fraction` below is the position less its anchor.
template <int kTaps, typename V>
[[gnu::always_inline]] inline V anchor_of(V position) {
  return kTaps == 1 ? round_to_nearest(position) : round_down(position);
}

template <int kTaps>
inline constexpr int kTapsBeforeAnchor = (kTaps - 1) / 2;

// The free parameter of Keys' cubic, as in torch and OpenCV.
inline constexpr float kKeys = -0.75f;

template <int kTaps, typename V>
[[gnu::always_inline]] inline std::array<V, kTaps> weights_at(V fraction) {
  const V rest = 1 - fraction;
  if constexpr (kTaps == 1) {
    return {V{} + 1};
  } else if constexpr (kTaps == 2) {
    return {rest, fraction};
  } else {
    const auto inner = [](V gap) { return ((kKeys + 2) * gap - (kKeys + 3)) * (gap * gap) + 1; };
    const V outer = kKeys * fraction * rest;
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
    const V rest = 1 - fraction;
    const auto inner = [](V gap) { return (3 * (kKeys + 2) * gap - 2 * (kKeys + 3)) * gap; };
    return {kKeys * rest * (rest - 2 * fraction), inner(fraction), -inner(rest),
            kKeys * fraction * (2 * rest - fraction)};
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
