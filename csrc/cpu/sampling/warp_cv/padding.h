// Along one axis, from positions outside the image to those inside it that read the same.
#pragma once

#include <algorithm>

#include "csrc/cpu/sampling/warp_cv/tile.h"

namespace torch_ascend_ops::cpu::warp_cv {

// After how many pixels the padded image repeats, or 0 if it does not.
constexpr int32_t period_of(Padding padding, int32_t size) {
  switch (padding) {
    case Padding::kReflection:
      return std::max(2 * size - 2, 1);
    case Padding::kSymmetric:
      return 2 * size;
    case Padding::kWrap:
      return size;
    default:
      return 0;
  }
}

// For positions with kBits fractional bits.
template <int kBits>
class Fold {
 public:
  Fold(const Image& image, int axis)
      : last_((image.sizes[axis] - 1) << kBits),
        period_(period_of(image.padding, image.sizes[axis]) << kBits),
        mirror_(image.padding == Padding::kWrap        ? INT32_MAX
                : image.padding == Padding::kSymmetric ? period_ - (1 << kBits)
                                                       : period_),
        frequency_(period_ == 0 ? 0 : 1.0f / period_) {}

  // The position of the last pixel.
  int32_t last() const { return last_; }

  // Where the padding repeats, this stays less than a pixel outside the image.
  [[gnu::always_inline]] Ints into_period(Ints position) const {
    if (period_ == 0) return position;
    const auto periods = Words(round_to_ints(to_floats(position) * frequency_));
    Ints rest = Ints(Words(position) - periods * period_);
    rest += (rest < 0) & period_;
    return at_most(rest, mirror_ - rest);
  }

  // Suits whole pixels, and the linear filter unless the image wraps.
  [[gnu::always_inline]] Ints into_image(Ints position) const {
    return clamp_between(into_period(position), Ints{}, splat<Ints>(last_));
  }

 private:
  int32_t last_, period_, mirror_;
  float frequency_;
};

}  // namespace torch_ascend_ops::cpu::warp_cv
