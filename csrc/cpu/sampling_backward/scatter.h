// Adds each point's upstream gradient, weighted, to the corners of its cell that lie in one band.
// A pixel receives its terms in the order of the points, wherever the band begins and ends.
#pragma once

#include <bit>

#include "csrc/cpu/sampling_backward/cells.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// One band of a channel group: a plane for each channel, or one plane whose pixels are vectors.
template <typename Real>
struct BandSums {
  Range band;
  int planes;
  int pitch;  // from pixel to pixel
  Real* data = nullptr;
  int64_t plane_stride = 0;
  int64_t room = 0;  // in pixels; at least the band's
  // Pixels are set to 0 just before the first is needed, so that they are still in cache by then.
  int64_t cleared = 0;

  [[gnu::noinline]] void clear_up_to(int64_t end) {
    end = std::clamp(end, cleared, room);
    for (int plane = 0; plane < planes; ++plane) {
      std::fill_n(data + plane * plane_stride + cleared * pitch, (end - cleared) * pitch, Real{});
    }
    cleared = end;
  }

  // As far as these lanes' cells reach, and somewhat further.
  [[gnu::noinline]] void clear_for(const int64_t* offsets, unsigned lanes, int64_t extent) {
    constexpr int64_t kSpareReals = 2048;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int64_t last = offsets[std::countr_zero(lanes)] + extent - band.first;
      if (last >= cleared) clear_up_to(last + kSpareReals / pitch);
    }
  }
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
template <typename Real, int kTaps>
using Scatter = void(const CellRun<Real, kTaps>& run, const Real* upstream, const Corners& corners,
                     BandSums<Real>& sums);

template <typename Real, int kAxes, int kTaps, bool kInterleaved>
void scatter(const CellRun<Real, kTaps>& run, const Real* upstream, const Corners& corners,
             BandSums<Real>& sums) {
  using V = Vector<Real>;
  using Sum = std::conditional_t<kInterleaved, V, Real>;
  constexpr int kCorners = kTaps * kTaps * (kAxes == 3 ? kTaps : 1);
  constexpr int kPitch = sizeof(Sum) / sizeof(Real);
  constexpr unsigned kAllLanes = (1 << kWidth<Real>)-1;
  constexpr int kVectorsAhead = 2;
  const Range band = sums.band;
  int64_t steps[kCorners];
  std::copy_n(corners.steps, kCorners, steps);
  const int64_t extent = steps[kCorners - 1];

  // An unused corner adds 0, which changes no sum. A weight of 0 would not do that if the gradient
  // were infinite.
  const auto weighted = [](V weight, V gradient) {
    return weight == weight ? weight * gradient : 0;
  };

  for (int vector = 0, vectors = run.vectors(); vector < vectors; ++vector) {
    const Cell<Real, kTaps>& cell = run.cells[vector];
    if (cell.coverage == Coverage::kNone) continue;
    const int64_t ready_end = band.first + std::min(sums.cleared, band.count);
    const bool is_inside = lanes_between(cell.offsets, band.first, ready_end - extent) == kAllLanes;
    unsigned touching = kAllLanes;
    if (!is_inside) {
      touching = lanes_between(cell.offsets, band.first - extent, band.end());
      if (touching == 0) continue;
      if (ready_end < band.end()) sums.clear_for(cell.offsets, touching, extent);
    }
    const int64_t upcoming =
        run.cells[std::min(vector + kVectorsAhead, vectors - 1)].offsets[kWidth<Real> - 1];

    // `terms(lane)` gives a function from a corner to what that lane adds there.
    const auto add_to_plane = [&](Real* plane, auto terms) __attribute__((always_inline)) {
      if (is_inside) [[likely]] {
#pragma GCC unroll 4
        for (int corner = 0; corner < kCorners; corner += kTaps) {
          prefetch<Cache::kFirstLevel>(plane, (upcoming - band.first + steps[corner]) * kPitch);
        }
#pragma GCC unroll 1
        for (int lane = 0; lane < kWidth<Real>; ++lane) {
          Real* origin = plane + (cell.offsets[lane] - band.first) * kPitch;
          const auto term = terms(lane);
#pragma GCC unroll 8
          for (int corner = 0; corner < kCorners; ++corner) {
            Real* sum = origin + (corner == 0 ? 0 : steps[corner] * kPitch);
            store(sum, load<Sum>(sum) + term(corner));
          }
        }
        return;
      }
      for (unsigned lanes = touching; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        const int64_t origin = cell.offsets[lane] - band.first;
        const auto term = terms(lane);
#pragma GCC unroll 4
        for (int corner = 0; corner < kCorners; ++corner) {
          const int64_t pixel = origin + steps[corner];
          if (static_cast<uint64_t>(pixel) >= static_cast<uint64_t>(band.count)) continue;
          store(plane + pixel * kPitch, load<Sum>(plane + pixel * kPitch) + term(corner));
        }
      }
    };

    V weights[kCorners];
    weigh_corners<kAxes>(cell, weights);
    const int point = vector * kWidth<Real>;
    if constexpr (kInterleaved) {
      add_to_plane(sums.data, [&](int lane) {
        const V gradient = load_reals(upstream + (point + lane) * kPitch);
        return [&, lane, gradient](int corner) {
          return weighted(splat<V>(weights[corner][lane]), gradient);
        };
      });
    } else {
      for (int channel = 0; channel < sums.planes; ++channel) {
        const V gradient = load_reals(upstream + channel * kTilePoints + point);
        V terms[kCorners];
#pragma GCC unroll 8
        for (int corner = 0; corner < kCorners; ++corner) {
          terms[corner] = weighted(weights[corner], gradient);
        }
        add_to_plane(sums.data + channel * sums.plane_stride, [&](int lane) {
          return [&, lane](int corner) { return terms[corner][lane]; };
        });
      }
    }
  }
}

template <typename Real, int kTaps>
Scatter<Real, kTaps>* scatter_for(int axes, bool is_interleaved) {
  if constexpr (kTaps > 1) {  // a cell of one pixel is the same in any rank
    if (axes == 3)
      return is_interleaved ? scatter<Real, 3, kTaps, true> : scatter<Real, 3, kTaps, false>;
  }
  return is_interleaved ? scatter<Real, 2, kTaps, true> : scatter<Real, 2, kTaps, false>;
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
