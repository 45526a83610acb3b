// What the parts of the sampler share: the image, the rule, and a tile of positions.
//
// Axes are numbered from the tensor's last dim: 0 is x, 1 is y, 2 is z, whatever the indexing.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "csrc/cpu/simd/cache.h"
#include "csrc/cpu/simd/reals.h"
#include "csrc/shared/sampling.h"

namespace torch_ascend_ops::cpu::sampling {

using tao::sampling::Filter;
using tao::sampling::Padding;
using tao::sampling::Source;

inline constexpr int kMaxAxes = 3;
inline constexpr int kTilePoints = 256;

using PerAxis = std::array<int64_t, kMaxAxes>;

// One image of the input.
struct Layout {
  int axes;
  PerAxis sizes;    // 1 along an axis that the image lacks
  PerAxis strides;  // 0 along an axis of one pixel
  int64_t channel_stride;

  // Whether positions need float64: in float32, not every pixel of the image and of its mirror
  // image would have a number.
  bool has_long_axis() const { return std::ranges::max(sizes) >= (1 << 23) - 4; }

  bool has_long_offsets() const {
    int64_t last = 0;
    for (int axis = 0; axis < axes; ++axis) last += (sizes[axis] - 1) * strides[axis];
    return last > INT32_MAX;
  }
};

// How a position becomes a sample.
struct Rule {
  Filter filter;
  Padding padding;
  bool is_grid;
  bool align_corners;  // only for a grid
};

// Where the next tile's points probably lie, as one stretch of memory for each axis. The loops over
// this tile fetch them, a little with each vector, so that they arrive while it is computed.
struct Upcoming {
  const float* stretches[kMaxAxes] = {};  // whatever their dtype, four bytes a point are fetched

  template <int kFirstAxis, int kEndAxis>
  [[gnu::always_inline]] void fetch(int point) const {
#pragma GCC unroll 3
    for (int axis = kFirstAxis; axis < kEndAxis; ++axis) {
      prefetch<Cache::kFirstLevel>(stretches[axis], point);
    }
  }
};

// Where a run of consecutive output points reads, in pixels and before any padding. The lanes that
// follow the last point in its vector repeat that point.
template <typename Real>
struct Positions {
  alignas(kVectorBytes) Real along[kMaxAxes][kTilePoints];
  Upcoming upcoming;
};

// Calls `visit(start, done, length)` for each part of a tile that lies in one row.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_row(const PerAxis& sizes, int64_t first, int count,
                                                Visit visit) {
  // Dense points are one row, and are spared the divisions: older processors are slow at them.
  PerAxis start{first, 0, 0};
  for (int axis = 0; axis + 1 < kMaxAxes && start[axis] >= sizes[axis]; ++axis) {
    start[axis + 1] = start[axis] / sizes[axis];
    start[axis] %= sizes[axis];
  }
  for (int done = 0; done < count;) {
    const int length = std::min<int64_t>(count - done, sizes[0] - start[0]);
    visit(start, done, length);
    done += length;
    start[0] = 0;
    if (++start[1] == sizes[1]) start[1] = 0, ++start[2];
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
