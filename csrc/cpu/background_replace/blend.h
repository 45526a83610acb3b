// The arithmetic of background_replace, on contiguous runs.
#pragma once

#include <bit>
#include <utility>

#include "csrc/cpu/background_replace/pack.h"
#include "csrc/cpu/shuffle.h"

namespace torch_ascend_ops::cpu {

// A run of output with the operands that belong to it. One weight serves kSpread elements.
template <typename Pixel, int kSpread>
class Blend {
  using Real = RealFor<Pixel>;
  // A group uses up one pack of weights.
  static constexpr int kGroupWeights = kPerPack<Real>;
  static constexpr int kGroupElements = kGroupWeights * kSpread;

 public:
  static void run(const Pixel* background, const Pixel* source, const Real* weights,
                  int64_t weight_count, Pixel* output) {
    if (weight_count < kGroupWeights) {
      return run_short(background, source, weights, weight_count, output);
    }
    for (int64_t next = 0; next < weight_count; next += kGroupWeights) {
      // The last group steps back to fit, and computes some elements twice.
      const int64_t weight = std::min(next, weight_count - kGroupWeights);
      const int64_t element = weight * kSpread;
      if (is_solid(weights + weight)) {
        const Pixel* chosen = weights[weight] == 1 ? source : background;
        std::memcpy(output + element, chosen + element, kGroupElements * sizeof(Pixel));
      } else {
        group(background + element, source + element, weights + weight, output + element,
              std::make_integer_sequence<int, kSpread>{});
      }
    }
  }

 private:
  // Most of a matte is all 0 or all 1, where bytes need only be copied. Floats gain nothing: their
  // blend runs at the speed of memory, and the side with weight 0 may still bring a NaN.
  static bool is_solid(const Real* weights) {
    if constexpr (std::is_same_v<Pixel, uint8_t>) {
      const auto first = load<uint32_t>(weights);
      if (first != 0 && first != std::bit_cast<uint32_t>(1.0f)) return false;
      uint32_t differences = 0;
      for (int i = 0; i < kGroupWeights; ++i) differences |= load<uint32_t>(weights + i) ^ first;
      return differences == 0;
    }
    return false;
  }

  // Padded to a group, so that every element goes through the same instructions.
  [[gnu::noinline]] static void run_short(const Pixel* background, const Pixel* source,
                                          const Real* weights, int64_t weight_count,
                                          Pixel* output) {
    Pixel backgrounds[kGroupElements]{}, sources[kGroupElements]{}, results[kGroupElements];
    Real padded_weights[kGroupWeights]{};
    std::copy_n(background, weight_count * kSpread, backgrounds);
    std::copy_n(source, weight_count * kSpread, sources);
    std::copy_n(weights, weight_count, padded_weights);
    run(backgrounds, sources, padded_weights, kGroupWeights, results);
    std::copy_n(results, weight_count * kSpread, output);
  }

  template <int... kPack>
  [[gnu::always_inline]] static void group(const Pixel* background, const Pixel* source,
                                           const Real* weights, Pixel* output,
                                           std::integer_sequence<int, kPack...>) {
    (pack<kPack * kPerPack<Real>>(background, source, weights, output,
                                  std::make_integer_sequence<int, kPackVectors>{}),
     ...);
  }

  template <int kFirst, int... kVector>
  [[gnu::always_inline]] static void pack(const Pixel* background, const Pixel* source,
                                          const Real* weights, Pixel* output,
                                          std::integer_sequence<int, kVector...>) {
    const Pack<Real> behind = widen(background + kFirst);
    const Pack<Real> in_front = widen(source + kFirst);
    const Pack<Real> mixed{mix(behind[kVector], in_front[kVector],
                               weights_from<kFirst + kVector * kWidth<Real>>(weights))...};
    narrow(mixed, output + kFirst);
  }

  template <int kElement>
  static Vector<Real> weights_from(const Real* weights) {
    if constexpr (kSpread == 1) {
      return load<Vector<Real>>(weights + kElement);
    } else {
      return RepeatedFloats<kSpread, kElement, kGroupWeights>::from(weights);
    }
  }

  // Not `background + weight * (source - background)`, which misses `source` at a weight of 1.
  static Vector<Real> mix(Vector<Real> background, Vector<Real> source, Vector<Real> weight) {
    return source * weight + background * (1 - weight);
  }
};

}  // namespace torch_ascend_ops::cpu
