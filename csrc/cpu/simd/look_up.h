// A byte shuffle whose table is known only at run time.
#pragma once

#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

// Byte i of the result is `bytes[sources[i]]`, for sources below 16. Slow without kHasTableShuffle.
inline Segment look_up_bytes(Segment bytes, Segment sources) {
#if defined(__AVX2__)
  return Segment(_mm_shuffle_epi8(__m128i(bytes), __m128i(sources)));
#elif defined(__aarch64__)
  return Segment(vqtbl1q_u8(uint8x16_t(bytes), uint8x16_t(sources)));
#else
  return from_lanes<Segment>([&](int lane) { return bytes[sources[lane]]; });
#endif
}

}  // namespace torch_ascend_ops::cpu
