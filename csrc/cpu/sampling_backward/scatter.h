// Adds each point's upstream gradient, weighted, to the corners of its cell that lie in one band.
// A pixel receives its terms in the order of the points, wherever the band begins and ends.
#pragma once

#include <bit>

#include "csrc/cpu/sampling_backward/cells.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// One band of a channel group: either a plane for each channel, or a vector for each pixel.
template <typename Real>
struct BandSums {
  Real* sums;  // of the band's first pixel
  int64_t channel_stride;
  int channels;
  Range band;
  const int64_t* steps;  // of the corners
};

// A bit for each lane whose offset is at least `first` and below `end`.
template <int kLanes>
[[gnu::always_inline]] inline unsigned lanes_between(const int64_t (&offsets)[kLanes],
                                                     int64_t first, int64_t end) {
  using Longs = Vector<int64_t>;
  unsigned bits = 0;
#pragma GCC unroll 4
  for (int lane = 0; lane < kLanes; lane += kLanesOf<Longs>) {
    const auto some = load<Longs>(offsets + lane);
    bits |= lane_bits((some > first - 1) & (some < end)) << lane;
  }
  return bits;
}

// NaN where a corner is unused.
template <int kAxes, typename Real, int kTaps>
[[gnu::always_inline]] inline void weigh_corners(const Cell<Real, kTaps>& cell,
                                                 Vector<Real>* weights) {
  using V = Vector<Real>;
  if constexpr (kTaps == 1) {
    weights[0] = splat<V>(Real{1});
    if (cell.coverage == Coverage::kAll) return;
    weights[0] = cell.fill_weight == 0 ? weights[0] : splat<V>(kUnusedWeight<Real>);
  } else {
#pragma GCC unroll 4
    for (int row = 0; row < (kAxes == 3 ? kTaps * kTaps : kTaps); ++row) {
      V weight = cell.weights[1][row % kTaps];
      if constexpr (kAxes == 3) weight *= cell.weights[2][row / kTaps];
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap)
        weights[row * kTaps + tap] = weight * cell.weights[0][tap];
    }
  }
}

// `upstream` is interleaved like the sums, or has a `Row` for each channel.
template <typename Real, int kAxes, int kTaps, bool kInterleaved>
[[gnu::noinline]] void scatter(const CellRun<Real, kTaps>& run, const Real* upstream,
                               const BandSums<Real> target) {
  using V = Vector<Real>;
  using Sum = std::conditional_t<kInterleaved, V, Real>;
  constexpr int kCorners = kTaps * kTaps * (kAxes == 3 ? kTaps : 1);
  constexpr int kPitch = sizeof(Sum) / sizeof(Real);
  const Range band = target.band;
  int64_t steps[kCorners];
  std::copy_n(target.steps, kCorners, steps);
  const int64_t extent = steps[kCorners - 1];

  // An unused corner adds 0, which changes no sum. Its weight is not 0, since that times an
  // infinite gradient would be NaN.
  const auto weighted = [](V weight, V gradient) {
    return weight == weight ? weight * gradient : 0;
  };

  for (int vector = 0, vectors = run.vectors(); vector < vectors; ++vector) {
    const Cell<Real, kTaps>& cell = run.cells[vector];
    if (cell.coverage == Coverage::kNone) continue;
    const unsigned touching = lanes_between(cell.offsets, band.first - extent, band.end());
    if (touching == 0) continue;
    const unsigned inside = lanes_between(cell.offsets, band.first, band.end() - extent);

    const auto add_to_corners = [&](Real* sums, auto term) __attribute__((always_inline)) {
      for (unsigned lanes = touching; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        const int64_t first = cell.offsets[lane] - band.first;
        const auto term_of = term(lane);
        const auto add = [&](Real* sum, int corner) __attribute__((always_inline)) {
          store(sum, load<Sum>(sum) + term_of(corner));
        };
        if (inside >> lane & 1) [[likely]] {
          Real* origin = sums + first * kPitch;
#pragma GCC unroll 8
          for (int corner = 0; corner < kCorners; ++corner) {
            add(origin + steps[corner] * kPitch, corner);
          }
        } else {
#pragma GCC unroll 1
          for (int corner = 0; corner < kCorners; ++corner) {
            const int64_t pixel = first + steps[corner];
            if (pixel >= 0 && pixel < band.count) add(sums + pixel * kPitch, corner);
          }
        }
      }
    };

    V weights[kCorners];
    weigh_corners<kAxes>(cell, weights);
    const int point = vector * kWidth<Real>;
    if constexpr (kInterleaved) {
      add_to_corners(target.sums, [&](int lane) {
        const V gradient = load_reals(upstream + (point + lane) * kPitch);
        return [&, lane, gradient](int corner) {
          return weighted(splat<V>(weights[corner][lane]), gradient);
        };
      });
    } else {
      for (int channel = 0; channel < target.channels; ++channel) {
        const V gradient = load_reals(upstream + channel * kTilePoints + point);
        V terms[kCorners];
#pragma GCC unroll 8
        for (int corner = 0; corner < kCorners; ++corner) {
          terms[corner] = weighted(weights[corner], gradient);
        }
        add_to_corners(target.sums + channel * target.channel_stride, [&](int lane) {
          return [&, lane](int corner) { return terms[corner][lane]; };
        });
      }
    }
  }
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
