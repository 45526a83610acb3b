// Step 3: from cells to samples, with vectors across points or across channels.
#pragma once

#include <algorithm>
#include <bit>

#include "csrc/cpu/grid_sample/block.h"
#include "csrc/cpu/grid_sample/lanes.h"
#include "csrc/cpu/shuffle.h"

namespace torch_ascend_ops::cpu::sampling {

template <typename T>
using CellsFor = Cells<at::opmath_type<T>>;

// The weighted sum of a cell's corners. Bit i of a corner's number is its side on axis i.
template <typename V, int kAxes>
class Blend {
 public:
  static constexpr int kCorners = 1 << kAxes;

  template <typename AxisWeight>
  [[gnu::always_inline]] explicit Blend(AxisWeight axis_weight) {
#pragma GCC unroll 8
    for (int corner = 0; corner < kCorners; ++corner) {
      weights_[corner] = axis_weight(0, corner & 1) * axis_weight(1, corner >> 1 & 1);
      if constexpr (kAxes == 3) weights_[corner] *= axis_weight(2, corner >> 2);
    }
  }

  // `row(offset)` gives the two corners that are neighbours along x, `offset` from the first two.
  // An unused corner is masked, not weighted by 0, since its pixel may be inf or NaN.
  template <bool kAllUsed, typename Row>
  [[gnu::always_inline]] V sum(const Layout& layout, Row row) const {
    const auto term = [&](int corner, V pixel) {
      const V weight = weights_[corner];
      return kAllUsed ? pixel * weight : (weight == weight ? pixel * weight : V{});
    };
    V total;
#pragma GCC unroll 4
    for (int corner = 0; corner < kCorners; corner += 2) {
      const auto [left, right] =
          row((corner & 2 ? layout.strides[1] : 0) + (corner & 4 ? layout.strides[2] : 0));
      const V both = term(corner, left) + term(corner + 1, right);
      total = corner == 0 ? both : total + both;
    }
    return total;
  }

 private:
  V weights_[kCorners];
};

// Planes are often a power of two apart and then share their cache sets, which hold the rows of
// only a few channels.
inline constexpr int64_t kChannelsAtOnce = 4;

template <typename T, int kAxes, bool kAdjacentPixels>
void blend_across_points(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  for (int64_t first = 0; first < planes.channels; first += kChannelsAtOnce) {
    const int64_t end = std::min(first + kChannelsAtOnce, planes.channels);
    const CellsFor<T>* cell = cells;
    for (int point = 0; point < planes.points; point += kWidth<T>, ++cell) {
      const Blend<Reals<T>, kAxes> blend(
          [&](int axis, int side) { return cell->weights[axis][side]; });
      for (int64_t channel = first; channel < end; ++channel) {
        const T* plane = planes.input + channel * layout.channel_stride;
        const auto row = [&](int64_t offset) __attribute__((always_inline)) {
          if constexpr (kAdjacentPixels) {
            return gather_pairs(plane + offset, cell->offsets);
          } else {
            return std::array{gather(plane + offset, cell->offsets),
                              gather(plane + offset + layout.strides[0], cell->offsets)};
          }
        };
        store_reals(planes.output + channel * planes.output_stride + point,
                    blend.template sum<false>(layout, row), planes.points - point);
      }
    }
  }
}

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
        store_reals(planes.output + (channel + row) * planes.output_stride + point,
                    Reals<T>(rows[row]), planes.points - point);
      }
    }
  }
}

// `channels` are adjacent, and at least a vector's worth: the last vector overlaps the one before.
template <typename T, int kAxes>
[[gnu::always_inline]] inline void blend_channels(const Layout& layout, const CellsFor<T>& cell,
                                                  int lane, const T* input, int channels,
                                                  at::opmath_type<T>* samples) {
  const Blend<Reals<T>, kAxes> blend(
      [&](int axis, int side) { return splat<Reals<T>>(cell.weights[axis][side][lane]); });
  const auto blend_all = [&]<bool kAllUsed>() __attribute__((always_inline)) {
    for (int next = 0; next < channels; next += kWidth<T>) {
      const int channel = std::min(next, channels - kWidth<T>);
      const T* pixel = input + cell.offsets[lane] + channel;
      store(samples + channel, blend.template sum<kAllUsed>(layout, [&](int64_t offset) {
        return std::array{load_reals(pixel + offset),
                          load_reals(pixel + offset + layout.strides[0])};
      }));
    }
  };
  at::opmath_type<T> nan_if_any_unused = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    nan_if_any_unused += cell.weights[axis][0][lane] + cell.weights[axis][1][lane];
  }
  std::isnan(nan_if_any_unused) ? blend_all.template operator()<false>()
                                : blend_all.template operator()<true>();
}

template <typename T, int kAxes>
void blend_across_channels(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  alignas(kVectorBytes) Tile<T> tile;
  for (int64_t next = 0; next < planes.channels; next += kTileChannels) {
    const int64_t first = std::min(next, planes.channels - kWidth<T>);
    const int channels = std::min<int64_t>(kTileChannels, planes.channels - first);
    for (int start = 0; start < planes.points; start += kTilePoints) {
      const int points = std::min(kTilePoints, planes.points - start);
      for (int point = start; point < start + points; ++point) {
        blend_channels<T, kAxes>(layout, cells[point / kWidth<T>], point % kWidth<T>,
                                 planes.input + first, channels, tile[point - start]);
      }
      write_tile<T>(tile, {nullptr, planes.output + first * planes.output_stride + start,
                           planes.output_stride, channels, points});
    }
  }
}

// Moves bits, so half and bfloat16 need no conversion.
template <typename T>
void copy_nearest(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
  using Bits = std::conditional_t<sizeof(T) == 2, int16_t,
                                  std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;
  using Pixels = Vector<Bits, kWidth<T> * sizeof(T)>;
  for (int64_t first = 0; first < planes.channels; first += kChannelsAtOnce) {
    const int64_t end = std::min(first + kChannelsAtOnce, planes.channels);
    const CellsFor<T>* cell = cells;
    for (int point = 0; point < planes.points; point += kWidth<T>, ++cell) {
      const Pixels inside = from_lanes<Pixels>(
          [&](int lane) { return static_cast<Bits>(cell->offsets[lane] == kOutside ? 0 : -1); });
      for (int64_t channel = first; channel < end; ++channel) {
        const T* plane = planes.input + channel * layout.channel_stride;
        const Pixels pixels =
            inside & from_lanes<Pixels>([&](int lane) {
              return load<Bits>(plane + std::max<int64_t>(cell->offsets[lane], 0));
            });
        T* output = planes.output + channel * planes.output_stride + point;
        if (planes.points - point >= kWidth<T>) [[likely]] {
          store(output, pixels);
        } else {
          for (int lane = 0; lane < planes.points - point; ++lane) {
            store(output + lane, Bits{pixels[lane]});
          }
        }
      }
    }
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
