// How the forward pass walks the image so that it stays in cache. The plan never changes a result.
#pragma once

#include <algorithm>
#include <cmath>

#include "csrc/cpu/sampling/forward.h"

namespace torch_ascend_ops::cpu::sampling {

// Whether most points, in a few runs from all over the output, are many rows from the one before.
template <typename Real>
bool is_scattered(const ForwardProblem& problem, const PositionReader<Real>& reader) {
  constexpr int kRuns = 8;
  constexpr int kRunPoints = 32;
  constexpr Real kManyRows = 4;
  const int64_t points = problem.points();
  if (points < kRuns * kRunPoints) return false;
  int jumps = 0;
  Positions<Real> positions;
  for (int run = 0; run < kRuns; ++run) {
    reader.read(run * problem.batch / kRuns, run * (points / kRuns), kRunPoints, positions);
    for (int point = 1; point < kRunPoints; ++point) {
      Real rows = 0;
      for (int axis = 1; axis < problem.layout.axes; ++axis) {
        rows += std::abs(positions.along[axis][point] - positions.along[axis][point - 1]);
      }
      jumps += rows > kManyRows;
    }
  }
  return jumps > kRuns * kRunPoints / 2;
}

struct CachePlan {
  int64_t group_channels;  // each group goes over all the points, which are located anew
  int64_t input_ahead;     // as in TileSamples
};

template <typename Real>
CachePlan plan_for_cache(const ForwardProblem& problem, const PositionReader<Real>& reader) {
  // Groups are shared out too, so that a few points with many channels occupy every thread.
  constexpr int64_t kMostChannels = 256;
  constexpr int64_t kCachedBytes = 256 << 10;  // half of a small second-level cache
  // The hardware finds no pattern in a warp's loads, but a smooth one mostly moves down the image.
  const int64_t rows_ahead = 2 + std::max(static_cast<int>(problem.rule.filter) - 1, 1);

  const Layout& layout = problem.layout;
  const int64_t plane_bytes =
      layout.sizes[0] * layout.sizes[1] * layout.sizes[2] * problem.element_bytes;
  if (problem.channels * plane_bytes <= kCachedBytes || !is_scattered(problem, reader)) {
    return {kMostChannels, rows_ahead * layout.strides[1]};
  }
  // Scattered points come back to a cache line only much later, so a group has only as many planes
  // as stay in cache.
  const bool is_planar = layout.channel_stride > layout.strides[0];
  const int64_t cached_planes = std::clamp<int64_t>(kCachedBytes / plane_bytes, 1, kMostChannels);
  return {is_planar ? cached_planes : kMostChannels, 0};
}

}  // namespace torch_ascend_ops::cpu::sampling
