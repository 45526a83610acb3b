// Pixels to and from the type they are blended in, a pack of four vectors at a time: the floats
// that one vector of bytes holds.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include "csrc/cpu/simd/reals.h"

namespace torch_ascend_ops::cpu {

inline constexpr int kPackVectors = 4;
template <typename Real>
inline constexpr int kPerPack = kPackVectors * kWidth<Real>;
template <typename Real>
using Pack = std::array<Vector<Real>, kPackVectors>;

inline constexpr float kMaxByte = 255;

template <typename Pixel>
inline Pack<RealFor<Pixel>> widen(const Pixel* pixels) {
  Pack<RealFor<Pixel>> pack;
  for (int i = 0; i < kPackVectors; ++i) pack[i] = load_reals(pixels + i * kWidth<Pixel>);
  return pack;
}

template <typename Pixel>
inline void narrow(const Pack<RealFor<Pixel>>& pack, Pixel* pixels) {
  for (int i = 0; i < kPackVectors; ++i) store_reals(pixels + i * kWidth<Pixel>, pack[i]);
}

// Bytes are rounded to nearest even and saturated; NaN gives 0.
#if defined(__AVX2__)

inline Pack<float> widen(const uint8_t* pixels) {
  Pack<float> pack;
  for (int i = 0; i < kPackVectors; ++i) {
    const __m128i bytes = _mm_cvtsi64_si128(load<int64_t>(pixels + i * kWidth<float>));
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

#else  // Plain loops, which the compiler turns into vector conversions.

inline Pack<float> widen(const uint8_t* pixels) {
  float values[kPerPack<float>];
  std::copy_n(pixels, kPerPack<float>, values);
  return load<Pack<float>>(values);
}

inline void narrow(const Pack<float>& pack, uint8_t* pixels) {
  constexpr float kRounder = 1 << 23;  // from here up, floats are whole numbers
  Vector<int32_t> wholes[kPackVectors];
  for (int i = 0; i < kPackVectors; ++i) {
    const Vector<float> positive = pack[i] > 0 ? pack[i] : 0;
    wholes[i] = Vector<int32_t>((positive < kMaxByte ? positive : kMaxByte) + kRounder);
  }
  // The low byte of each float's bits is now the result.
  std::ranges::copy(load<std::array<int32_t, kPerPack<float>>>(wholes), pixels);
}

#endif

}  // namespace torch_ascend_ops::cpu
