// Filter: the weights of a point's taps along each axis, from the fraction of its position.
#pragma once

#include "kernel_operator.h"

#include "../arrays.h"

namespace tao::sampling {

template <int32_t kRank>
class Weights {
 public:
  // `arrays` has one for each tap of each axis.
  __aicore__ inline Weights(const Arrays& arrays, int32_t taps) : arrays_(arrays), taps_(taps) {}

  __aicore__ inline Floats Of(int32_t axis, int32_t tap) const {
    return arrays_[tap * kRank + axis];
  }

  // Ordered by tap, and then by axis.
  __aicore__ inline const Arrays& arrays() const { return arrays_; }

  // Where Weigh expects the fractions, an array for each axis.
  __aicore__ inline Arrays fractions() const { return arrays_.From(taps_ / 2 * kRank); }

  // The axes of a tap are adjacent, so each instruction serves them all. Nearest has no weights.
  __aicore__ inline void Weigh(int32_t lanes) const {
    if (taps_ == 1) return;
    const int32_t count = (kRank - 1) * arrays_.pitch + lanes;
    const Floats before = Of(0, taps_ / 2 - 1);
    const Floats after = Of(0, taps_ / 2);
    SubtractFrom(before, 1.0f, after, count);
    if (taps_ == 2) return;

    // With the fraction t, u = 1 - t, p = t u^2 and q = t^2 u:
    //   w0 = a p,  w1 = u + p - (a + 1) q,  w2 = t + q - (a + 1) p,  w3 = a q
    const Floats first = Of(0, 0);
    const Floats last = Of(0, 3);
    AscendC::Mul(first, before, after, count);
    AscendC::Mul(last, first, after, count);
    AscendC::Mul(first, first, before, count);
    AscendC::Add(before, before, first, count);
    AscendC::Axpy(before, last, -(kCubicSharpness + 1), count);
    AscendC::Add(after, after, last, count);
    AscendC::Axpy(after, first, -(kCubicSharpness + 1), count);
    AscendC::Muls(first, first, kCubicSharpness, count);
    AscendC::Muls(last, last, kCubicSharpness, count);
  }

 private:
  const Arrays arrays_;
  const int32_t taps_;
};

}  // namespace tao::sampling
