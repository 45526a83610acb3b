// For each corner of a cell, the sum over some channels of its pixel times the upstream gradient.
// This is the only step of the points' gradient that reads the input, and so knows its dtype.
#pragma once

#include "csrc/cpu/sampling/backward/cells.h"
#include "csrc/cpu/simd/sums.h"

namespace torch_ascend_ops::cpu::sampling::backward {

struct ChannelGroup {
  const void* pixels;  // the first pixel of the first channel
  int64_t channel_stride;
  int channels;
  const int64_t* steps;  // of the corners
  int corners;
  int64_t look_ahead;  // from a pixel that is being read to one that soon will be
};

// A point is in each lane of `dots`. An unused corner's dot may be anything.
template <typename Real>
using Dotter = void(const ChannelGroup& group, const int64_t* offsets, const Real* upstream,
                    Vector<Real>* dots);

// One row of a cell in every lane. With kAdjacent, one load fetches it.
template <typename T, typename Real, int kTaps, bool kAdjacent>
[[gnu::always_inline]] inline std::array<Vector<Real>, kTaps> gather_row(const T* row,
                                                                         const int64_t* offsets,
                                                                         const int64_t* steps) {
  if constexpr (kAdjacent && kTaps == 2) {
    return gather_pairs(row, offsets);
  } else if constexpr (kAdjacent) {
    const GatheredRun<T, kTaps> run(row, offsets);
    return {run.template get<0>(), run.template get<1>(), run.template get<2>(),
            run.template get<3>()};
  } else {
    std::array<Vector<Real>, kTaps> pixels;
#pragma GCC unroll 2
    for (int tap = 0; tap < kTaps; ++tap) {
      if constexpr (std::is_same_v<RealFor<T>, Real>) {
        pixels[tap] = gather(row + steps[tap], offsets);
      } else {
        pixels[tap] = from_lanes<Vector<Real>>(
            [&](int lane) { return Real{to_real(row[steps[tap] + offsets[lane]])}; });
      }
    }
    return pixels;
  }
}

// For any strides, kRows rows of the cell at a time. `upstream` has a `Row` for each channel.
template <typename T, typename Real, int kTaps, bool kAdjacent, int kRows>
void dots_across_points(const ChannelGroup& group, const int64_t* offsets, const Real* upstream,
                        Vector<Real>* __restrict dots) {
  for (int corner = 0; corner < group.corners; corner += kRows * kTaps) {
    Vector<Real> sums[kRows * kTaps] = {};
    for (int channel = 0; channel < group.channels; ++channel) {
      const T* plane = static_cast<const T*>(group.pixels) + channel * group.channel_stride;
      const Vector<Real> factor = load_reals(upstream + channel * kTilePoints);
#pragma GCC unroll 4
      for (int first = 0; first < kRows * kTaps; first += kTaps) {
        const T* row = plane + group.steps[corner + first];
        prefetch<Cache::kSecondLevel>(row, offsets[0] + group.look_ahead);
        const auto pixels = gather_row<T, Real, kTaps, kAdjacent>(row, offsets, group.steps);
#pragma GCC unroll 4
        for (int tap = 0; tap < kTaps; ++tap) sums[first + tap] += pixels[tap] * factor;
      }
    }
#pragma GCC unroll 8
    for (int sum = 0; sum < kRows * kTaps; ++sum) dots[corner + sum] = sums[sum];
  }
}

// The upstream gradient of a tile, at this many channels for each point, fills the nearest cache.
inline constexpr int kInterleavedChannels = 32;

// For interleaved reals, with zeros up to a whole vector of channels. In `upstream`, points are
// kInterleavedChannels apart.
template <typename Real>
void dots_across_channels(const ChannelGroup& group, const int64_t* offsets, const Real* upstream,
                          Vector<Real>* __restrict dots) {
  for (int corner = 0; corner < group.corners; ++corner) {
    const Real* pixel = static_cast<const Real*>(group.pixels) + group.steps[corner];
    Vector<Real> sums[kWidth<Real>] = {};
    for (int channel = 0; channel < group.channels; channel += kWidth<Real>) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kWidth<Real>; ++lane) {
        sums[lane] += load_reals(pixel + channel + offsets[lane]) *
                      load_reals(upstream + lane * kInterleavedChannels + channel);
      }
    }
    dots[corner] = sum_each<Real>(sums);
  }
}

template <typename Real, int kTaps>
Dotter<Real>* dotter_across_points(const Images& input) {
  return with_element_type<Real>(input.dtype, [&]<typename T>(T) -> Dotter<Real>* {
    // A pair of doubles is no faster to load than two.
    if constexpr (std::is_same_v<Real, float>) {
      if (input.layout.strides[0] == 1 && input.layout.sizes[0] >= kTaps) {
        if constexpr (kTaps == 2) {
          if (input.layout.axes == 3) return dots_across_points<T, Real, kTaps, true, 4>;
        }
        return dots_across_points < T, Real, kTaps, true, kTaps == 2 ? 2 : 1 > ;
      }
    }
    return dots_across_points<T, Real, kTaps, false, 1>;
  });
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
