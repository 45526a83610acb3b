// The gradients of the locations and weights. Both come from the products of a row's upstream
// gradient with the pixels of a point's cell, so the samples themselves are never made.
#pragma once

#include "csrc/cpu/attention/points.h"
#include "csrc/cpu/sampling/backward/dots.h"
#include "csrc/cpu/sampling/backward/slopes.h"

namespace torch_ascend_ops::cpu::attention {

// One gradient of a tile, with kNumbers for each point. It arrives level by level.
template <typename Real, int kNumbers>
class TileGradient {
 public:
  TileGradient(const at::Tensor& gradient, int64_t most_rows)
      : gradient_(gradient),
        count_(gradient.defined() ? kNumbers * gradient.size(3) : 0),
        pitch_(count_ + kWidth<Real>),
        rows_(most_rows * pitch_) {}

  Real* of_level() { return of_level_; }

  // The levels must come in order, since each may overwrite the start of the next.
  void keep(const auto& level, int rows) {
    if (count_ == 0) return;
    const int count = kNumbers * level.points;
    copy_rows_and_beyond<Real>({of_level_, count}, {&rows_[kNumbers * level.first_point], pitch_},
                               rows, count);
  }

  template <typename T>
  void write(Range rows) const {
    if (count_ == 0) return;
    with_elements<T>(gradient_, [&]<typename To>(To* to) {
      copy_rows<Real, To>({rows_.data(), pitch_}, {to + rows.begin * count_, count_}, rows.size(),
                          count_);
    });
  }

 private:
  const at::Tensor& gradient_;
  int64_t count_;
  int64_t pitch_;
  std::vector<Real> rows_;
  alignas(kVectorBytes) Real of_level_[kNumbers * kTilePoints + kWidth<Real>] = {};
};

// As the sampler's `dot_corners`, for fewer channels than a vector. The other lanes hold another
// head's, which may be infinite.
template <int kCorners, typename Real>
[[gnu::always_inline]] inline void dot_narrow_corners(auto pixel_of, const int64_t* steps,
                                                      auto values_of, int channels,
                                                      Vector<Real>* dots) {
  using V = Vector<Real>;
  const auto is_own = from_lanes<V>([](int lane) { return Real(lane); }) < Real(channels);
  V by_lane[kCorners][kWidth<Real>];
#pragma GCC unroll 1
  for (int lane = 0; lane < kWidth<Real>; ++lane) {
    const auto* const pixel = pixel_of(lane);
    const V values = load_reals(values_of(lane));
#pragma GCC unroll 4
    for (int corner = 0; corner < kCorners; ++corner) {
      by_lane[corner][lane] = is_own ? load_reals(pixel + steps[corner]) * values : V{};
    }
  }
#pragma GCC unroll 1
  for (int corner = 0; corner < kCorners; ++corner) dots[corner] = sum_each<Real>(by_lane[corner]);
}

// `offset` leads from a head to the level's first pixel.
template <typename T, int kTaps, typename Real = RealFor<T>>
[[gnu::noinline]] void differentiate_level(const Level<Real, kTaps>& level,
                                           const PointTile<Real, kTaps>& tile,
                                           const T* const* heads, int64_t offset,
                                           Rows<const Real> upstream,
                                           std::span<const ChannelGroup<Real>> groups,
                                           Real* of_locations, Real* of_weights) {
  using namespace sampling::backward;
  using V = Vector<Real>;
  constexpr int kCorners = kTaps * kTaps;
  const sampling::Corners corners(level.layout, static_cast<sampling::Filter>(kTaps));
  const int rows = tile.rows();
  for (int point = 0, fetched = 0; point < rows * level.points; point += kWidth<Real>) {
    const auto row_of = [&](int lane) { return std::min(level.row_of(point + lane), rows - 1); };
    for (; fetched <= row_of(kWidth<Real> - 1); ++fetched) {
      tile.fetch_ahead(level, fetched, groups[0].count,
                       [&](int row) { return heads[row] + offset; });
    }
    const Cell<Real, kTaps>& cell = tile.cells()[point / kWidth<Real>];
    V dots[kCorners] = {};
    for (const ChannelGroup<Real> group : groups) {
      const auto pixel_of = [&](int lane) {
        return heads[row_of(lane)] + offset + group.first + cell.offsets[lane];
      };
      const auto values_of = [&](int lane) { return upstream[row_of(lane)] + group.first; };
      V part[kCorners];
      if (group.count < kWidth<Real>) {
        dot_narrow_corners<kCorners, Real>(pixel_of, corners.steps, values_of, group.count, part);
      } else {
        dot_corners<kCorners, Real>(pixel_of, corners.steps, values_of, group.count, part);
      }
      for (int corner = 0; corner < kCorners; ++corner) dots[corner] += part[corner];
    }
    if constexpr (kTaps == 1) {
      store(of_weights + point, dots[0]);
    } else {
      Slopes<Real, kTaps> slopes;
      for (int axis = 0; axis < 2; ++axis) {
        const V position = load_reals(tile.positions().along[axis] + point);
        slopes.kept[axis][0] = level.locator.axis(axis).pair_slope(position);
      }
      const std::array<V, 3> sample = differentiate<2>(cell, slopes, dots);
      const V weight = load_reals(tile.weights() + point);
      // Adding 0 turns -0 into 0. Which of them an outside point gets depends on its neighbours.
      store(of_weights + point, sample[0] + 0);
      store_interleaved<sizeof(Real), 2>(of_locations + 2 * point, [&](int axis) {
        return Bytes(sample[1 + axis] * weight * Real(level.layout.sizes[axis]) + 0);
      });
    }
  }
}

template <typename T, int kTaps>
void points_gradients(const at::Tensor& upstream, const Attention& attention,
                      const AttentionGradients& gradients) {
  using Real = RealFor<T>;
  constexpr int kDotVectors = 1024;  // the sums need no registers for them
  const int64_t channels = attention.value.size(3), pixel_pitch = attention.value.stride(1);
  const int64_t tile_rows = rows_per_tile(attention, channels);
  const int64_t pitch = std::max<int64_t>(channels, kWidth<T>);
  const auto levels = levels_of<Real, kTaps>(attention.levels, pixel_pitch);
  const auto groups = channel_groups<Real>(channels, kDotVectors);
  const Rows<const T> given{upstream.const_data_ptr<T>(), channels};
  in_tiles(attention, tile_rows, [&](auto for_each_tile) {
    PointTile<Real, kTaps> tile(attention, tile_rows);
    TileGradient<Real, 2> of_locations(gradients.locations, tile_rows);
    TileGradient<Real, 1> of_weights(gradients.weights, tile_rows);
    Buffer<Real> scratch;
    const Rows<Real> factors{scratch.at_least(tile_rows * pitch), pitch};
    std::fill_n(factors.first, tile_rows * pitch, Real{});
    const T* heads[kTilePoints];
    for_each_tile([&](Range rows) {
      tile.template read<T>(rows.begin, 1, rows.size());
      find_heads(attention, rows, heads);
      copy_rows<T, Real>({given[rows.begin], channels}, factors, rows.size(), channels);
      for (const auto& level : levels) {
        tile.locate(level);
        differentiate_level<T, kTaps, Real>(level, tile, heads, level.first_pixel * pixel_pitch,
                                            {factors.first, pitch}, groups, of_locations.of_level(),
                                            of_weights.of_level());
        of_locations.keep(level, rows.size());
        of_weights.keep(level, rows.size());
      }
      of_locations.template write<T>(rows);
      of_weights.template write<T>(rows);
    });
  });
}

}  // namespace torch_ascend_ops::cpu::attention
