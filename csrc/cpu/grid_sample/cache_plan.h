// How to walk the input so that it stays in cache. The plan never changes a result.
#pragma once

#include <algorithm>
#include <cmath>

#include "csrc/cpu/grid_sample/read_grid.h"

namespace torch_ascend_ops::cpu::sampling {

// Whether most points, in a few runs from all over the grid, are many rows from the one before.
template <typename Real>
bool is_scattered(const GridReader<Real>& reader, const Layout& layout, int64_t batch,
                  int64_t points) {
  constexpr int kRuns = 8;
  constexpr int kRunPoints = 32;
  constexpr Real kManyRows = 4;
  if (points < kRuns * kRunPoints) return false;
  int jumps = 0;
  Coordinates<Real> coordinates;
  for (int run = 0; run < kRuns; ++run) {
    reader.read(run * batch / kRuns, run * (points / kRuns), kRunPoints, coordinates);
    for (int point = 1; point < kRunPoints; ++point) {
      Real rows = 0;
      for (int axis = 1; axis < layout.axes; ++axis) {
        const Real* along = coordinates.along[axis];
        rows += std::abs(along[point] - along[point - 1]) * layout.sizes[axis] / 2;
      }
      jumps += rows > kManyRows;
    }
  }
  return jumps > kRuns * kRunPoints / 2;
}

struct CachePlan {
  int64_t channels_per_pass;  // over all the points of an image, which are located anew each time
  int64_t look_ahead;         // as in Layout
};

template <typename Real>
CachePlan plan_for_cache(const at::Tensor& input, const Layout& layout,
                         const GridReader<Real>& reader, int64_t points) {
  // Passes are shared out too, so that a few points with many channels occupy every thread.
  constexpr int64_t kMostChannels = 256;
  constexpr int64_t kCachedBytes = 256 << 10;  // half of a small second-level cache
  // The hardware finds no pattern in a warp's loads, but a smooth grid mostly moves down the image.
  constexpr int64_t kRowsAhead = 3;

  const int64_t batch = input.size(0), channels = input.size(1);
  const int64_t plane_bytes = input.nbytes() / (batch * channels);
  if (channels * plane_bytes <= kCachedBytes || !is_scattered(reader, layout, batch, points)) {
    return {kMostChannels, kRowsAhead * layout.strides[1]};
  }
  // Scattered points come back to a cache line only much later, so a pass takes only as many planes
  // as stay in cache.
  const bool is_planar = layout.channel_stride > layout.strides[0];
  const int64_t cached_planes = std::clamp<int64_t>(kCachedBytes / plane_bytes, 1, kMostChannels);
  return {is_planar ? cached_planes : kMostChannels, 0};
}

}  // namespace torch_ascend_ops::cpu::sampling
