// What the parts of the sampler share: an image's geometry, and a tile of positions.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "csrc/cpu/simd/cache.h"
#include "csrc/cpu/simd/reals.h"
#include "csrc/shared/range.h"
#include "csrc/shared/sampling.h"

namespace torch_ascend_ops::cpu::sampling {

using tao::Range;
using tao::sampling::Filter;
using tao::sampling::kMaxAxes;
using tao::sampling::Padding;
using tao::sampling::Rule;
using tao::sampling::Source;

inline constexpr int kTilePoints = 256;

using PerAxis = std::array<int64_t, kMaxAxes>;

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// How many whole images of this many points one tile takes, or 1 if an image needs several tiles.
constexpr int images_per_tile(int64_t image_points) {
  return std::max<int64_t>(kTilePoints / image_points, 1);
}

// The geometry of one image, without its address.
struct Layout {
  int axes;
  PerAxis sizes;    // 1 along an axis that the image lacks
  PerAxis strides;  // 0 along an axis of one pixel
  int64_t channel_stride;

  int64_t pixels() const { return sizes[0] * sizes[1] * sizes[2]; }  // of one plane

  // Whether positions need float64: in float32, not every pixel of the image and of its mirror
  // image would have a number.
  bool has_long_axis() const { return std::ranges::max(sizes) >= (1 << 23) - 4; }

  // The elements from a plane's first pixel to its last, both included.
  int64_t span() const {
    int64_t last = 0;
    for (int axis = 0; axis < axes; ++axis) last += (sizes[axis] - 1) * strides[axis];
    return last + 1;
  }

  bool has_long_offsets() const { return span() > INT32_MAX; }
};

// Whether positions are found in float64 beside a float32 image. In nearest mode a grid must pick
// torch's pixels, so it stays in float32 for as long as that can number them.
inline bool needs_double_positions(const Layout& layout, const Rule& rule) {
  const bool follows_torch = rule.filter == Filter::kNearest && rule.pads_positions;
  return follows_torch ? std::ranges::max(layout.sizes) > 1 << 24 : layout.has_long_axis();
}

// Where the next tile's points probably lie, as one stretch of memory for each axis. The loops over
// this tile fetch them, a little with each vector, so that they arrive while it is computed.
struct Upcoming {
  const float* stretches[kMaxAxes] = {};  // whatever their dtype
  int floats_per_point = 1;

  // The address may lie past the tensor's end, so it is computed as an integer.
  template <typename T>
  void expect(int axis, const T* source, int64_t elements) {
    stretches[axis] =
        reinterpret_cast<const float*>(reinterpret_cast<uintptr_t>(source) + elements * sizeof(T));
    floats_per_point = divide_up(sizeof(T), sizeof(float));
  }

  template <int kFirstAxis, int kEndAxis>
  [[gnu::always_inline]] void fetch(int point) const {
#pragma GCC unroll 3
    for (int axis = kFirstAxis; axis < kEndAxis; ++axis) {
      prefetch<Cache::kFirstLevel>(stretches[axis], point * floats_per_point);
    }
  }
};

// Where a run of consecutive output points reads, in pixels and before any padding. The lanes that
// follow the last point in its vector repeat that point.
template <typename Real>
struct Positions {
  alignas(kCacheLineBytes) Real along[kMaxAxes][kTilePoints];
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
