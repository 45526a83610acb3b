// For each corner of a cell, the sum over some channels of its pixel times the upstream gradient.
// This is the only step of the points' gradient that reads the input, and so knows its dtype.
//
// A point is in each lane of the dots. An unused corner's dot may be anything.
#pragma once

#include "csrc/cpu/sampling/backward/pass.h"
#include "csrc/cpu/simd/sums.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// For one vector of points whose channels lie side by side, in `pixel_of(lane) + steps[corner]` and
// in `values_of(lane)`. There are at least kWidth<Real> channels.
template <int kCorners, typename Real>
[[gnu::always_inline]] inline void dot_corners(auto pixel_of, const int64_t* steps, auto values_of,
                                               int channels, Vector<Real>* dots) {
  using V = Vector<Real>;
  constexpr int kLanes = kWidth<Real>;
  // A last vector that is not whole overlaps the one before.
  const int whole = channels / kLanes * kLanes;
  const auto is_new =
      from_lanes<V>([](int lane) { return Real(kLanes - lane); }) <= Real(channels - whole);
  V by_lane[kCorners][kLanes];
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto* const pixel = pixel_of(lane);
    const Real* const values = values_of(lane);
    V sums[kCorners] = {};
    const auto add = [&](int channel, auto masked) __attribute__((always_inline)) {
      const V value = masked(load_reals(values + channel));
      const auto* const first = in_register(pixel + channel);
#pragma GCC unroll 4
      for (int corner = 0; corner < kCorners; ++corner) {
        sums[corner] = multiply_add(masked(load_reals(first + steps[corner])), value, sums[corner]);
      }
    };
    int channel = 0;
    do {
      add(channel, [](V all) { return all; });
    } while ((channel += kLanes) < whole);
    if (whole < channels) add(channels - kLanes, [&](V all) { return is_new ? all : V{}; });
#pragma GCC unroll 4
    for (int corner = 0; corner < kCorners; ++corner) by_lane[corner][lane] = sums[corner];
  }
#pragma GCC unroll 1
  for (int corner = 0; corner < kCorners; ++corner) dots[corner] = sum_each<Real>(by_lane[corner]);
}

template <typename Real>
struct ChannelGroup {
  const void* pixels;  // the first pixel of the first channel
  int64_t channel_stride;
  int channels;
  const Corners& corners;
  int64_t width;       // of the image
  int64_t look_ahead;  // from a pixel that is being read to one that soon will be
  // A row for each channel. Where channels are interleaved, a row for each point.
  Rows<const Real> upstream;
};

// Sets the dots of one cell after another's. `first` is the first cell's point in `upstream`.
template <typename Real, int kTaps>
using Dotter = void(const ChannelGroup<Real>& group, std::span<const Cell<Real, kTaps>> cells,
                    int first, Vector<Real>* dots);

// One row of a cell in every lane. With kAdjacent, one load fetches it.
template <typename T, typename Real, int kTaps, bool kAdjacent>
[[gnu::always_inline]] inline std::array<Vector<Real>, kTaps> gather_row(const T* row,
                                                                         const int64_t* offsets,
                                                                         const int64_t* steps,
                                                                         int64_t width) {
  if constexpr (kAdjacent && kTaps == 2) {
    return gather_pairs(row, offsets);
  } else if constexpr (kAdjacent) {
    const GatheredRun<T, kTaps> run(row, offsets);
    return {run.template get<0>(), run.template get<1>(), run.template get<2>(),
            run.template get<3>()};
  } else {
    std::array<Vector<Real>, kTaps> pixels{};
#pragma GCC unroll 4
    for (int tap = 0; tap < kTaps; ++tap) {
      if (tap >= width) break;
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

// For any strides, kRows rows of the cell at a time.
template <typename T, typename Real, int kTaps, bool kAdjacent, int kRows>
void dots_across_points(const ChannelGroup<Real>& given, std::span<const Cell<Real, kTaps>> cells,
                        int first, Vector<Real>* __restrict dots) {
  const ChannelGroup<Real> group = given;
  const int64_t* const steps = group.corners.steps;
  const int corners = group.corners.count;
  const Real* upstream = group.upstream[0] + first;
  for (const Cell<Real, kTaps>& cell : cells) {
    for (int corner = 0; corner < corners && cell.coverage != Coverage::kNone;
         corner += kRows * kTaps) {
      Vector<Real> sums[kRows * kTaps] = {};
      for (int channel = 0; channel < group.channels; ++channel) {
        const T* plane = static_cast<const T*>(group.pixels) + channel * group.channel_stride;
        const Real* factors = upstream + channel * group.upstream.stride;
        prefetch<Cache::kSecondLevel>(factors, kTilePoints);
        const Vector<Real> factor = load_reals(factors);
#pragma GCC unroll 4
        for (int start = 0; start < kRows * kTaps; start += kTaps) {
          const T* row = plane + steps[corner + start];
          prefetch<Cache::kSecondLevel>(row, cell.offsets[0] + group.look_ahead);
          const auto pixels =
              gather_row<T, Real, kTaps, kAdjacent>(row, cell.offsets, steps, group.width);
#pragma GCC unroll 4
          for (int tap = 0; tap < kTaps; ++tap) {
            sums[start + tap] = multiply_add(pixels[tap], factor, sums[start + tap]);
          }
        }
      }
#pragma GCC unroll 8
      for (int sum = 0; sum < kRows * kTaps; ++sum) dots[corner + sum] = sums[sum];
    }
    upstream += kWidth<Real>;
    dots += corners;
  }
}

// For a few interleaved floats. One load takes all of a pixel's, and may run on into the next.
template <int kChannels, int kTaps>
void dots_of_packed_pixels(const ChannelGroup<float>& given,
                           std::span<const Cell<float, kTaps>> cells, int first,
                           Vector<float>* __restrict dots) {
  using V = Vector<float>;
  const ChannelGroup<float> group = given;
  for (const Cell<float, kTaps>& cell : cells) {
    V factors[kChannels];
#pragma GCC unroll 4
    for (int channel = 0; channel < kChannels; ++channel) {
      prefetch<Cache::kSecondLevel>(group.upstream[channel], first + kTilePoints);
      factors[channel] = load_reals(group.upstream[channel] + first);
    }
    for (int corner = 0; corner < group.corners.count && cell.coverage != Coverage::kNone;
         ++corner) {
      const float* pixel = static_cast<const float*>(group.pixels) + group.corners.steps[corner];
      const auto pixels = gather_words<4>(in_register(pixel), cell.offsets);
      V sum{};
#pragma GCC unroll 4
      for (int channel = 0; channel < kChannels; ++channel) {
        sum = multiply_add(V(pixels[channel]), factors[channel], sum);
      }
      dots[corner] = sum;
    }
    first += kWidth<float>;
    dots += group.corners.count;
  }
}

// For interleaved reals, with zeros up to a whole vector of channels.
template <typename Real, int kTaps>
void dots_across_channels(const ChannelGroup<Real>& given, std::span<const Cell<Real, kTaps>> cells,
                          int first, Vector<Real>* __restrict dots) {
  constexpr int kAtOnce = 4;
  const ChannelGroup<Real> group = given;
  const int channels = in_whole_vectors<Real>(group.channels), corners = group.corners.count;
  for (const Cell<Real, kTaps>& cell : cells) {
    for (int corner = 0; corner < corners && cell.coverage != Coverage::kNone; corner += kAtOnce) {
      dot_corners<kAtOnce, Real>(
          [&](int lane) { return static_cast<const Real*>(group.pixels) + cell.offsets[lane]; },
          group.corners.steps + corner, [&](int lane) { return group.upstream[first + lane]; },
          channels, dots + corner);
    }
    first += kWidth<Real>;
    dots += corners;
  }
}

// How the channels of the input lie.
enum class Channels { kAnyhow, kPacked, kInterleaved };

template <typename Real, int kTaps>
Dotter<Real, kTaps>* dotter_for(const Images& input, Channels lying, int64_t channels) {
  if (lying == Channels::kInterleaved) return dots_across_channels<Real, kTaps>;
  if constexpr (std::is_same_v<Real, float>) {
    if (lying == Channels::kPacked) {
      return channels == 3 ? dots_of_packed_pixels<3, kTaps> : dots_of_packed_pixels<4, kTaps>;
    }
  }
  return with_element_type<Real>(input.dtype, [&]<typename T>(T) -> Dotter<Real, kTaps>* {
    if constexpr (std::is_same_v<RealFor<T>, Real> && (kTaps == 2 || std::is_same_v<Real, float>)) {
      if (input.layout.strides[0] == 1 && input.layout.sizes[0] >= kTaps) {
        return dots_across_points<T, Real, kTaps, true, (kTaps == 2 ? 2 : 1)>;
      }
    }
    return dots_across_points<T, Real, kTaps, false, 1>;
  });
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
