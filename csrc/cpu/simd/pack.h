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

inline void narrow(const Pack<float>& pack, uint8_t* pixels) {
  const auto whole = [&](int i) { return reals_detail::round_for_packing<uint8_t>(pack[i]); };
  const __m256i by_segment = _mm256_packus_epi16(_mm256_packs_epi32(whole(0), whole(1)),
                                                 _mm256_packs_epi32(whole(2), whole(3)));
  store(pixels, _mm256_permutevar8x32_epi32(by_segment, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

#else  // Plain loops, which the compiler turns into vector conversions.

inline Pack<float> widen(const uint8_t* pixels) {
  float values[kPerPack<float>];
  std::copy_n(pixels, kPerPack<float>, values);
  return load<Pack<float>>(values);
}

inline void narrow(const Pack<float>& pack, uint8_t* pixels) {
  Words wholes[kPackVectors];
  for (int i = 0; i < kPackVectors; ++i) wholes[i] = reals_detail::to_low_bits<uint8_t>(pack[i]);
  // The low byte of each float's bits is now the result.
  std::ranges::copy(load<std::array<int32_t, kPerPack<float>>>(wholes), pixels);
}

#endif

}  // namespace torch_ascend_ops::cpu
