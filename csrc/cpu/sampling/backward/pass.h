// A backward pass without its tensors, and the choices that both of its halves make alike.
#pragma once

#include <span>

#include "csrc/cpu/sampling/backward/images.h"
#include "csrc/cpu/sampling/positions.h"

namespace torch_ascend_ops::cpu::sampling::backward {

struct Pass {
  Images input;
  Images upstream;
  int64_t batch;
  int64_t channels;
  PlainLocations locations;
  Rule rule;
  std::span<const double> fill;  // empty for 0, one number, or one for each channel

  int axes() const { return input.layout.axes; }
  int64_t pixels() const { return input.pixels(); }  // of one plane
  int64_t points() const { return upstream.pixels(); }
  int64_t corners() const {
    const int taps = static_cast<int>(rule.filter);
    return taps * taps * (axes() == 3 ? taps : 1);
  }

  // Whether to work on a copy with interleaved channels, so that one vector serves several channels
  // of a corner. It takes enough channels to fill a vector, and enough points to pay for the copy.
  template <typename Real>
  bool prefers_interleaved() const {
    return 4 * channels >= 3 * kWidth<Real> && points() * corners() >= pixels();
  }
};

// Planes are often a power of two apart and then share their cache sets, which hold the rows of
// only a few channels.
inline constexpr int kPlanesAtOnce = 4;

}  // namespace torch_ascend_ops::cpu::sampling::backward
