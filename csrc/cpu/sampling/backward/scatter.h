// Adds each point's upstream gradient, weighted, to the corners of its cell that lie in one band.
// The order in which a pixel receives its terms does not depend on where the band begins and ends.
#pragma once

#include <bit>

#include "csrc/cpu/sampling/backward/cells.h"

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
      for (int tap = 0; tap < kTaps; ++tap) {
        weights[row * kTaps + tap] = weight * cell.weights[0][tap];
      }
    }
  }
}

// The odd lanes of a vector take their turn before the even ones. Neighbouring points' rows
// overlap, and a load that partly overlaps a recent store has to wait until that has reached the
// cache.
template <int kLanes>
constexpr int lane_in_turn(int turn) {
  return turn < kLanes / 2 ? 2 * turn + 1 : 2 * turn - kLanes;
}

// Calls `visit(lane)` in that order, for the lanes that have a bit.
template <int kLanes>
[[gnu::always_inline]] inline void for_lanes_in_turn(unsigned lanes, auto visit) {
  constexpr unsigned kOdd = 0xaaaa;
  for (unsigned bits = (lanes & kOdd) | (lanes & ~kOdd) << kLanes; bits != 0; bits &= bits - 1) {
    visit(std::countr_zero(bits) & (kLanes - 1));
  }
}

// Adds a whole row of a cell with one load and one store. `terms` has a vector for each corner.
template <int kTaps, int kCorners>
[[gnu::always_inline]] inline void add_rows(float* plane, int64_t band_start,
                                            const int64_t (&offsets)[kWidth<float>],
                                            const int64_t (&steps)[kCorners],
                                            const Vector<float> (&terms)[kCorners]) {
  constexpr int kPerSegment = kSegmentBytes / sizeof(float);
  // Within each segment, the taps of a lane come side by side.
  Bytes rows[kCorners / kTaps + 1][kTaps];
  rows[kCorners / kTaps][0] = Bytes{};  // the last pair's load runs on into this
#pragma GCC unroll 4
  for (int row = 0; row < kCorners / kTaps; ++row) {
    const auto term = [&](int tap) { return Bytes(terms[row * kTaps + tap]); };
    if constexpr (kTaps == 2) {
      rows[row][0] = shuffle<Interleave<sizeof(float), 0>>(term(0), term(1));
      rows[row][1] = shuffle<Interleave<sizeof(float), 1>>(term(0), term(1));
    } else {
      for (int tap = 0; tap < kTaps; ++tap) rows[row][tap] = term(tap);
      transpose_segments(rows[row]);
    }
  }
  // From memory a row is an operand; from a register it would take a shuffle.
  asm("" : "+m"(rows));
  // Offset 0 may lie before the band's memory, so its address is an integer.
  uintptr_t origins[kCorners / kTaps];
#pragma GCC unroll 4
  for (int row = 0; row < kCorners / kTaps; ++row) {
    origins[row] =
        reinterpret_cast<uintptr_t>(plane) + (steps[row * kTaps] - band_start) * sizeof(float);
    asm("" : "+r"(origins[row]));
  }
  const auto add_lane = [&](int lane) __attribute__((always_inline)) {
    const int64_t offset = offsets[lane];
    const int place = lane % kPerSegment * kTaps;
    const int index = place / kPerSegment * kWidth<float> + lane / kPerSegment * kPerSegment +
                      place % kPerSegment;
#pragma GCC unroll 4
    for (int row = 0; row < kCorners / kTaps; ++row) {
      using Segment = Vector<float, kSegmentBytes>;
      using Pairs = Vector<double, kSegmentBytes>;
      float* sum = reinterpret_cast<float*>(origins[row]) + offset;
      const auto term =
          load<Segment>(reinterpret_cast<const float*>(rows) + row * kTaps * kWidth<float> + index);
      if constexpr (kTaps == 2) {
        store(sum, Pairs(Segment(Pairs{load<double>(sum)}) + term)[0]);
      } else {
        store(sum, load<Segment>(sum) + term);
      }
    }
  };
  if constexpr (kTaps == 2) {
#pragma GCC unroll 8
    for (int turn = 0; turn < kWidth<float>; ++turn) add_lane(lane_in_turn<kWidth<float>>(turn));
  } else {
    for_lanes_in_turn<kWidth<float>>((1 << kWidth<float>)-1, add_lane);
  }
}

// `upstream` is interleaved like the sums, or has a `Row` for each channel.
template <typename Real, int kTaps>
using Scatter = void(const CellRun<Real, kTaps>& run, const Real* upstream,
                     const UpcomingRows& upcoming_rows, const Corners& corners,
                     BandSums<Real>& sums);

template <typename Real, int kAxes, int kTaps, bool kInterleaved>
void scatter(const CellRun<Real, kTaps>& run, const Real* upstream,
             const UpcomingRows& upcoming_rows, const Corners& corners, BandSums<Real>& sums) {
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
  const bool has_whole_rows = steps[kTaps - 1] == kTaps - 1;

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

    const auto fetch_ahead = [&](const Real* plane) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int corner = 0; corner < kCorners; corner += kTaps) {
        prefetch<Cache::kFirstLevel>(plane, (upcoming - band.first + steps[corner]) * kPitch);
      }
    };
    // Adds `term(corner)` to each corner of a lane, or with `check` to those in the band.
    const auto add_corners = [&](Real* plane, int lane, bool check,
                                 auto term) __attribute__((always_inline)) {
      const int64_t origin = cell.offsets[lane] - band.first;
#pragma GCC unroll 8
      for (int corner = 0; corner < kCorners; ++corner) {
        const int64_t pixel = origin + (corner == 0 ? 0 : steps[corner]);
        if (check && static_cast<uint64_t>(pixel) >= static_cast<uint64_t>(band.count)) continue;
        store(plane + pixel * kPitch, load<Sum>(plane + pixel * kPitch) + term(corner));
      }
    };

    V weights[kCorners];
    weigh_corners<kAxes>(cell, weights);
    const int point = vector * kWidth<Real>;
    if constexpr (kInterleaved) {
      const bool is_plain = is_inside && cell.coverage == Coverage::kAll;
      Real* plane = sums.data;
      fetch_ahead(plane);
      for_lanes_in_turn<kWidth<Real>>(touching, [&](int lane) __attribute__((always_inline)) {
        const V gradient = load_reals(upstream + (point + lane) * kPitch);
        if (is_plain) [[likely]] {
          add_corners(plane, lane, false,
                      [&](int corner) { return weights[corner][lane] * gradient; });
        } else {
          add_corners(plane, lane, true, [&](int corner) {
            return weighted(splat<V>(weights[corner][lane]), gradient);
          });
        }
      });
    } else {
      // Where a zoom crowds the points together, pairs would overlap whatever their turn.
      const int64_t spread = std::abs(cell.offsets[kWidth<Real> - 1] - cell.offsets[0]);
      const bool by_rows = is_inside && has_whole_rows && (kTaps > 2 || spread >= kWidth<Real> - 2);
      for (int channel = 0; channel < sums.planes; ++channel) {
        Real* plane = sums.data + channel * sums.plane_stride;
        fetch_ahead(plane);
        upcoming_rows.fetch(channel, point);
        const V gradient = load_reals(upstream + channel * kTilePoints + point);
        V terms[kCorners];
#pragma GCC unroll 8
        for (int corner = 0; corner < kCorners; ++corner) {
          terms[corner] = weighted(weights[corner], gradient);
        }
        if constexpr (std::is_same_v<Real, float> && kTaps > 1) {
          if (by_rows) [[likely]] {
            add_rows<kTaps>(plane, band.first, cell.offsets, steps, terms);
            continue;
          }
        }
        for_lanes_in_turn<kWidth<Real>>(touching, [&](int lane) __attribute__((always_inline)) {
          add_corners(plane, lane, true, [&](int corner) { return terms[corner][lane]; });
        });
      }
    }
  }
}

template <typename Real, int kTaps>
Scatter<Real, kTaps>* scatter_for(int axes, bool is_interleaved) {
  if constexpr (kTaps > 1) {  // a cell of one pixel is the same in any rank
    if (axes == 3) {
      return is_interleaved ? scatter<Real, 3, kTaps, true> : scatter<Real, 3, kTaps, false>;
    }
  }
  return is_interleaved ? scatter<Real, 2, kTaps, true> : scatter<Real, 2, kTaps, false>;
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
