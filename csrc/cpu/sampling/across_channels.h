// Kernels with a channel in each lane, for at least a vector's worth of adjacent channels.
#pragma once

#include "csrc/cpu/sampling/blend.h"
#include "csrc/cpu/sampling/pixels.h"

namespace torch_ascend_ops::cpu::sampling {

// Samples wait in a buffer, a row for each point, to be transposed into the output's planes.
inline constexpr int kBufferPoints = 64;
inline constexpr int kBufferChannels = 64;
template <typename T>
using PointRows = RealFor<T>[kBufferPoints][kBufferChannels];

template <typename T>
[[gnu::noinline]] void write_rows(const PointRows<T>& buffer, int channels, int points, T* output,
                                  int64_t channel_stride, int64_t point_stride) {
  if (point_stride != 1) {
    for (int point = 0; point < points; ++point) {
      for (int next = 0; next < channels; next += kWidth<T>) {
        const int channel = std::min(next, channels - kWidth<T>);
        store_reals(output + point * point_stride + channel, load_reals(&buffer[point][channel]));
      }
    }
    return;
  }
  constexpr int kSquare = kSegmentBytes / sizeof(buffer[0][0]);
  for (int channel = 0; channel < channels; channel += kSquare) {
    for (int point = 0; point < points; point += kWidth<T>) {
      Bytes rows[kSquare];
      for (int row = 0; row < kSquare; ++row) {
        rows[row] = load_segments(reinterpret_cast<const uint8_t*>(&buffer[point + row][channel]),
                                  kSquare * sizeof(buffer[0]));
      }
      transpose_segments(rows);
#pragma GCC unroll 4
      for (int row = 0; row < kSquare; ++row) {
        if (channel + row >= channels) break;
        T* samples = output + (channel + row) * channel_stride + point;
        prefetch<Cache::kSecondLevel>(samples, kBufferPoints);
        store_reals(samples, Reals<T>(rows[row]), points - point);
      }
    }
  }
}

// Calls `sample(cell, lane, each_vector)` for every point. It calls `each_vector` with a function
// that makes a vector of samples from the address of their first pixel, and their first channel.
template <typename T, typename Cell, typename Sample>
[[gnu::always_inline]] inline void for_each_point(const Layout& layout, const Cell* cells,
                                                  const TileSamples& tile, Sample sample) {
  alignas(kVectorBytes) PointRows<T> buffer;
  // The last channel group, and the last vector of a group, may overlap the one before.
  for (int64_t next_group = 0; next_group < tile.channels; next_group += kBufferChannels) {
    const int64_t first = std::min(next_group, tile.channels - kWidth<T>);
    const int channels = std::min<int64_t>(kBufferChannels, tile.channels - first);
    for (int start = 0; start < tile.points; start += kBufferPoints) {
      const int points = std::min(kBufferPoints, tile.points - start);
      for (int row = 0; row < points; ++row) {
        const Cell& cell = cells[(start + row) / kWidth<T>];
        const int lane = row % kWidth<T>;
        const T* pixel = static_cast<const T*>(tile.input) + first + cell.offsets[lane];
        sample(cell, lane, [&](auto samples_at) {
#pragma GCC unroll 1
          for (int next = 0; next < channels; next += kWidth<T>) {
            const int channel = std::min(next, channels - kWidth<T>);
            prefetch<Cache::kSecondLevel>(pixel, channel + tile.input_ahead + layout.strides[2]);
            store(&buffer[row][channel], samples_at(pixel + channel, first + channel));
          }
        });
      }
      T* output = static_cast<T*>(tile.output) + first * tile.channel_stride;
      write_rows(buffer, channels, points, output + start * tile.point_stride, tile.channel_stride,
                 tile.point_stride);
    }
  }
}

template <typename T, int kAxes, int kTaps>
[[gnu::flatten]] void blend_across_channels(const Layout& given_layout,
                                            const Cell<RealFor<T>, kTaps>* cells,
                                            const TileSamples& given_tile) {
  using V = Reals<T>;
  const Layout layout = given_layout;
  const TileSamples tile = given_tile;
  const auto* fill = static_cast<const RealFor<T>*>(tile.fill);
  for_each_point<T>(layout, cells, tile, [&](const auto& cell, int lane, auto each_vector) {
    const auto blend = blend_with<V, kAxes, kTaps>(
        [&](int axis, int tap) { return splat<V>(cell.weights[axis][tap][lane]); });
    const auto sum = [&]<bool kMasks>(const T* pixel) {
      return blend.template sum<kMasks, 1, false>(layout, [&](int64_t offset, bool) {
        return [&, row = pixel + offset](int tap, int) {
          return load_reals(row + tap_offset(layout, 0, tap));
        };
      })[0];
    };
    if (cell.coverage == Coverage::kAll) {
      each_vector([&](const T* pixel, int64_t) { return sum.template operator()<false>(pixel); });
    } else {
      const V fill_weight = splat<V>(cell.fill_weight[lane]);
      each_vector([&](const T* pixel, int64_t channel) {
        const V total = sum.template operator()<!std::is_integral_v<T>>(pixel);
        return fill ? with_fill(total, fill_weight, load_reals(fill + channel)) : total;
      });
    }
  });
}

}  // namespace torch_ascend_ops::cpu::sampling
