// The derivatives of the filter: from a number at each tap of a point to the slope along each axis
// of the surface through them.
#pragma once

#include "kernel_operator.h"

#include "../locate/filter.h"
#include "buffers.h"

namespace tao::sampling {

template <int32_t kRank>
class Derivatives {
 public:
  // `values` has an array for each tap, in the order ([z,] y, x).
  __aicore__ inline Derivatives(AscendC::TPipe& pipe, const PointsGradientBuffers& buffers,
                                const Tiles& tiles, int32_t taps, const Arrays& values)
      : is_cubic_(taps == 4),
        lanes_(tiles.lanes),
        values_(values),
        arrays_(ReserveArrays(pipe, buffers.weights, tiles)),
        weights_(arrays_, taps),
        weight_slopes_(ReserveArrays(pipe, buffers.weight_slopes, tiles)),
        sums_(ReserveArrays(pipe, buffers.cubic_sums, tiles)) {}

  // Where Find expects the fractions, an array for each axis.
  __aicore__ inline Arrays fractions() const { return is_cubic_ ? weights_.fractions() : arrays_; }

  // Uses up the values and the fractions, whose arrays are then free.
  __aicore__ inline void Find() const {
    if (!is_cubic_) return FindLinear();
    FindWeightSlopes();
    weights_.Weigh(lanes_);
    SumCubic<kRank - 1>(0);
  }

  __aicore__ inline Floats Along(int32_t axis) const {
    return is_cubic_ ? sums_[CubicArraysBefore(kRank - 1) + 1 + axis] : values_[1 << axis];
  }

 private:
  // Each axis halves the values in place: the first half becomes their interpolation along it, and
  // the second their difference. The differences that earlier axes left are interpolated too.
  __aicore__ inline void FindLinear() const {
    for (int32_t axis = kRank - 1; axis >= 0; --axis) {
      const int32_t step = 1 << axis;
      for (int32_t start = 0; start < 1 << kRank; start = start == 0 ? 2 * step : 2 * start) {
        const Arrays near = values_.From(start);
        const Arrays far = near.From(step);
        AscendC::Sub(far[0], far[0], near[0], (step - 1) * values_.pitch + lanes_);
        if (axis == 0 && start == 0) continue;  // The value itself is not needed.
        for (int32_t i = 0; i < step; ++i) {
          AscendC::MulAddDst(near[i], far[i], arrays_[axis], lanes_);
        }
      }
    }
  }

  // Each is a quadratic in the fraction. As in Weights, one instruction serves all the axes.
  __aicore__ inline void FindWeightSlopes() const {
    constexpr float a = kCubicSharpness;
    const float factors[4][3] = {{3 * a, -4 * a, a},
                                 {3 * a + 6, -2 * a - 6, 0},
                                 {-3 * a - 6, 4 * a + 6, -a},
                                 {-3 * a, 2 * a, 0}};
    const int32_t count = (kRank - 1) * arrays_.pitch + lanes_;
    const Floats fraction = weights_.fractions()[0];
    for (int32_t tap = 0; tap < 4; ++tap) {
      const Floats slope = weight_slopes_[tap * kRank];
      AscendC::Muls(slope, fraction, factors[tap][0], count);
      AscendC::Adds(slope, slope, factors[tap][1], count);
      AscendC::Mul(slope, slope, fraction, count);
      AscendC::Adds(slope, slope, factors[tap][2], count);
    }
  }

  // Over the axes up to kAxis, from the given tap. That axis's sums get the interpolated value, and
  // then its derivative along each of these axes.
  template <int32_t kAxis>
  __aicore__ inline void SumCubic(int32_t first_tap) const {
    const Arrays sums = sums_.From(CubicArraysBefore(kAxis));
    for (int32_t tap = 0; tap < 4; ++tap) {
      Arrays terms = values_.From(first_tap + tap);
      if constexpr (kAxis > 0) {
        SumCubic<kAxis - 1>(first_tap + (tap << 2 * kAxis));
        terms = sums_.From(CubicArraysBefore(kAxis - 1));
      }
      for (int32_t i = kAxis == kRank - 1 ? 1 : 0; i <= kAxis; ++i) {
        AddProduct(sums[i], terms[i], weights_.Of(kAxis, tap), tap == 0);
      }
      AddProduct(sums[kAxis + 1], terms[0], weight_slopes_[tap * kRank + kAxis], tap == 0);
    }
  }

  __aicore__ inline void AddProduct(const Floats& sum, const Floats& term, const Floats& factor,
                                    bool is_first) const {
    if (is_first) return AscendC::Mul(sum, term, factor, lanes_);
    AscendC::MulAddDst(sum, term, factor, lanes_);
  }

  const bool is_cubic_;
  const int32_t lanes_;
  const Arrays values_;
  const Arrays arrays_;  // The linear filter's fractions, or the cubic's weights.
  const Weights<kRank> weights_;
  const Arrays weight_slopes_;
  const Arrays sums_;
};

}  // namespace tao::sampling
