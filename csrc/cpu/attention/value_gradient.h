// The gradient of `value`: the sampler's scatter, of each row's upstream gradient times its
// weights.
//
// A task owns one channel group of one head, in some or all of the levels. So no two threads add to
// a pixel, and each pixel gets its terms in the same order whatever their number. The sums lie
// densely in a buffer: a head's own pixels are so far apart that they would share few cache sets.
#pragma once

#include <numeric>

#include "csrc/cpu/attention/points.h"
#include "csrc/cpu/sampling/scatter/corners.h"

namespace torch_ascend_ops::cpu::attention {

// `sums` starts at the level's first pixel. Its pixels and the rows of `upstream` have kVectors.
template <int kVectors, typename Real, int kTaps>
[[gnu::noinline]] void scatter_level(const Level<Real, kTaps>& level,
                                     const PointTile<Real, kTaps>& tile, const Real* upstream,
                                     Real* sums) {
  constexpr int kCorners = kTaps * kTaps, kChannels = kVectors * kWidth<Real>;
  const sampling::Corners corners(level.layout, static_cast<sampling::Filter>(kTaps));
  int64_t steps[kCorners];
  std::copy_n(corners.steps, kCorners, steps);
  const int points = tile.rows() * level.points;
  for (int row = 0; row < tile.rows(); ++row) tile.fetch_upcoming(level, row);
  for (int point = 0; point < points; point += kWidth<Real>) {
    const Cell<Real, kTaps>& cell = tile.cells()[point / kWidth<Real>];
    Vector<Real> weights[kCorners];
    unsigned used[kCorners], uses_all = ~0u;
#pragma GCC unroll 4
    for (int corner = 0; corner < kCorners; ++corner) {
      const auto weight = sampling::weigh_corner<2>(cell, corner);
      weights[corner] = weight.value * load_reals(tile.weights() + point);
      uses_all &= used[corner] = lane_bits(weight.is_used);
    }
#pragma GCC unroll 1
    for (int lane = 0, lanes = std::min(kWidth<Real>, points - point); lane < lanes; ++lane) {
      Real* const pixel = sums + cell.offsets[lane];
      const Real* const values = upstream + level.row_of(point + lane) * kChannels;
      if (uses_all >> lane & 1) [[likely]] {
        sampling::add_to_corners<kCorners>(
            pixel, steps, [&](int corner) { return weights[corner][lane]; }, values, kChannels);
        continue;
      }
#pragma GCC unroll 1
      for (int corner = 0; corner < kCorners; ++corner) {
        if (!(used[corner] >> lane & 1)) continue;
        sampling::add_to_corners<1>(
            pixel, corners.steps + corner, [&](int) { return weights[corner][lane]; }, values,
            kChannels);
      }
    }
  }
}

// Into how many parts the levels are cut. Each part reads all the points, so they are cut only
// where the threads could not otherwise share the work evenly.
inline int64_t level_parts(int64_t tasks, int64_t levels) {
  constexpr int64_t kEnoughTasksPerThread = 4;
  const int64_t threads = at::get_num_threads();
  if (tasks >= kEnoughTasksPerThread * threads) return 1;
  return std::min(levels, threads / std::gcd(tasks, threads));
}

template <typename T, int kTaps>
void value_gradient(const at::Tensor& upstream, const Attention& attention,
                    const at::Tensor& gradient) {
  using Real = RealFor<T>;
  const int64_t pixels = gradient.size(1), heads = gradient.size(2), channels = gradient.size(3);
  const int64_t queries = upstream.size(1), level_count = attention.levels.size();
  const auto groups = channel_groups<Real>(channels, kGroupVectors);
  const int vectors = std::ranges::max(groups, {}, &ChannelGroup<Real>::count).vectors();
  const int64_t pitch = vectors * kWidth<Real>, tile_rows = rows_per_tile(attention, pitch);
  const auto levels = levels_of<Real, kTaps>(attention.levels, pitch);
  const auto scatter =
      with_vectors(vectors, []<int kVectors>() { return &scatter_level<kVectors, Real, kTaps>; });

  const int64_t whole_tasks = gradient.size(0) * heads * groups.size();
  const int64_t parts = level_parts(whole_tasks, level_count);
  const auto start_of = [&](int64_t part) {
    return part == parts ? pixels : attention.levels[part * level_count / parts].first_pixel;
  };
  const int64_t task_terms = (queries * attention.weights.size(3) + pixels) * pitch;
  const int64_t grain = divide_up(kMinTermsPerThread * parts, task_terms);
  at::parallel_for(0, whole_tasks * parts, grain, [&](int64_t task, int64_t end) {
    PointTile<Real, kTaps> tile(attention, tile_rows);
    Scratch<Real> for_sums, for_factors;
    const Rows<Real> factors{for_factors.at_least(tile_rows * pitch), pitch};
    std::fill_n(factors.first, tile_rows * pitch, Real{});
    for (; task < end; ++task) {
      const Range band{start_of(task % parts), start_of(task % parts + 1)};
      const ChannelGroup<Real> group = groups[task / parts % groups.size()];
      const int64_t head_in_batch = task / parts / groups.size();
      const int64_t image = head_in_batch / heads, head = head_in_batch % heads;
      const Rows<Real> sums{for_sums.at_least(band.size() * pitch), pitch};
      std::fill_n(sums.first, band.size() * pitch, Real{});

      for (int64_t query = 0; query < queries; query += tile_rows) {
        const int64_t row = (image * queries + query) * heads + head;
        const int rows = std::min(tile_rows, queries - query);
        tile.template read<T>(row, heads, rows);
        const T* given = upstream.const_data_ptr<T>() + row * channels + group.first;
        copy_rows<T, Real>({given, heads * channels}, factors, rows, group.count);
        for (const auto& level : levels) {
          if (level.first_pixel < band.begin || level.first_pixel >= band.end) continue;
          tile.locate(level);
          scatter(level, tile, factors.first, sums[level.first_pixel - band.begin]);
        }
      }
      const int64_t first = ((image * pixels + band.begin) * heads + head) * channels + group.first;
      copy_rows<Real, T>({sums.first, pitch},
                         {gradient.mutable_data_ptr<T>() + first, heads * channels}, band.size(),
                         group.count);
    }
  });
}

}  // namespace torch_ascend_ops::cpu::attention
