// The arithmetic of the linear and cubic filters, whichever way the vectors run. Every kernel sums
// in this one order, so the layout does not change the bits.
//
// `row(offset, is_last)` stands for the taps along x that start `offset` from a cell's first pixel.
// It returns a function from a tap and a channel, as compile-time indices, to their pixels.
// With kMarksLastRow, `is_last` says as a type whether the row is the last along y.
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

// `total + pixel * weight`, or the first term of a sum. A NaN weight marks a pixel that is not
// used: see kUnusedWeight.
template <bool kMasks, typename V>
[[gnu::always_inline]] inline V add_term(bool is_first, V total, V pixel, V weight) {
  if constexpr (kMasks) {
    const auto is_used = weight == weight;
    pixel = is_used ? pixel : V{}, weight = is_used ? weight : V{};
  }
  return is_first ? pixel * weight : multiply_add(pixel, weight, total);
}

// The cubic sums along x, and then over the rows. Loops over the rows keep the code small, and the
// values in registers.
template <typename V, int kAxes, int kTaps, typename AxisWeight>
class Blend {
 public:
  [[gnu::always_inline]] explicit Blend(AxisWeight axis_weight) : axis_weight_(axis_weight) {}

  template <bool kMasks, int kChannels, bool kMarksLastRow, typename Row>
  [[gnu::always_inline]] std::array<V, kChannels> sum(const Layout& layout, Row row) const {
    std::array<V, kChannels> total{};
    const auto add_row = [&](int64_t offset, V weight, auto is_last) {
      const auto pixel = row(offset, is_last);
      for_each_index<kChannels>([&](auto channel) {
        V line{};
        for_each_index<kTaps>([&](auto x) {
          line = add_term<kMasks>(x == 0, line, pixel(x, channel), axis_weight_(0, x));
        });
        total[channel] = add_term<kMasks>(false, total[channel], line, weight);
      });
    };
    constexpr int kSlices = kAxes == 3 ? kTaps : 1;
    const int64_t last_row = tap_offset(layout, 1, kTaps - 1);
#pragma GCC unroll 1
    for (int z = 0; z < kSlices; ++z) {
      const int64_t slice = tap_offset(layout, 2, z);
      const auto row_weight = [&](int y) {
        return kAxes == 3 ? axis_weight_(1, y) * axis_weight_(2, z) : axis_weight_(1, y);
      };
      int64_t offset = 0;
      constexpr int kPlainRows = kTaps - kMarksLastRow;
#pragma GCC unroll 1
      for (int y = 0; y < kPlainRows; ++y, offset += layout.strides[1]) {
        add_row(slice + std::min(offset, last_row), row_weight(y), std::false_type{});
      }
      if constexpr (kMarksLastRow)
        add_row(slice + last_row, row_weight(kTaps - 1), std::true_type{});
    }
    return total;
  }

 private:
  AxisWeight axis_weight_;
};

// The linear filter has a weight for each corner. Bit i of a corner's number is its tap on axis i.
template <typename V, int kAxes, typename AxisWeight>
class Blend<V, kAxes, 2, AxisWeight> {
 public:
  [[gnu::always_inline]] explicit Blend(AxisWeight axis_weight) {
#pragma GCC unroll 8
    for (int corner = 0; corner < kCorners; ++corner) {
      V row_weight = axis_weight(1, corner >> 1 & 1);
      if constexpr (kAxes == 3) row_weight *= axis_weight(2, corner >> 2);
      weights_[corner] = axis_weight(0, corner & 1) * row_weight;
    }
  }

  template <bool kMasks, int kChannels, bool, typename Row>
  [[gnu::always_inline]] std::array<V, kChannels> sum(const Layout& layout, Row row) const {
    // One sum for each slice, so that neither waits for the other.
    std::array<V, kChannels> totals[kAxes - 1]{};
    for_each_index<kCorners / 2>([&](auto line) {
      const auto pixel = row(line % 2 * layout.strides[1] + line / 2 * layout.strides[2],
                             std::bool_constant<line % 2 == 1>{});
      for_each_index<kChannels>([&](auto channel) {
        V& total = totals[line / 2][channel];
        for_each_index<2>([&](auto x) {
          total =
              add_term<kMasks>(line % 2 + x == 0, total, pixel(x, channel), weights_[2 * line + x]);
        });
      });
    });
    if constexpr (kAxes == 3) {
      for_each_index<kChannels>([&](int channel) { totals[0][channel] += totals[1][channel]; });
    }
    return totals[0];
  }

 private:
  static constexpr int kCorners = 1 << kAxes;
  V weights_[kCorners];
};

// `axis_weight(axis, tap)` gives a V.
template <typename V, int kAxes, int kTaps, typename AxisWeight>
[[gnu::always_inline]] inline auto blend_with(AxisWeight axis_weight) {
  return Blend<V, kAxes, kTaps, AxisWeight>(axis_weight);
}

// A point with no tap outside is left as it is, even by a fill that is inf or NaN.
template <typename V>
[[gnu::always_inline]] inline V with_fill(V total, V fill_weight, V fill) {
  return fill_weight == 0 ? total : total + fill_weight * fill;
}

}  // namespace torch_ascend_ops::cpu::sampling
