// The arithmetic of background_replace, on contiguous runs.
#pragma once

#include <algorithm>
#include <utility>

#include "csrc/cpu/background_replace/rgb_bytes.h"
#include "csrc/cpu/background_replace/run.h"
#include "csrc/cpu/simd/pack.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

template <typename Pixel, typename V>
inline V mix(V background, V source, V weight) {
  // As RgbBytes rounds, since the thread count decides which of the two blends a pixel.
  if constexpr (std::is_same_v<Pixel, uint8_t> && kFusesMultiplyAdd) {
    return mix_biased(background + kByteBias, source + kByteBias, weight) - kByteBias;
  }
  // Not `background + weight * (source - background)`, which misses a float `source` at weight 1.
  return source * weight + background * (1 - weight);
}

// Widened as a vector: torch's scalar conversion of half takes a 512-bit register where it can.
template <typename Weight>
Reals<Weight> splat_real(Weight weight) {
  if constexpr (std::is_floating_point_v<Weight>) {
    return splat<Reals<Weight>>(weight);
  } else {
    return to_reals<Weight>(splat<Shorts>(weight.x));
  }
}

// For a spread of a vector or more, of floats.
template <typename Pixel, typename Weight>
void blend_wide_pixels(const Run<Pixel, Weight> run) {
  for (int64_t pixel = 0; pixel < run.weight_count; ++pixel) {
    const auto weight = splat_real(run.weights[pixel]);
    const auto blend_vector = [&](int64_t at) {
      store_reals(run.output + at,
                  mix<Pixel>(load_reals(run.background + at), load_reals(run.source + at), weight));
    };
    const int64_t last = (pixel + 1) * run.spread - kWidth<Pixel>;
    for (int64_t at = pixel * run.spread; at < last; at += kWidth<Pixel>) blend_vector(at);
    blend_vector(last);
  }
}

// For a spread of kSpread, in groups that each use up one pack of weights.
template <typename Pixel, typename Weight, int kSpread>
class GroupBlend {
  using Real = RealFor<Pixel>;
  static constexpr int kGroupWeights = kPerPack<Real>;
  static constexpr int kGroupElements = kGroupWeights * kSpread;

 public:
  static void blend(const Run<Pixel, Weight> run) {
    if (run.weight_count < kGroupWeights) return blend_short(run);
    for (int64_t next = 0; next < run.weight_count; next += kGroupWeights) {
      // The last group steps back to fit, and computes some elements twice.
      const int64_t weight = std::min(next, run.weight_count - kGroupWeights);
      const int64_t at = weight * kSpread;
      group(run.background + at, run.source + at, run.weights + weight, run.output + at);
    }
  }

 private:
  // Padded to a group, so that every element goes through the same instructions.
  [[gnu::noinline]] static void blend_short(const Run<Pixel, Weight> run) {
    Pixel background[kGroupElements]{}, source[kGroupElements]{}, output[kGroupElements];
    Weight weights[kGroupWeights]{};
    const int64_t elements = run.weight_count * kSpread;
    std::copy_n(run.background, elements, background);
    std::copy_n(run.source, elements, source);
    std::copy_n(run.weights, run.weight_count, weights);
    blend({background, source, weights, output, kGroupWeights, kSpread});
    std::copy_n(output, elements, run.output);
  }

  [[gnu::always_inline]] static void group(const Pixel* background, const Pixel* source,
                                           const Weight* weights, Pixel* output) {
    if constexpr (std::is_same_v<Pixel, uint8_t>) {
      if (copy_if_solid<kGroupWeights, kSpread>(background, source, weights, output)) return;
    }
    constexpr std::make_integer_sequence<int, kSpread> kPacks;
    if constexpr (kSpread == 1 || std::is_same_v<Weight, Real>) {
      packs(background, source, weights, output, kPacks);
    } else {  // The shuffle that spreads them reads floats.
      Real widened[kGroupWeights];
      narrow(widen(weights), widened);
      packs(background, source, widened, output, kPacks);
    }
  }

  template <int... kPack>
  [[gnu::always_inline]] static void packs(const Pixel* background, const Pixel* source,
                                           const auto* weights, Pixel* output,
                                           std::integer_sequence<int, kPack...>) {
    constexpr std::make_integer_sequence<int, kPackVectors> kVectors;
    (pack<kPack * kPerPack<Real>>(background, source, weights, output, kVectors), ...);
  }

  template <int kFirst, int... kVector>
  [[gnu::always_inline]] static void pack(const Pixel* background, const Pixel* source,
                                          const auto* weights, Pixel* output,
                                          std::integer_sequence<int, kVector...>) {
    const Pack<Real> behind = widen(background + kFirst);
    const Pack<Real> in_front = widen(source + kFirst);
    const Pack<Real> mixed{mix<Pixel>(behind[kVector], in_front[kVector],
                                      weights_from<kFirst + kVector * kWidth<Real>>(weights))...};
    narrow(mixed, output + kFirst);
  }

  template <int kElement>
  static Vector<Real> weights_from(const auto* weights) {
    if constexpr (kSpread == 1) {
      return load_reals(weights + kElement);
    } else {
      return RepeatedFloats<kSpread, kElement, kGroupWeights>::from(weights);
    }
  }
};

// A group at each end gives the spans between them their margins.
inline void blend_rgb_bytes(const Run<uint8_t, float> run) {
  constexpr auto in_groups = GroupBlend<uint8_t, float, RgbBytes::kChannels>::blend;
  constexpr int64_t kEnd = kPerPack<float>;
  const int64_t middle =
      (run.weight_count - 2 * kEnd) / RgbBytes::kSpanPixels * RgbBytes::kSpanPixels;
  if (middle <= 0 || !RgbBytes::blend_spans(run.part(kEnd, middle))) return in_groups(run);
  in_groups(run.part(0, kEnd));
  in_groups(run.part(kEnd + middle, run.weight_count - kEnd - middle));
}

template <typename Pixel, typename Weight>
using Blend = void (*)(Run<Pixel, Weight>);

// Null where the caller must repeat the weights itself, and ask for a spread of 1.
template <typename Pixel, typename Weight>
Blend<Pixel, Weight> blend_for(int64_t spread) {
  if (spread == 1) return GroupBlend<Pixel, Weight, 1>::blend;
  if constexpr (std::is_same_v<Pixel, uint8_t> && kFusesMultiplyAdd) {
    if (spread == RgbBytes::kChannels) return blend_rgb_bytes;
  }
  if constexpr (!std::is_same_v<Pixel, double>) {
    if (spread == 3) return GroupBlend<Pixel, Weight, 3>::blend;
    if (spread == 4) return GroupBlend<Pixel, Weight, 4>::blend;
  }
  if constexpr (!std::is_same_v<Pixel, uint8_t>) {
    if (spread >= kWidth<Pixel>) return blend_wide_pixels<Pixel, Weight>;
  }
  return nullptr;
}

}  // namespace torch_ascend_ops::cpu
