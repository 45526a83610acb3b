// The blend of bytes where there is a fused multiply-add, and its commonest case, interleaved RGB.
//
// From 2^23 up, floats are whole numbers. So a fused (source - background) * weight + (2^23 +
// background) rounds the exact blend once, straight to an integer, which lies in the float's low
// byte.
//
// For RGB, eight pixels lie in the middle of a vector. The shuffle that sorts them by channel also
// puts each byte b under the exponent of 2^23, which makes the float 2^23 + b without a conversion.
#pragma once

#if defined(__AVX2__)

#include <climits>

#include "csrc/cpu/background_replace/run.h"
#include "csrc/cpu/simd/reals.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

inline constexpr float kByteBias = 1 << 23;

// The pixels and the result carry kByteBias.
inline Vector<float> mix_biased(Vector<float> background, Vector<float> source,
                                Vector<float> weight) {
  return _mm256_fmadd_ps(source - background, weight, background);
}

class RgbBytes {
 public:
  static constexpr int kChannels = 3;
  static constexpr int kSpanPixels = 64;

  // Blends whole spans. It reads four bytes on either side of them, and writes four after them.
  // Nothing saturates: unless all weights are from +0 to 1, it leaves junk and returns false.
  static bool blend_spans(const Run<uint8_t, float> run) {
    // As unsigned integers, the weights outside that range, NaN included, all exceed 1.0f.
    const auto one = __m256i(splat<Vector<float>>(1.0f));
    __m256i highest = one;
    for (int64_t first = 0; first < run.weight_count; first += kSpanPixels) {
      const auto [background, source, weights, output, count, spread] =
          run.part(first, kSpanPixels);
      if (copy_if_solid<kSpanPixels, kChannels>(background, source, weights, output)) continue;
#pragma GCC unroll 2
      for (int pixel = 0; pixel < kSpanPixels; pixel += kWidth<float>) {
        const int at = pixel * kChannels;
        const Vector<float> weight = load_reals(weights + pixel);
        highest = _mm256_max_epu32(highest, __m256i(weight));
        store_segments<kUsedBytes>(output + at, step(background + at, source + at, weight));
      }
    }
    const __m256i excess = highest ^ one;
    return _mm256_testz_si256(excess, excess);
  }

 private:
  static constexpr int kSegmentPixels = kWidth<float> / kSegments;
  static constexpr int kUsedBytes = kSegmentPixels * kChannels;  // of each segment
  static constexpr int kSpareBytes = kSegmentBytes - kUsedBytes;

  // The vector around eight pixels, with the bits of kByteBias in place of its first and last word.
  static Bytes read(const uint8_t* pixels) {
    constexpr int kOuterWords = 0b1000'0001;
    const auto bias = __m256i(splat<Vector<float>>(kByteBias));
    return Bytes(_mm256_blend_epi32(load<__m256i>(pixels - kSpareBytes), bias, kOuterWords));
  }

  // From such a vector to kByteBias + the channel, for each pixel.
  template <int kChannel>
  struct Biased {
    static constexpr int source(int segment, int byte) {
      const int pixel = byte / sizeof(float), place = byte % sizeof(float);
      if (place > 0) return (segment == 0 ? 0 : kUsedBytes) + place;
      return (segment == 0 ? kSpareBytes : 0) + pixel * kChannels + kChannel;
    }
  };

  // From a segment of RGB. RGB. RGB. RGB. to RGB RGB RGB RGB.
  struct Packed {
    static constexpr int source(int byte) {
      return (byte / kChannels * sizeof(float) + byte % kChannels) % kSegmentBytes;
    }
  };

  // The result in byte kChannel of each word, with zeros in the rest of its low three bytes.
  template <int kChannel>
  static __m256i blend_channel(Bytes behind, Bytes in_front, Vector<float> weight) {
    const auto mixed = mix_biased(Vector<float>(shuffle<Biased<kChannel>>(behind)),
                                  Vector<float>(shuffle<Biased<kChannel>>(in_front)), weight);
    return _mm256_slli_epi32(__m256i(mixed), kChannel * CHAR_BIT);
  }

  static Bytes step(const uint8_t* background, const uint8_t* source, Vector<float> weight) {
    const Bytes behind = read(background), in_front = read(source);
    return shuffle<Packed>(Bytes(blend_channel<0>(behind, in_front, weight) |
                                 blend_channel<1>(behind, in_front, weight) |
                                 blend_channel<2>(behind, in_front, weight)));
  }
};

}  // namespace torch_ascend_ops::cpu

#endif
