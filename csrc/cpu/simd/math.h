// The arithmetic and the tests that the compiler's vector types lack. Where it makes sense, V may
// also be a plain number.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include "csrc/cpu/simd/vector.h"

namespace torch_ascend_ops::cpu {

// Both give `limit` for NaN.
template <typename V>
inline V at_least(V value, V limit) {
  return value > limit ? value : limit;
}

template <typename V>
inline V at_most(V value, V limit) {
  return value < limit ? value : limit;
}

// With a constant limit, GCC would make these of a comparison and a blend.
#if defined(__AVX2__)
inline Vector<float> at_least(Vector<float> value, Vector<float> limit) {
  return _mm256_max_ps(value, limit);
}
inline Vector<float> at_most(Vector<float> value, Vector<float> limit) {
  return _mm256_min_ps(value, limit);
}
inline Vector<double> at_least(Vector<double> value, Vector<double> limit) {
  return _mm256_max_pd(value, limit);
}
inline Vector<double> at_most(Vector<double> value, Vector<double> limit) {
  return _mm256_min_pd(value, limit);
}
#endif

// These use the masked instructions with a full mask: GCC 12 warns inside its own plain forms.
#if defined(__AVX512F__)
inline Vector<float, 64> at_least(Vector<float, 64> value, Vector<float, 64> limit) {
  return _mm512_maskz_max_ps(-1, value, limit);
}
inline Vector<float, 64> at_most(Vector<float, 64> value, Vector<float, 64> limit) {
  return _mm512_maskz_min_ps(-1, value, limit);
}
inline Vector<float, 64> round_down(Vector<float, 64> value) {
  return _mm512_mask_floor_ps(value, -1, value);
}
inline Vector<float, 64> multiply_add(Vector<float, 64> a, Vector<float, 64> b,
                                      Vector<float, 64> c) {
  return _mm512_fmadd_ps(a, b, c);
}
#endif

// Gives `low` for NaN.
template <typename V>
inline V clamp_between(V value, V low, V high) {
  return at_most(at_least(value, low), high);
}

template <typename V>
inline V magnitude(V value) {
  return at_least(value, -value);
}

// Ties go to the even neighbour.
template <typename V>
inline V round_to_nearest(V value) {
  if constexpr (std::floating_point<V>) {
    return std::nearbyint(value);
  } else {
    // From this power of two up, every number is whole: an addition does the rounding.
    using Real = std::remove_cvref_t<decltype(value[0])>;
    constexpr Real kWhole = 1 / std::numeric_limits<Real>::epsilon();
    const V rounder = value < 0 ? -kWhole : kWhole;
    return magnitude(value) < kWhole ? value + rounder - rounder : value;
  }
}

template <typename V>
inline V round_down(V value) {
  const V nearest = round_to_nearest(value);
  return nearest > value ? nearest - 1 : nearest;
}

// Whether `multiply_add` rounds once.
#if defined(__AVX2__) || defined(__aarch64__)
inline constexpr bool kFusesMultiplyAdd = true;
#else
inline constexpr bool kFusesMultiplyAdd = false;
#endif

template <typename V>
inline V multiply_add(V a, V b, V c) {
  return a * b + c;
}

#if defined(__AVX2__)
inline Vector<float> multiply_add(Vector<float> a, Vector<float> b, Vector<float> c) {
  return _mm256_fmadd_ps(a, b, c);
}
inline Vector<double> multiply_add(Vector<double> a, Vector<double> b, Vector<double> c) {
  return _mm256_fmadd_pd(a, b, c);
}
#elif defined(__aarch64__)
inline Vector<float> multiply_add(Vector<float> a, Vector<float> b, Vector<float> c) {
  return vfmaq_f32(c, a, b);
}
inline Vector<double> multiply_add(Vector<double> a, Vector<double> b, Vector<double> c) {
  return vfmaq_f64(c, a, b);
}
#endif

#if defined(__AVX2__)
inline constexpr int kRoundToNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
inline Vector<float> round_to_nearest(Vector<float> value) {
  return _mm256_round_ps(value, kRoundToNearest);
}
inline Vector<double> round_to_nearest(Vector<double> value) {
  return _mm256_round_pd(value, kRoundToNearest);
}
inline Vector<float> round_down(Vector<float> value) { return _mm256_floor_ps(value); }
inline Vector<double> round_down(Vector<double> value) { return _mm256_floor_pd(value); }
#elif defined(__aarch64__)
inline Vector<float> round_to_nearest(Vector<float> value) { return vrndnq_f32(value); }
inline Vector<float> round_down(Vector<float> value) { return vrndmq_f32(value); }
inline Vector<double> round_down(Vector<double> value) { return vrndmq_f64(value); }
#endif

// These three take the result of a comparison. Bit i of this one is the sign of lane i, so it also
// takes any other signed integers.
template <typename Mask>
inline unsigned lane_bits(Mask mask) {
#if defined(__AVX2__)
  if constexpr (sizeof(mask[0]) == sizeof(float)) return _mm256_movemask_ps(__m256(mask));
  if constexpr (sizeof(mask[0]) == sizeof(double)) return _mm256_movemask_pd(__m256d(mask));
#elif defined(__SSE2__)
  if constexpr (sizeof(mask[0]) == sizeof(float)) return _mm_movemask_ps(__m128(mask));
#endif
  unsigned bits = 0;
  for (int lane = 0; lane < kLanesOf<Mask>; ++lane) bits |= unsigned{mask[lane] < 0} << lane;
  return bits;
}

template <typename Mask>
inline bool all_true(Mask mask) {
#if defined(__aarch64__)
  return vminvq_u32(uint32x4_t(mask)) != 0;
#else
  return lane_bits(mask) == (uint64_t{1} << kLanesOf<Mask>)-1;
#endif
}

template <typename Mask>
inline bool any_true(Mask mask) {
#if defined(__aarch64__)
  return vmaxvq_u32(uint32x4_t(mask)) != 0;
#else
  return lane_bits(mask) != 0;
#endif
}

}  // namespace torch_ascend_ops::cpu
