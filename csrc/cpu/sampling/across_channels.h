// Kernels with a channel in each lane, for at least a vector's worth of adjacent channels.
#pragma once

#include "csrc/cpu/sampling/gather.h"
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

template <typename Real, int kTaps>
[[gnu::noinline]] void add_fill(const Cell<Real, kTaps>* cells, Range points, const Real* fill,
                                int channels, PointRows<Real>& buffer) {
  for (int64_t point = points.begin; point < points.end; ++point) {
    const Cell<Real, kTaps>& cell = cells[point / kWidth<Real>];
    const Real weight =
        cell.coverage == Coverage::kAll ? 0 : cell.fill_weight[point % kWidth<Real>];
    Real* row = buffer[point - points.begin];
    if (weight == 0) continue;
    if constexpr (kTaps == 1) {
      std::memcpy(row, fill, channels * sizeof(Real));
    } else {
      for (int channel = 0; channel < channels; ++channel) row[channel] += weight * fill[channel];
    }
  }
}

// For one tap, T only stands for the size of an element.
template <typename T, int kAxes, int kTaps>
[[gnu::flatten]] void sample_across_channels(const Layout& given_layout,
                                             const Cell<RealFor<T>, kTaps>* cells,
                                             const TileSamples& given_tile) {
  const Layout layout = given_layout;
  const TileSamples tile = given_tile;
  const auto* fill = static_cast<const RealFor<T>*>(tile.fill);
  alignas(kVectorBytes) PointRows<T> buffer;
  // The last channel group, and the last vector of a group, may overlap the one before.
  for (int64_t next_group = 0; next_group < tile.channels; next_group += kBufferChannels) {
    const int64_t first = std::min(next_group, tile.channels - kWidth<T>);
    const int channels = std::min<int64_t>(kBufferChannels, tile.channels - first);
    const T* image = static_cast<const T*>(tile.input) + first;
    for (int start = 0; start < tile.points; start += kBufferPoints) {
      const Range points{start, std::min(start + kBufferPoints, tile.points)};
      const auto store_row = [&](unsigned point, auto samples_at) {
        if (tile.lookahead.offset != 0) {
          const int64_t ahead = cells[point / kWidth<T>].offsets[point % kWidth<T>] +
                                tile.lookahead.offset + layout.strides[2];
#pragma GCC unroll 1
          for (int channel = 0; channel < channels; channel += kCacheLineBytes / sizeof(T)) {
            prefetch<Cache::kSecondLevel>(image, ahead + channel);
          }
        }
        RealFor<T>* row = buffer[point - start];
        const int64_t last = channels - kWidth<T>;
#pragma GCC unroll 1
        for (int64_t channel = 0; channel < last; channel += kWidth<T>)
          store(row + channel, samples_at(channel));
        store(row + last, samples_at(last));
      };
      gather_across_channels<T, kAxes, kTaps>(layout, image, cells, points, store_row);
      if (fill) add_fill(cells, points, fill + first, channels, buffer);
      T* output = static_cast<T*>(tile.output) + first * tile.channel_stride;
      write_rows(buffer, channels, points.size(), output + start * tile.point_stride,
                 tile.channel_stride, tile.point_stride);
    }
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
