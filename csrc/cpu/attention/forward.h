// The forward pass: the sampler's gather, into a sink that sums each row's weighted samples.
#pragma once

#include "csrc/cpu/attention/points.h"
#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/gather.h"

namespace torch_ascend_ops::cpu::attention {

// `offset` leads from a head to the level's first pixel.
template <typename T, int kTaps, int kVectors, typename Real = RealFor<T>>
[[gnu::noinline, gnu::flatten]] void add_samples(const Level<Real, kTaps>& level,
                                                 const PointTile<Real, kTaps>& tile,
                                                 const T* const* heads, int64_t offset,
                                                 ChannelGroup<Real> group, Rows<Real> sums) {
  const Layout layout = level.layout;
  const int points = level.points;
  const auto start = [&](int vector) { return group.template start_of<kVectors>(vector); };
  for (int row = 0, rows = tile.rows(); row < rows; ++row) {
    tile.fetch_ahead(level, row, kVectors * kWidth<T>,
                     [&](int later) { return heads[later] + offset + group.first; });
    Real* const sum = sums[row] + group.first;
    Vector<Real> totals[kVectors];
    sampling::for_each_index<kVectors>([&](int i) { totals[i] = load_reals(sum + start(i)); });
    sampling::gather_across_channels<T, 2, kTaps>(
        layout, heads[row] + offset + group.first, tile.cells(), {row * points, (row + 1) * points},
        [&](unsigned point, auto samples_at) {
          const auto weight = splat<Vector<Real>>(tile.weights()[point]);
          sampling::for_each_index<kVectors>(
              [&](int i) { totals[i] = multiply_add(weight, samples_at(start(i)), totals[i]); });
        });
    sampling::for_each_index<kVectors>([&](int i) { store(sum + start(i), totals[i]); });
  }
}

template <typename T, int kTaps>
void forward(const Attention& attention, const at::Tensor& output) {
  using Real = RealFor<T>;
  const int64_t channels = attention.value.size(3), pixel_pitch = attention.value.stride(1);
  const int64_t tile_rows = rows_per_tile(attention, channels);
  const int64_t pitch = std::max<int64_t>(channels, kWidth<T>);
  const auto levels = levels_of<Real, kTaps>(attention.levels, pixel_pitch);
  const auto groups = channel_groups<Real>(channels, kGroupVectors);
  const Rows<T> result{output.mutable_data_ptr<T>(), channels};
  prefer_huge_pages(output);
  in_tiles(attention, tile_rows, [&](auto for_each_tile) {
    PointTile<Real, kTaps> tile(attention, tile_rows);
    Buffer<Real> scratch;
    const Rows<Real> sums{scratch.at_least(tile_rows * pitch), pitch};
    const T* heads[kTilePoints];
    for_each_tile([&](Range rows) {
      tile.template read<T>(rows.begin, 1, rows.size());
      find_heads(attention, rows, heads);
      std::fill_n(sums.first, rows.size() * pitch, Real{});
      for (const auto& level : levels) {
        tile.locate(level);
        for (const auto& group : groups) {
          with_vectors(group.vectors(), [&]<int kVectors>() {
            add_samples<T, kTaps, kVectors>(level, tile, heads, level.first_pixel * pixel_pitch,
                                            group, sums);
          });
        }
      }
      copy_rows<Real, T>({sums.first, pitch}, {result[rows.begin], channels}, rows.size(),
                         channels);
    });
  });
}

}  // namespace torch_ascend_ops::cpu::attention
