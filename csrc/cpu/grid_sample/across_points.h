// Step 3, for any strides: from cells to samples, with a point in each lane.
#pragma once

#include <algorithm>

#include "csrc/cpu/grid_sample/blend.h"
#include "csrc/cpu/grid_sample/lanes.h"

namespace torch_ascend_ops::cpu::sampling {

// Planes are often a power of two apart and then share their cache sets, which hold the rows of
// only a few channels.
inline constexpr int64_t kChannelsAtOnce = 4;

// In 3-D: in both slices of the cell, and in the one that comes next.
template <int kAxes, typename T>
[[gnu::always_inline]] inline void prefetch_rows(const Layout& layout, const T* pixel) {
  constexpr int kSlices = kAxes == 3 ? 3 : 1;
#pragma GCC unroll 3
  for (int slice = 0; slice < kSlices; ++slice) {
    prefetch<Cache::kSecondLevel>(pixel, layout.look_ahead + slice * layout.strides[2]);
  }
}

// Calls `visit(cell, planes)` with every vector of points, a few channels at a time.
template <typename T, typename Visit>
[[gnu::always_inline]] inline void for_each_vector(const Layout& layout, const CellsFor<T>* cells,
                                                   const Planes<T>& planes, Visit visit) {
  for (int64_t first = 0; first < planes.channels; first += kChannelsAtOnce) {
    Planes<T> part{planes.input + first * layout.channel_stride,
                   planes.output + first * planes.output_stride, planes.output_stride,
                   std::min(kChannelsAtOnce, planes.channels - first), planes.points};
    for (const CellsFor<T>* cell = cells; part.points > 0; ++cell) {
      visit(*cell, part);
      part.output += kWidth<T>;
      part.points -= kWidth<T>;
    }
  }
}

template <typename T, int kAxes, bool kAdjacentPixels, bool kAllUsed>
[[gnu::always_inline]] inline void blend_vector(const Layout& layout, const CellsFor<T>& cell,
                                                const Planes<T>& planes) {
  const Blend<Reals<T>, kAxes> blend([&](int axis, int side) { return cell.weights[axis][side]; });
  for (int64_t channel = 0; channel < planes.channels; ++channel) {
    const T* plane = planes.input + channel * layout.channel_stride;
    T* output = planes.output + channel * planes.output_stride;
    prefetch_rows<kAxes>(layout, plane + cell.offsets[0]);
    prefetch<Cache::kFirstLevel>(output, kBlockPoints);
    const auto row = [&](int64_t offset) __attribute__((always_inline)) {
      if constexpr (kAdjacentPixels) {
        return gather_pairs(plane + offset, cell.offsets);
      } else {
        return std::array{gather(plane + offset, cell.offsets),
                          gather(plane + offset + layout.strides[0], cell.offsets)};
      }
    };
    store_reals(output, blend.template sum<kAllUsed>(layout, row), planes.points);
  }
}

template <typename T, int kAxes, bool kAdjacentPixels>
void blend_across_points(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  for_each_vector(layout, cells, planes, [&](const CellsFor<T>& cell, const Planes<T>& part) {
    // Where every corner is a load of its own, the masks cost too little to be worth a second loop.
    if (kAdjacentPixels && cell.all_used) {
      blend_vector<T, kAxes, kAdjacentPixels, true>(layout, cell, part);
    } else {
      blend_vector<T, kAxes, kAdjacentPixels, false>(layout, cell, part);
    }
  });
}

// Moves bits, so half and bfloat16 need no conversion.
template <typename T, int kAxes>
void copy_across_points(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  using Bits = std::conditional_t<sizeof(T) == 2, int16_t,
                                  std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;
  using Pixels = Vector<Bits, kWidth<T> * sizeof(T)>;
  for_each_vector(layout, cells, planes, [&](const CellsFor<T>& cell, const Planes<T>& part) {
    const auto inside = __builtin_convertvector(cell.weights[0][0] == 1, Pixels);
    for (int64_t channel = 0; channel < part.channels; ++channel) {
      const T* plane = part.input + channel * layout.channel_stride;
      T* output = part.output + channel * part.output_stride;
      prefetch_rows<kAxes>(layout, plane + cell.offsets[0]);
      prefetch<Cache::kFirstLevel>(output, kBlockPoints);
      const Pixels pixels = inside & from_lanes<Pixels>([&](int lane) {
                              return load<Bits>(plane + cell.offsets[lane]);
                            });
      if (part.points >= kWidth<T>) [[likely]] {
        store(output, pixels);
      } else {
        for (int lane = 0; lane < part.points; ++lane) store(output + lane, Bits{pixels[lane]});
      }
    }
  });
}

}  // namespace torch_ascend_ops::cpu::sampling
