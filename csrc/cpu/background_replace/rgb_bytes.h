// The blend of bytes where there is a fused multiply-add, and its commonest case, interleaved RGB.
//
// From 2^23 up, floats are whole numbers. So a fused (source - background) * weight + (2^23 +
// background) rounds the exact blend once, straight to an integer, which lies in the float's low
// byte.
//
// For RGB, each segment of a vector holds four pixels. The shuffle that sorts them by channel also
// puts each byte b under the exponent of 2^23, which makes the float 2^23 + b without a conversion.
#pragma once

#include <climits>

#include "csrc/cpu/background_replace/run.h"
#include "csrc/cpu/simd/reals.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

inline constexpr float kByteBias = 1 << 23;

// The pixels and the result carry kByteBias.
inline Vector<float> mix_biased(Vector<float> background, Vector<float> source,
                                Vector<float> weight) {
  return multiply_add(source - background, weight, background);
}

class RgbBytes {
 public:
  static constexpr int kChannels = 3;
  static constexpr int kSpanPixels = 64;

  // Blends whole spans. It reads four bytes on either side of them, and writes four after them.
  // Nothing saturates: unless all weights are from +0 to 1, it leaves junk and returns false.
  static bool blend_spans(const Run<uint8_t, float> run) {
    // As unsigned integers, the weights outside that range, NaN included, all exceed 1.0f.
    const auto one = Words(splat<Vector<float>>(1.0f));
    Words highest = one;
    for (int64_t first = 0; first < run.weight_count; first += kSpanPixels) {
      const auto [background, source, weights, output, count, spread] =
          run.part(first, kSpanPixels);
      if (copy_if_solid<kSpanPixels, kChannels>(background, source, weights, output)) continue;
#pragma GCC unroll 2
      for (int pixel = 0; pixel < kSpanPixels; pixel += kWidth<float>) {
        const int at = pixel * kChannels;
        const Vector<float> weight = load_reals(weights + pixel);
        highest = at_least(highest, Words(weight));
        store_segments<kUsedBytes>(output + at, step(background + at, source + at, weight));
      }
    }
    return all_true(highest == one);
  }

 private:
  static constexpr int kSegmentPixels = kWidth<float> / kSegments;
  static constexpr int kUsedBytes = kSegmentPixels * kChannels;  // of each segment
  static constexpr int kSpareBytes = kSegmentBytes - kUsedBytes;

  // One load fills the segments: the first has a spare word before its pixels, a second one after.
  static_assert(kSegments <= 2);
  struct BiasInSpareWord {
    static constexpr int source(int segment, int byte) {
      const bool is_spare = segment == 0 ? byte < kSpareBytes : byte >= kUsedBytes;
      return is_spare ? kSegmentBytes + byte : byte;
    }
  };

  static Bytes read(const uint8_t* pixels) {
    const auto bias = Bytes(splat<Vector<float>>(kByteBias));
    return shuffle<BiasInSpareWord>(load<Bytes>(pixels - kSpareBytes), bias);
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
  static Words blend_channel(Bytes behind, Bytes in_front, Vector<float> weight) {
    const auto mixed = mix_biased(Vector<float>(shuffle<Biased<kChannel>>(behind)),
                                  Vector<float>(shuffle<Biased<kChannel>>(in_front)), weight);
    return Words(mixed) << kChannel * CHAR_BIT;
  }

  static Bytes step(const uint8_t* background, const uint8_t* source, Vector<float> weight) {
    const Bytes behind = read(background), in_front = read(source);
    return shuffle<Packed>(Bytes(blend_channel<0>(behind, in_front, weight) |
                                 blend_channel<1>(behind, in_front, weight) |
                                 blend_channel<2>(behind, in_front, weight)));
  }
};

}  // namespace torch_ascend_ops::cpu
