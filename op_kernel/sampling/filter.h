// Filter: the weights of a point's taps along each axis, from the fraction of its position.
#pragma once

#include "kernel_operator.h"

#include "tile.h"

namespace tao::sampling {

constexpr float kCubicSharpness = -0.75f;  // Keys' a, as in torch and OpenCV.

template <int32_t kRank>
class Weights {
 public:
  // `arrays` has one for each tap of each axis.
  __aicore__ inline Weights(const Arrays& arrays, int32_t taps) : arrays_(arrays), taps_(taps) {}

  __aicore__ inline Floats Of(int32_t axis, int32_t tap) const {
    return arrays_[tap * kRank + axis];
  }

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

    // With the linear weights u and t, the outer cubic ones are a * t * u * u and a * t * u * t.
    // An inner one is the linear one, plus its outer neighbour over a, less (a + 1) / a of the
    // other.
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
