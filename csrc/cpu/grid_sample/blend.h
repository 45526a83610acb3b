// The arithmetic of bilinear mode, whichever way the vectors run.
#pragma once

#include "csrc/cpu/grid_sample/block.h"

namespace torch_ascend_ops::cpu::sampling {

// The weighted sum of a cell's corners. Bit i of a corner's number is its side on axis i.
template <typename V, int kAxes>
class Blend {
 public:
  static constexpr int kCorners = 1 << kAxes;

  template <typename AxisWeight>
  [[gnu::always_inline]] explicit Blend(AxisWeight axis_weight) {
#pragma GCC unroll 8
    for (int corner = 0; corner < kCorners; ++corner) {
      weights_[corner] = axis_weight(0, corner & 1) * axis_weight(1, corner >> 1 & 1);
      if constexpr (kAxes == 3) weights_[corner] *= axis_weight(2, corner >> 2);
    }
  }

  // `row(offset)` gives the two corners that are neighbours along x, `offset` from the first two.
  // An unused corner is masked, not weighted by 0, since its pixel may be inf or NaN.
  template <bool kAllUsed, typename Row>
  [[gnu::always_inline]] V sum(const Layout& layout, Row row) const {
    const auto term = [&](int corner, V pixel) {
      const V weight = weights_[corner];
      return kAllUsed ? pixel * weight : (weight == weight ? pixel * weight : V{});
    };
    V total{};
#pragma GCC unroll 4
    for (int corner = 0; corner < kCorners; corner += 2) {
      const auto [left, right] =
          row((corner & 2 ? layout.strides[1] : 0) + (corner & 4 ? layout.strides[2] : 0));
      const V both = term(corner, left) + term(corner + 1, right);
      total = corner == 0 ? both : total + both;
    }
    return total;
  }

 private:
  V weights_[kCorners];
};

}  // namespace torch_ascend_ops::cpu::sampling
