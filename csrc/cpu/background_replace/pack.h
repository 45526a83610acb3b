// Pixels to and from the type they are blended in, a pack of four vectors at a time: the floats
// that one vector of bytes holds.
#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <limits>
#include <type_traits>

#include "csrc/cpu/vector.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace torch_ascend_ops::cpu {

template <typename Pixel>
using RealFor = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;

inline constexpr int kPackVectors = 4;
template <typename Real>
inline constexpr int kPerVector = kVectorBytes / sizeof(Real);
template <typename Real>
inline constexpr int kPerPack = kPackVectors * kPerVector<Real>;
template <typename Real>
using Pack = std::array<Vector<Real>, kPackVectors>;

inline constexpr float kMaxByte = 255;

template <typename Pixel>
inline Pixel rounded(RealFor<Pixel> value) {
  if constexpr (std::is_same_v<Pixel, uint8_t>) {
    // From 2^23 up, floats are whole numbers: the addition rounds to nearest even.
    constexpr float kRounder = 1 << 23;
    const float saturated = value > 0 ? std::min(value, kMaxByte) : 0;  // NaN gives 0
    return static_cast<uint8_t>(static_cast<int32_t>(saturated + kRounder));
  } else {
    return static_cast<Pixel>(value);
  }
}

// The portable forms are plain loops, which the compiler turns into vector conversions.
template <typename Pixel>
inline Pack<RealFor<Pixel>> widen(const Pixel* pixels) {
  using Real = RealFor<Pixel>;
  Real values[kPerPack<Real>];
  for (int i = 0; i < kPerPack<Real>; ++i) values[i] = static_cast<Real>(pixels[i]);
  return load<Pack<Real>>(values);
}

template <typename Pixel>
inline void narrow(const Pack<RealFor<Pixel>>& pack, Pixel* pixels) {
  using Real = RealFor<Pixel>;
  Real values[kPerPack<Real>];
  store(values, pack);
  for (int i = 0; i < kPerPack<Real>; ++i) pixels[i] = rounded<Pixel>(values[i]);
}

template <std::floating_point Real>
inline Pack<RealFor<Real>> widen(const Real* pixels) {
  Pack<Real> pack;
  for (int i = 0; i < kPackVectors; ++i)
    pack[i] = load<Vector<Real>>(pixels + i * kPerVector<Real>);
  return pack;
}

template <std::floating_point Real>
inline void narrow(const Pack<RealFor<Real>>& pack, Real* pixels) {
  for (int i = 0; i < kPackVectors; ++i) store(pixels + i * kPerVector<Real>, pack[i]);
}

#if defined(__AVX2__)

inline Pack<float> widen(const uint8_t* pixels) {
  Pack<float> pack;
  for (int i = 0; i < kPackVectors; ++i) {
    const __m128i bytes = _mm_cvtsi64_si128(load<int64_t>(pixels + i * kPerVector<float>));
    pack[i] = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
  }
  return pack;
}

inline void narrow(const Pack<float>& pack, uint8_t* pixels) {
  // The packing saturates, but a float too large for int32 becomes negative, as NaN does.
  const auto whole = [&](int i) {
    return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(kMaxByte), pack[i]));
  };
  const __m256i by_lane = _mm256_packus_epi16(_mm256_packs_epi32(whole(0), whole(1)),
                                              _mm256_packs_epi32(whole(2), whole(3)));
  store(pixels, _mm256_permutevar8x32_epi32(by_lane, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

inline Pack<float> widen(const c10::Half* pixels) {
  Pack<float> pack;
  for (int i = 0; i < kPackVectors; ++i) {
    pack[i] = _mm256_cvtph_ps(load<__m128i>(pixels + i * kPerVector<float>));
  }
  return pack;
}

inline void narrow(const Pack<float>& pack, c10::Half* pixels) {
  for (int i = 0; i < kPackVectors; ++i) {
    store(pixels + i * kPerVector<float>, _mm256_cvtps_ph(pack[i], _MM_FROUND_TO_NEAREST_INT));
  }
}

// A bfloat16 is the upper half of a float.
inline constexpr int kBFloat16Shift = 16;

inline Pack<float> widen(const c10::BFloat16* pixels) {
  Pack<float> pack;
  for (int i = 0; i < kPackVectors; ++i) {
    const __m256i bits = _mm256_cvtepu16_epi32(load<__m128i>(pixels + i * kPerVector<float>));
    pack[i] = Vector<float>(_mm256_slli_epi32(bits, kBFloat16Shift));
  }
  return pack;
}

inline void narrow(const Pack<float>& pack, c10::BFloat16* pixels) {
  const auto nearest_even = [&](int i) {
    constexpr uint32_t kJustUnderHalf = 0x7fff;
    constexpr uint32_t kNan = std::numeric_limits<c10::BFloat16>::quiet_NaN().x;
    const auto bits = Vector<uint32_t>(pack[i]);
    const auto upper = (bits + kJustUnderHalf + (bits >> kBFloat16Shift & 1)) >> kBFloat16Shift;
    return __m256i(pack[i] == pack[i] ? upper : kNan);
  };
  for (int i = 0; i < kPackVectors; i += 2) {
    const __m256i by_lane = _mm256_packus_epi32(nearest_even(i), nearest_even(i + 1));
    store(pixels + i * kPerVector<float>,
          _mm256_permute4x64_epi64(by_lane, _MM_SHUFFLE(3, 1, 2, 0)));
  }
}

#elif defined(__aarch64__)

// The one loop above that GCC leaves scalar.
inline void narrow(const Pack<float>& pack, c10::Half* pixels) {
  for (int i = 0; i < kPackVectors; ++i) {
    store(pixels + i * kPerVector<float>, vcvt_f16_f32(float32x4_t(pack[i])));
  }
}

#endif

}  // namespace torch_ascend_ops::cpu
