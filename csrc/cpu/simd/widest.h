// The widest vectors of 32-bit lanes that the instruction set has, for kernels that are bound by
// arithmetic. On AVX-512 they are twice those of vector.h.
#pragma once

#include "csrc/cpu/simd/gather.h"
#include "csrc/cpu/simd/math.h"

namespace torch_ascend_ops::cpu::widest {

#if defined(__AVX512BW__)
inline constexpr int kBytes = 64;
#else
inline constexpr int kBytes = kVectorBytes;
#endif

using Ints = Vector<int32_t, kBytes>;
using Words = Vector<uint32_t, kBytes>;
using Floats = Vector<float, kBytes>;
inline constexpr int kLanes = kLanesOf<Ints>;

inline Ints lane_numbers() { return cpu::lane_numbers<Ints>(); }

inline Floats to_floats(Ints wholes) { return __builtin_convertvector(wholes, Floats); }

// Ties go to the even neighbour. The values must fit.
inline Ints round_to_ints(Floats values) {
#if defined(__AVX512BW__)
  return Ints(_mm512_maskz_cvtps_epi32(-1, values));
#elif defined(__AVX2__)
  return Ints(_mm256_cvtps_epi32(values));
#elif defined(__aarch64__)
  return Ints(vcvtnq_s32_f32(values));
#elif defined(__SSE2__)
  return Ints(_mm_cvtps_epi32(values));
#else
  return __builtin_convertvector(round_to_nearest(values), Ints);
#endif
}

inline constexpr unsigned kAllLanes = (1u << kLanes) - 1;

// Bit i says whether lane i is negative, as it is where a comparison holds.
inline unsigned sign_bits(Ints values) {
#if defined(__AVX512BW__)
  return _mm512_movepi32_mask(__m512i(values));
#elif defined(__SSE2__)
  return lane_bits(values);
#elif defined(__aarch64__)
  return vaddvq_s32((values < 0) & Ints{1, 2, 4, 8});
#else
  return lane_bits(values < 0);
#endif
}

// Of x0 y0 x1 y1 ..., in two vectors: the x (kPart 0) or the y.
template <int kPart>
inline Floats deinterleave(Floats first, Floats second) {
#if defined(__clang__)
  return from_lanes<Floats>(
      [&](int lane) { return (2 * lane < kLanes ? first : second)[(2 * lane + kPart) % kLanes]; });
#else
  return __builtin_shuffle(first, second, lane_numbers() * 2 + kPart);
#endif
}

}  // namespace torch_ascend_ops::cpu::widest
