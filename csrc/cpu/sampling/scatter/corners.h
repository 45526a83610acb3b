// The corners of a cell: its pixels, numbered with x running fastest.
#pragma once

#include <bit>

#include "csrc/cpu/sampling/locate.h"

namespace torch_ascend_ops::cpu::sampling {

template <typename Real>
inline constexpr int kTileVectors = kTilePoints / kWidth<Real>;

// Where the image is shorter than the cell, the corners that stick out are unused, and step onto
// the last pixel.
struct Corners {
  static constexpr int kMost = 4 * 4 * 4;

  Corners(const Layout& layout, Filter filter) {
    steps[0] = 0;
    for (int axis = 0; axis < layout.axes; ++axis) {
      const int before = count;
      for (int64_t tap = 1; tap < static_cast<int>(filter); ++tap) {
        const int64_t step = std::min(tap, layout.sizes[axis] - 1) * layout.strides[axis];
#pragma GCC unroll 1
        for (int corner = 0; corner < before; ++corner) {
          steps[count++] = in_register(steps[corner] + step);
        }
      }
    }
  }

  int64_t extent() const { return steps[count - 1]; }

  int count = 1;
  int64_t steps[kMost];  // from the cell's first pixel
};

constexpr int tap_of(int corner, int axis, int taps) {
  return corner >> axis * std::countr_zero(unsigned(taps)) & (taps - 1);
}

// Of one corner, for a vector of points. A weight of 0 would not keep an infinite value out of a
// pixel that the point does not use.
template <typename Real>
struct CornerWeight {
  Vector<Real> value;
  MaskFor<Vector<Real>> is_used;

  Vector<Real> times(Vector<Real> factor) const {
    return Vector<Real>(MaskFor<Vector<Real>>(value * factor) & is_used);
  }
};

// The cell was located with kUnusedWeight<Real>.
template <int kAxes, typename Real, int kTaps>
[[gnu::always_inline]] inline CornerWeight<Real> weigh_corner(const Cell<Real, kTaps>& cell,
                                                              int corner) {
  if constexpr (kTaps == 1) {
    return {splat<Vector<Real>>(Real{1}), cell.fill_weight == 0};
  } else {
    Vector<Real> weight = cell.weights[0][tap_of(corner, 0, kTaps)];
#pragma GCC unroll 2
    for (int axis = 1; axis < kAxes; ++axis)
      weight *= cell.weights[axis][tap_of(corner, axis, kTaps)];
    return {weight, weight == weight};
  }
}

// For one point: pixel[steps[corner] + channel] += weight_of(corner) * values[channel]. The
// channels lie side by side, and fill whole vectors.
template <int kCorners, typename Real>
[[gnu::always_inline]] inline void add_to_corners(Real* pixel, const int64_t* steps, auto weight_of,
                                                  const Real* values, int channels) {
  Vector<Real> weights[kCorners];
#pragma GCC unroll 8
  for (int corner = 0; corner < kCorners; ++corner) {
    weights[corner] = splat<Vector<Real>>(weight_of(corner));
  }
  int channel = 0;
  do {
    const Vector<Real> value = load_reals(values + channel);
    Real* const first = in_register(pixel + channel);
#pragma GCC unroll 8
    for (int corner = 0; corner < kCorners; ++corner) {
      Real* const sum = first + steps[corner];
      store(sum, multiply_add(weights[corner], value, load_reals(sum)));
    }
  } while ((channel += kWidth<Real>) < channels);
}

}  // namespace torch_ascend_ops::cpu::sampling
