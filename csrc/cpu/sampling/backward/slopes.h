// From a value at each corner of a cell to the sample that they give, and its derivatives.
//
// sample = sum over corners of value * weight_x * weight_y (* weight_z). The derivative along an
// axis has that axis's slopes in place of its weights.
#pragma once

#include "csrc/cpu/sampling/scatter/corners.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// The derivatives of a cell's weights by the position.
template <typename Real, int kTaps>
struct Slopes {
  // A pair's are opposite, so only the second is kept: `Axis::pair_slope`.
  static constexpr int kKept = kTaps == 2 ? 1 : kTaps;

  Vector<Real> kept[kMaxAxes][kKept];

  Vector<Real> along(int axis, int tap) const {
    if constexpr (kTaps == 2) return tap == 0 ? -kept[axis][0] : kept[axis][0];
    return kept[axis][tap];
  }

  void set(int axis, const std::array<Vector<Real>, kKept>& slopes) {
#pragma GCC unroll 4
    for (int tap = 0; tap < kKept; ++tap) kept[axis][tap] = slopes[tap];
  }

  void set(int axis, const Window<Vector<Real>, kTaps>& window) {
    if constexpr (kTaps == 2) {
      kept[axis][0] = window.used[1] ? window.slopes[1] : -window.slopes[0];
    } else {
      set(axis, window.slopes);
    }
  }
};

// Returns the sample, and then its derivative along each of the first kAxes axes. An unused corner
// is masked, not weighted by 0, since its value may be inf or NaN; kMasks is false if none is.
template <int kAxes, bool kMasks = true, typename Real, int kTaps>
[[gnu::always_inline]] inline std::array<Vector<Real>, kAxes + 1> differentiate(
    const Cell<Real, kTaps>& cell, const Slopes<Real, kTaps>& slopes, const Vector<Real>* values) {
  using V = Vector<Real>;
  if constexpr (kAxes == 0) {
    return {*values};
  } else {
    constexpr int kAxis = kAxes - 1, kStep = kAxis == 0 ? 1 : (kAxis == 1 ? kTaps : kTaps * kTaps);
    std::array<V, kAxes + 1> sums{};
    const auto add_tap = [&](int tap, bool is_first) __attribute__((always_inline)) {
      auto parts = differentiate<kAxis, kMasks>(cell, slopes, values + tap * kStep);
      V weight = cell.weights[kAxis][tap];
      if constexpr (kMasks) {
        const auto is_used = weight == weight;
#pragma GCC unroll 3
        for (V& part : parts) part = is_used ? part : V{};
        weight = is_used ? weight : V{};
      }
      const auto add = [&](V& sum, V a, V b) { sum = is_first ? a * b : multiply_add(a, b, sum); };
#pragma GCC unroll 3
      for (int part = 0; part < kAxes; ++part) add(sums[part], parts[part], weight);
      if constexpr (kTaps == 2) {
        sums[kAxes] = is_first ? parts[0] : (parts[0] - sums[kAxes]) * slopes.along(kAxis, 1);
      } else {
        add(sums[kAxes], parts[0], slopes.along(kAxis, tap));
      }
    };
    if constexpr (kTaps == 2 || kAxis == 0) {
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) add_tap(tap, tap == 0);
    } else {
#pragma GCC unroll 1
      for (int tap = 0; tap < kTaps; ++tap) add_tap(tap, false);
    }
    return sums;
  }
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
