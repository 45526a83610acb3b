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
      prefetch<Cache::kSecondLevel>(pixel, layout.look_ahead + layout.strides[2]);
      store(samples + channel, blend.template sum<kAllUsed>(layout, [&](int64_t offset) {
        return std::array{load_reals(pixel + offset),
                          load_reals(pixel + offset + layout.strides[0])};
      }));
    }
  };
  cell.all_used ? blend_all.template operator()<true>() : blend_all.template operator()<false>();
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
template <typename T, int kAxes>
void copy_nearest(const Layout layout, const CellsFor<T>* cells, const Planes<T> planes) {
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
