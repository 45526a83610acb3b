// Step 3, for at least a vector's worth of adjacent channels: from cells to samples, with a channel
// in each lane.
#pragma once

#include <algorithm>
#include <array>

#include "csrc/cpu/grid_sample/blend.h"
#include "csrc/cpu/shuffle.h"

namespace torch_ascend_ops::cpu::sampling {

// Samples wait in a tile, a row for each point, to be transposed into the output's planes.
inline constexpr int kTilePoints = 64;
inline constexpr int kTileChannels = 64;
template <typename T>
using Tile = at::opmath_type<T>[kTilePoints][kTileChannels];

template <typename T>
void write_tile(const Tile<T>& tile, const Planes<T> planes) {
  constexpr int kSquare = kLaneBytes / sizeof(tile[0][0]);
  for (int channel = 0; channel < planes.channels; channel += kSquare) {
    for (int point = 0; point < planes.points; point += kWidth<T>) {
      Bytes rows[kSquare];
      for (int row = 0; row < kSquare; ++row) {
        rows[row] = load_lanes(reinterpret_cast<const uint8_t*>(&tile[point + row][channel]),
                               kSquare * sizeof(tile[0]));
      }
      transpose_lanes(rows);
#pragma GCC unroll 4
      for (int row = 0; row < kSquare; ++row) {
        if (channel + row >= planes.channels) break;
        T* output = planes.output + (channel + row) * planes.output_stride + point;
        prefetch<Cache::kSecondLevel>(output, kTilePoints);
        store_reals(output, Reals<T>(rows[row]), planes.points - point);
      }
    }
  }
}

// Calls `sample(cell, lane, fill)` for every point. It calls `fill` with a function that makes a
// vector of samples from the address of their first corner.
template <typename T, typename Sample>
[[gnu::always_inline]] inline void for_each_point(const Layout& layout, const CellsFor<T>* cells,
                                                  const Planes<T>& planes, Sample sample) {
  alignas(kVectorBytes) Tile<T> tile;
  // The last tile, and the last vector of a tile, may overlap the one before.
  for (int64_t next_tile = 0; next_tile < planes.channels; next_tile += kTileChannels) {
    const int64_t first = std::min(next_tile, planes.channels - kWidth<T>);
    const int channels = std::min<int64_t>(kTileChannels, planes.channels - first);
    for (int start = 0; start < planes.points; start += kTilePoints) {
      const int points = std::min(kTilePoints, planes.points - start);
      for (int row = 0; row < points; ++row) {
        const CellsFor<T>& cell = cells[(start + row) / kWidth<T>];
        const int lane = row % kWidth<T>;
        const T* pixel = planes.input + first + cell.offsets[lane];
        sample(cell, lane, [&](auto samples_at) __attribute__((always_inline)) {
          for (int next = 0; next < channels; next += kWidth<T>) {
            const int channel = std::min(next, channels - kWidth<T>);
            prefetch<Cache::kSecondLevel>(pixel, channel + layout.look_ahead + layout.strides[2]);
            store(&tile[row][channel], samples_at(pixel + channel));
          }
        });
      }
      write_tile<T>(tile, {nullptr, planes.output + first * planes.output_stride + start,
                           planes.output_stride, channels, points});
    }
  }
}

template <typename T, int kAxes>
void blend_across_channels(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  for_each_point(layout, cells, planes, [&](const CellsFor<T>& cell, int lane, auto fill) {
    const Blend<Reals<T>, kAxes> blend(
        [&](int axis, int side) { return splat<Reals<T>>(cell.weights[axis][side][lane]); });
    const auto rows_from = [&](const T* pixel) {
      return [&layout, pixel](int64_t offset) {
        return std::array{load_reals(pixel + offset),
                          load_reals(pixel + offset + layout.strides[0])};
      };
    };
    if (cell.all_used) {
      fill([&](const T* pixel) { return blend.template sum<true>(layout, rows_from(pixel)); });
    } else {
      fill([&](const T* pixel) { return blend.template sum<false>(layout, rows_from(pixel)); });
    }
  });
}

template <typename T>
void copy_across_channels(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  for_each_point(layout, cells, planes, [&](const CellsFor<T>& cell, int lane, auto fill) {
    const auto inside = splat<Reals<T>>(cell.weights[0][0][lane]) == 1;
    fill([&](const T* pixel) { return inside ? load_reals(pixel) : 0; });
  });
}

}  // namespace torch_ascend_ops::cpu::sampling
