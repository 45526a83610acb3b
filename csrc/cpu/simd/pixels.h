// Interleaved pixels from a vector for each channel.
#pragma once

#include <array>
#include <climits>

#include "csrc/cpu/simd/reals.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

namespace pixels_detail {

// From a segment of RRRR GGGG BBBB to RGB RGB RGB RGB, or likewise for four channels.
template <int kChannels>
struct ByPixel {
  static constexpr int source(int byte) {
    return (byte % kChannels * 4 + byte / kChannels) % kSegmentBytes;
  }
};

template <int kChannels>
[[gnu::always_inline]] inline void store_bytes(
    uint8_t* destination, const std::array<Vector<float>, kChannels>& channels) {
#if defined(__AVX2__)
  const auto whole = [&](int channel) {
    return reals_detail::round_for_packing<uint8_t>(channels[channel]);
  };
  const auto by_channel = Bytes(_mm256_packus_epi16(
      _mm256_packs_epi32(whole(0), whole(1)), _mm256_packs_epi32(whole(2), whole(kChannels - 1))));
  Bytes pixels = shuffle<ByPixel<kChannels>>(by_channel);
  if constexpr (kChannels == 3) {
    const __m256i closed_up =
        _mm256_permutevar8x32_epi32(__m256i(pixels), _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
    store(destination, _mm256_castsi256_si128(closed_up));
    return _mm_storel_epi64(reinterpret_cast<__m128i*>(destination + kSegmentBytes),
                            _mm256_extracti128_si256(closed_up, 1));
  }
  store(destination, pixels);
#else
  Words words{};
#pragma GCC unroll 4
  for (int channel = 0; channel < kChannels; ++channel) {
    words |= (reals_detail::to_low_bits<uint8_t>(channels[channel]) & UINT8_MAX)
             << channel * CHAR_BIT;
  }
  if constexpr (kHasTableShuffle || kChannels == 4) {
    const Bytes pixels = shuffle<Respace<sizeof(uint32_t), kChannels>>(Bytes(words));
    std::memcpy(destination, &pixels, kChannels * kWidth<float>);
  } else {
    for (int lane = 0; lane < kWidth<float>; ++lane) {
      const uint32_t pixel = words[lane];
      std::memcpy(destination + lane * kChannels, &pixel, kChannels);
    }
  }
#endif
}

}  // namespace pixels_detail

template <typename T>
inline constexpr bool kStoresPixels = std::is_same_v<T, uint8_t> || std::is_same_v<T, float>;

// Stores kWidth<T> pixels of three or four channels, each rounded as by `store_reals`.
template <int kChannels, typename T>
[[gnu::always_inline]] inline void store_pixels(
    T* destination, const std::array<Vector<float>, kChannels>& channels) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    pixels_detail::store_bytes<kChannels>(destination, channels);
  } else {
    static_assert(kStoresPixels<T>);
    store_interleaved<sizeof(T), kChannels>(destination,
                                            [&](int channel) { return Bytes(channels[channel]); });
  }
}

}  // namespace torch_ascend_ops::cpu
