// The unit of work of background_replace.
#pragma once

#include <c10/util/bit_cast.h>

#include <cstdint>

#include "csrc/cpu/simd/vector.h"

namespace torch_ascend_ops::cpu {

// A contiguous stretch of the output with its operands. One weight serves `spread` elements.
template <typename Pixel, typename Weight>
struct Run {
  const Pixel* background;
  const Pixel* source;
  const Weight* weights;
  Pixel* output;
  int64_t weight_count;
  int64_t spread;

  Run part(int64_t first_weight, int64_t count) const {
    const int64_t at = first_weight * spread;
    return {background + at, source + at, weights + first_weight, output + at, count, spread};
  }
};

// Most of a matte is all 0 or all 1, where bytes need only be copied. Floats would gain little:
// they are bound by memory, and the side with weight 0 may still bring a NaN.
template <int kWeights, int kSpread>
[[gnu::always_inline]] inline bool copy_if_solid(const uint8_t* background, const uint8_t* source,
                                                 const float* weights, uint8_t* output) {
  const auto first = load<uint32_t>(weights);
  if (first != 0 && first != c10::bit_cast<uint32_t>(1.0f)) return false;
  uint32_t differences = 0;
  for (int i = 0; i < kWeights; ++i) differences |= load<uint32_t>(weights + i) ^ first;
  if (differences != 0) return false;
  const uint8_t* chosen = first == 0 ? background : source;
  for (int byte = 0; byte < kWeights * kSpread; byte += kVectorBytes) {
    store(output + byte, load<Vector<uint8_t>>(chosen + byte));
  }
  return true;
}

}  // namespace torch_ascend_ops::cpu
