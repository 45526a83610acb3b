// The linear filter on uint8. A point's four weights have 14 bits and add up to 1, so a row of its
// cell takes one multiply-add of pairs. The weights and the position together are off by less than
// 0.05 of a grey level.
#pragma once

#include "csrc/cpu/sampling/warp_cv/tile.h"

namespace torch_ascend_ops::cpu::warp_cv {

// Of weights and of positions.
inline constexpr int kLinearBits = 14;
inline constexpr int32_t kOne = 1 << kLinearBits;

// Along one axis: the two neighbours in the image that are nearest to a position, and their
// weights. These add up to less than 1 outside the image.
struct Tent {
  Ints first_pixel;
  Words second, sum;

  // `last` is the position of the last pixel, which is not the first.
  [[gnu::always_inline]] Tent(Ints position, int32_t last)
      : first_pixel(clamp_between(position, Ints{}, splat<Ints>(last - 1)) >> kLinearBits) {
    const auto weight = [](Ints gap) { return Words(at_least(kOne - magnitude(gap), Ints{})); };
    const Ints gap = position - first_pixel * kOne;
    second = weight(gap - kOne);
    sum = second + weight(gap);
  }

  Words pair() const { return (sum - second) | second << kHalfBits; }
};

// A weight as `scale_pairs` takes it. The nearest to 1 that it has changes no other weight.
inline Words as_factor(Words weight) {
  return at_most(weight * 2, splat<Words>(uint32_t{INT16_MAX}));
}

// What a pair of weights leaves to the fill.
inline Ints rest_of(Words pair) { return kOne - dot_pairs(pair, splat<Words>(0x1'0001u)); }

// The low byte of each lane is `sum` / kOne, rounded to even: the addition leaves no more bits.
inline Words to_low_byte(Ints sum) {
  return Words(multiply_add(to_floats(sum), splat<Floats>(1.0f / kOne), splat<Floats>(0x1p23f)));
}

}  // namespace torch_ascend_ops::cpu::warp_cv
