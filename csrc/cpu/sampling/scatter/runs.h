// Adding to a plane. A run is the terms that one point has for neighbouring pixels, which one load
// and one store can add.
#pragma once

#include "csrc/cpu/simd/gather.h"

namespace torch_ascend_ops::cpu::sampling {

template <typename Real>
inline constexpr int kPerSegment = kSegmentBytes / sizeof(Real);

// From a vector for each of kRun neighbouring corners to runs: a lane's terms side by side.
template <int kRun, typename Real>
[[gnu::always_inline]] inline void store_runs(Real* runs, auto term_of) {
  Bytes terms[kRun];
#pragma GCC unroll 4
  for (int tap = 0; tap < kRun; ++tap) terms[tap] = Bytes(term_of(tap));
  if constexpr (kRun == 2) {
    const Bytes first = terms[0];
    terms[0] = shuffle<Interleave<sizeof(Real), 0>>(first, terms[1]);
    terms[1] = shuffle<Interleave<sizeof(Real), 1>>(first, terms[1]);
  } else if constexpr (kRun == 4) {
    transpose_segments(terms);
  }
#pragma GCC unroll 4
  for (int tap = 0; tap < kRun; ++tap) store(runs + tap * kWidth<Real>, terms[tap]);
}

// Where `store_runs` puts a lane's. Its shuffles stay within segments.
template <int kRun, typename Real>
constexpr int place_of_run(int lane) {
  constexpr int kSide = kPerSegment<Real>;
  const int place = lane % kSide * kRun;
  return place / kSide * kWidth<Real> + lane / kSide * kSide + place % kSide;
}

// With kApart, one pixel at a time. A whole segment of `run` may be read.
template <int kRun, bool kApart, typename Real>
[[gnu::always_inline]] inline void add_run(Real* sum, const Real* run) {
  using Reals = Vector<Real, kSegmentBytes>;
  if constexpr (kApart || kRun == 1) {
#pragma GCC unroll 4
    for (int tap = 0; tap < kRun; ++tap) {
      sum[tap] += run[tap];
      asm("" : "+m"(sum[tap]));
    }
  } else if constexpr (kRun == kPerSegment<Real>) {
    store(sum, load<Reals>(sum) + load<Reals>(run));
  } else {
    using Pairs = Vector<double, kSegmentBytes>;
    store(sum, Pairs(Reals(Pairs{load<double>(sum)}) + load<Reals>(run))[0]);
  }
}

// A load that partly overlaps a recent store waits until that has reached the cache, and the runs
// of neighbouring points overlap. So all cells add their first lane before any adds its second.
template <int kRun, int kRows, bool kApart, typename Real, typename Offset>
[[gnu::noinline]] void add_by_lanes(Real* plane, const int64_t* steps, const Offset* offsets,
                                    const Real* runs, int cells) {
  constexpr int kLanes = kWidth<Real>;
  Real* rows[kRows];
  for (int row = 0; row < kRows; ++row) rows[row] = in_register(plane + steps[row * kRun]);
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    const Real* run = runs + place_of_run<kRun, Real>(lane);
#pragma GCC unroll 2
    for (int64_t point = lane; point < cells * kLanes; point += kLanes) {
      const int64_t offset = offsets[point];
#pragma GCC unroll 2
      for (int row = 0; row < kRows; ++row, run += kRun * kLanes) {
        add_run<kRun, kApart>(rows[row] + offset, run);
      }
    }
  }
}

// Where the runs of many cells in a row partly overlap, as under a strong zoom, single pixels are
// faster to add. They give the same bits.
template <int kRun, int kRows, typename Real, typename Offset>
auto run_adder(const Offset* offsets, int cells) {
  constexpr int kOneIn = 6, kLanes = kWidth<Real>;
  int overlaps = 0;
  for (int cell = 1; kRun > 1 && cell < cells; ++cell) {
    const uint64_t distance = std::abs(offsets[cell * kLanes] - offsets[(cell - 1) * kLanes]);
    overlaps += in_register(distance - 1 < kRun - 1);
  }
  return overlaps * kOneIn > cells ? add_by_lanes<kRun, kRows, (kRun > 1), Real, Offset>
                                   : add_by_lanes<kRun, kRows, false, Real, Offset>;
}

}  // namespace torch_ascend_ops::cpu::sampling
