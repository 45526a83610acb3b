// What the three steps of grid_sample hand to one another: a block of consecutive output points.
#pragma once

#include <array>
#include <cstdint>

#include "csrc/cpu/reals.h"

namespace torch_ascend_ops::cpu::sampling {

inline constexpr int kMaxAxes = 3;
inline constexpr int kBlockPoints = 256;

// One image of the input. Axes are in the grid's order: x, y, z.
struct Layout {
  int axes;
  std::array<int64_t, kMaxAxes> sizes;
  std::array<int64_t, kMaxAxes> strides;  // 0 along an axis of one pixel
  int64_t channel_stride;
  int64_t look_ahead;  // from a pixel that is being read to one that soon will be; may be 0
};

inline constexpr int kCacheLineBytes = 64;

// The address may lie outside any tensor, so it is computed as an integer. GCC takes a function
// that only prefetches for one without effect, and drops the call unless it is inlined first.
enum class Cache { kSecondLevel = 2, kFirstLevel = 3 };
template <Cache kCache, typename T>
[[gnu::always_inline]] inline void prefetch(const T* base, int64_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(base) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(kCache));
}

// The grid's values, as far as the end of the last vector that holds a point.
template <typename Real>
struct Coordinates {
  alignas(kVectorBytes) Real along[kMaxAxes][kBlockPoints];
  // Where they came from, so that the next step can prefetch what follows while it computes.
  const char* source;
  int bytes_per_point;
};

// The pixels that a vector of points reads. A point's cell is two pixels long on each axis, and is
// moved inside the image where it would stick out, so all of its corners may always be loaded. A
// side that the point does not use has the weight NaN. In nearest mode a cell is one pixel, with
// one weight: 1, or NaN for a point outside.
template <typename Real>
struct Cells {
  Vector<Real> weights[kMaxAxes][2];
  int64_t offsets[kWidth<Real>];  // of the first corner
  bool all_used;                  // if true, no weight is NaN
};

template <typename T>
using CellsFor = Cells<at::opmath_type<T>>;

// Where the samples of a block come from and go to.
template <typename T>
struct Planes {
  const T* input;  // the first channel's first pixel
  T* output;       // the first channel's first point of this block
  int64_t output_stride;
  int64_t channels;
  int points;
};

}  // namespace torch_ascend_ops::cpu::sampling
