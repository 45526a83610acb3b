// The arithmetic of the linear and cubic filters, whichever way the vectors run. Every kernel sums
// in this one order, so the layout does not change the bits.
//
// `row(offset, is_last)` stands for the taps along x that start `offset` from a cell's first pixel.
// It returns a function from a tap and a channel, as compile-time indices, to their pixels.
// `is_last` says, as a type, whether the row is the last along y.
#pragma once

#include "csrc/cpu/sampling/tile.h"

namespace torch_ascend_ops::cpu::sampling {

template <int kIndex>
using Index = std::integral_constant<int, kIndex>;

template <int kCount, typename Visit>
[[gnu::always_inline]] inline void for_each_index(Visit visit) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) __attribute__((always_inline)) {
    (visit(Index<kIndex>{}), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

// From a cell's first pixel. On an axis shorter than the cell, the unused taps repeat the last.
inline int64_t tap_offset(const Layout& layout, int axis, int tap) {
  return (tap < 2 ? tap : std::min<int64_t>(tap, layout.sizes[axis] - 1)) * layout.strides[axis];
}

// A NaN weight marks a pixel that is not used: see kUnusedWeight.
template <bool kMasks, typename V>
[[gnu::always_inline]] inline V weighted(V pixel, V weight) {
  return !kMasks ? pixel * weight : (weight == weight ? pixel * weight : V{});
}

// The cubic, as sums along x, then y, then z. kAxes is not used: a loop over the slices costs
// nothing beside their sixteen pixels, and halves the code.
template <typename V, int kAxes, int kTaps>
class Blend {
 public:
  template <typename AxisWeight>
  [[gnu::always_inline]] Blend(const Layout& layout, AxisWeight axis_weight) {
    for_each_index<kTaps>([&](int tap) {
      for_each_index<2>([&](int axis) { weights_[axis][tap] = axis_weight(axis, tap); });
      weights_[2][tap] = layout.axes == 3 ? axis_weight(2, tap) : V{} + 1;
    });
  }

  template <bool kMasks, int kChannels, typename Row>
  [[gnu::always_inline]] std::array<V, kChannels> sum(const Layout& layout, Row row) const {
    std::array<V, kChannels> total{}, slice;
    const int slices = layout.axes == 3 ? kTaps : 1;
#pragma GCC unroll 1
    for (int z = 0; z < slices; ++z) {
      for_each_index<kTaps>([&](auto y) {
        const auto pixel = row(tap_offset(layout, 1, y) + tap_offset(layout, 2, z),
                               std::bool_constant<y == kTaps - 1>{});
        for_each_index<kChannels>([&](auto channel) {
          const auto term = [&](auto x) {
            return weighted<kMasks>(pixel(x, channel), weights_[0][x]);
          };
          const V line =
              (term(Index<0>{}) + term(Index<1>{})) + (term(Index<2>{}) + term(Index<3>{}));
          const V share = weighted<kMasks>(line, weights_[1][y]);
          slice[channel] = y == 0 ? share : slice[channel] + share;
        });
      });
      for_each_index<kChannels>(
          [&](int channel) { total[channel] += weighted<kMasks>(slice[channel], weights_[2][z]); });
    }
    return total;
  }

 private:
  V weights_[kMaxAxes][kTaps];
};

// The linear filter, with a weight for each corner. Bit i of a corner's number is its tap on axis
// i.
template <typename V, int kAxes>
class Blend<V, kAxes, 2> {
 public:
  template <typename AxisWeight>
  [[gnu::always_inline]] Blend(const Layout&, AxisWeight axis_weight) {
#pragma GCC unroll 8
    for (int corner = 0; corner < kCorners; ++corner) {
      weights_[corner] = axis_weight(0, corner & 1) * axis_weight(1, corner >> 1 & 1);
      if constexpr (kAxes == 3) weights_[corner] *= axis_weight(2, corner >> 2);
    }
  }

  template <bool kMasks, int kChannels, typename Row>
  [[gnu::always_inline]] std::array<V, kChannels> sum(const Layout& layout, Row row) const {
    std::array<V, kChannels> total;
    for_each_index<kCorners / 2>([&](auto line) {
      const auto pixel = row(line % 2 * layout.strides[1] + line / 2 * layout.strides[2],
                             std::bool_constant<line % 2 == 1>{});
      for_each_index<kChannels>([&](auto channel) {
        const V both = weighted<kMasks>(pixel(Index<0>{}, channel), weights_[2 * line]) +
                       weighted<kMasks>(pixel(Index<1>{}, channel), weights_[2 * line + 1]);
        total[channel] = line == 0 ? both : total[channel] + both;
      });
    });
    return total;
  }

 private:
  static constexpr int kCorners = 1 << kAxes;
  V weights_[kCorners];
};

// A point with no tap outside is left as it is, even by a fill that is inf or NaN.
template <typename V>
[[gnu::always_inline]] inline V with_fill(V total, V fill_weight, V fill) {
  return fill_weight == 0 ? total : total + fill_weight * fill;
}

}  // namespace torch_ascend_ops::cpu::sampling
