// The commonest blend, of interleaved RGB bytes, in fewer AVX2 instructions and to the same bits.
//
// Eight pixels lie in the middle of a vector. The shuffle that sorts them by channel also puts each
// byte b under the exponent of 2^23, which makes the float 2^23 + b without a conversion. A fused
// (2^23 + b) * w - 2^23 * w then rounds exactly as b * w does.
#pragma once

#if defined(__AVX2__)

#include "csrc/cpu/background_replace/run.h"
#include "csrc/cpu/reals.h"
#include "csrc/cpu/shuffle.h"

namespace torch_ascend_ops::cpu {

class RgbBytes {
 public:
  static constexpr int kChannels = 3;
  static constexpr int kSpanPixels = 64;

  // Blends whole spans. It reads four bytes on either side of them, and writes four after them.
  // Nothing guards against overflow: unless all weights are between -2 and 2, it leaves junk and
  // returns false.
  static bool blend_spans(const Run<uint8_t, float> run) {
    Words weight_bits{};
    for (int64_t first = 0; first < run.weight_count; first += kSpanPixels) {
      const auto [background, source, weights, output, count, spread] =
          run.part(first, kSpanPixels);
      if (copy_if_solid<kSpanPixels, kChannels>(background, source, weights, output)) continue;
#pragma GCC unroll 2
      for (int pixel = 0; pixel < kSpanPixels; pixel += kWidth<float>) {
        const int at = pixel * kChannels;
        const Vector<float> weight = load_reals(weights + pixel);
        weight_bits |= Words(weight);
        store_lanes<kUsedBytes>(output + at, step(background + at, source + at, weight));
      }
    }
    constexpr int32_t kTopExponentBit = 1 << 30;
    return _mm256_testz_si256(__m256i(weight_bits), _mm256_set1_epi32(kTopExponentBit));
  }

 private:
  static constexpr int kLanePixels = kWidth<float> / kLanes;
  static constexpr int kUsedBytes = kLanePixels * kChannels;  // of each lane
  static constexpr int kSpareBytes = kLaneBytes - kUsedBytes;
  static constexpr float kBias = 1 << 23;

  // The vector around eight pixels, with the bits of kBias in place of its first and last word.
  static Bytes read(const uint8_t* pixels) {
    constexpr int kOuterWords = 0b1000'0001;
    const auto bias = __m256i(splat<Vector<float>>(kBias));
    return Bytes(_mm256_blend_epi32(load<__m256i>(pixels - kSpareBytes), bias, kOuterWords));
  }

  // From such a vector to kBias + the channel, for each pixel.
  template <int kChannel>
  struct Biased {
    static constexpr int source(int lane, int byte) {
      const int pixel = byte / sizeof(float), place = byte % sizeof(float);
      if (place > 0) return (lane == 0 ? 0 : kUsedBytes) + place;
      return (lane == 0 ? kSpareBytes : 0) + pixel * kChannels + kChannel;
    }
  };

  // From a lane of RRRR GGGG BBBB to RGB RGB RGB RGB.
  struct ByPixel {
    static constexpr int source(int byte) {
      return (byte % kChannels * kLanePixels + byte / kChannels) % kLaneBytes;
    }
  };

  template <int kChannel>
  static Vector<float> product(Bytes pixels, Vector<float> weight) {
    const auto biased = Vector<float>(shuffle<Biased<kChannel>>(pixels));
    return _mm256_fmadd_ps(biased, weight, weight * -kBias);
  }

  template <int kChannel>
  static __m256i blend_channel(Bytes behind, Bytes in_front, Vector<float> weight) {
    return _mm256_cvtps_epi32(product<kChannel>(in_front, weight) +
                              product<kChannel>(behind, 1 - weight));
  }

  static Bytes step(const uint8_t* background, const uint8_t* source, Vector<float> weight) {
    const Bytes behind = read(background), in_front = read(source);
    const __m256i red = blend_channel<0>(behind, in_front, weight);
    const __m256i green = blend_channel<1>(behind, in_front, weight);
    const __m256i blue = blend_channel<2>(behind, in_front, weight);
    return shuffle<ByPixel>(
        Bytes(_mm256_packus_epi16(_mm256_packs_epi32(red, green), _mm256_packs_epi32(blue, blue))));
  }
};

}  // namespace torch_ascend_ops::cpu

#endif
