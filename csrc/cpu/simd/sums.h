// Sums across the lanes of vectors.
#pragma once

#include "csrc/cpu/simd/reals.h"

namespace torch_ascend_ops::cpu {

// Lane i is the sum of the lanes of `vectors[i]`.
template <typename Real>
[[gnu::always_inline]] inline Vector<Real> sum_each(const Vector<Real> (&vectors)[kWidth<Real>]) {
#if defined(__AVX2__)
  if constexpr (std::is_same_v<Real, float>) {
    // Two shuffles and an addition, which are faster than the instruction that does the same.
    const auto add_pairs = [](__m256 a, __m256 b) {
      return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)) +
             _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
    };
    const __m256 a =
        add_pairs(add_pairs(vectors[0], vectors[1]), add_pairs(vectors[2], vectors[3]));
    const __m256 b =
        add_pairs(add_pairs(vectors[4], vectors[5]), add_pairs(vectors[6], vectors[7]));
    return _mm256_blend_ps(a, b, 0xf0) + _mm256_permute2f128_ps(a, b, 0x21);
  }
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<Real, float>) {
    return vpaddq_f32(vpaddq_f32(vectors[0], vectors[1]), vpaddq_f32(vectors[2], vectors[3]));
  }
#endif
  Vector<Real> sums{};
#pragma GCC unroll 8
  for (int lane = 0; lane < kWidth<Real>; ++lane) {
    sums += from_lanes<Vector<Real>>([&](int index) { return vectors[index][lane]; });
  }
  return sums;
}

}  // namespace torch_ascend_ops::cpu
