// A backward pass without its tensors, and the choices that its parts make alike.
#pragma once

#include <span>

#include "csrc/cpu/sampling/backward/images.h"
#include "csrc/cpu/sampling/positions.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Planes are often a power of two apart and then share their cache sets, which hold the rows of
// only a few channels.
inline constexpr int kPlanesAtOnce = 4;

struct Pass {
  Images input;
  Images upstream;
  int64_t batch;
  int64_t channels;
  PlainLocations locations;
  Rule rule;
  std::span<const double> fill;  // empty for 0, one number, or one for each channel
  // Only beside a grid, and shaped like it. With a direction, what is differentiated is not the
  // samples but their rate of change as the grid moves that way.
  const PlainLocations* direction = nullptr;

  int axes() const { return input.layout.axes; }
  int64_t pixels() const { return input.layout.pixels(); }  // of one plane
  int64_t points() const { return upstream.layout.pixels(); }
  int64_t corners() const {
    const int taps = static_cast<int>(rule.filter);
    return taps * taps * (axes() == 3 ? taps : 1);
  }

  // Whether one vector should serve several channels of a corner.
  template <typename Real>
  bool has_many_channels() const {
    return 4 * channels >= 3 * kWidth<Real> && channels >= kPlanesAtOnce;
  }

  // Calls `visit(taps)` with the filter's taps as a constant. It has at least kLeast.
  template <int kLeast = 1>
  void with_taps(auto visit) const {
    if constexpr (kLeast == 1) {
      if (rule.filter == Filter::kNearest) return visit(std::integral_constant<int, 1>{});
    }
    if (rule.filter == Filter::kLinear) return visit(std::integral_constant<int, 2>{});
    visit(std::integral_constant<int, 4>{});
  }
};

// The upstream gradient of a tile, at this many bytes for each point, fills the nearest cache.
template <typename Real>
inline constexpr int kInterleavedChannels = 128 / sizeof(Real);

}  // namespace torch_ascend_ops::cpu::sampling::backward
