// The gradient of `value`: the sampler's scatter, of each row's upstream times its weights.
//
// A task owns one channel group of one head in a band, a range of the levels' pixels. So no two
// threads add to a pixel, and a pixel gets its terms in the same order whatever their number. The
// sums lie densely in a buffer: a head's own pixels are so far apart that they share few cache
// sets.
#pragma once

#include <numeric>

#include "csrc/cpu/attention/points.h"
#include "csrc/cpu/sampling/scatter/corners.h"

namespace torch_ascend_ops::cpu::attention {

// `sums` starts at the band. Its pixels and the rows of `upstream` have kVectors each.
template <int kVectors, typename Real, int kTaps>
[[gnu::noinline]] void scatter_level(const Level<Real, kTaps>& level,
                                     const PointTile<Real, kTaps>& tile, const Real* upstream,
                                     Range band, Real* sums) {
  constexpr int kCorners = kTaps * kTaps, kChannels = kVectors * kWidth<Real>;
  const sampling::Corners corners(level.layout, static_cast<sampling::Filter>(kTaps));
  int64_t steps[kCorners];
  std::copy_n(corners.steps, kCorners, steps);
  const int64_t shift = (level.first_pixel - band.begin) * kChannels, end = band.size() * kChannels;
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
      const int64_t first = cell.offsets[lane] + shift, last = first + steps[kCorners - 1];
      if (last < 0 || first >= end) continue;
      const Real* const values = upstream + level.row_of(point + lane) * kChannels;
      if (uses_all >> lane & 1 && first >= 0 && last < end) [[likely]] {
        sampling::add_to_corners<kCorners>(
            sums + first, steps, [&](int corner) { return weights[corner][lane]; }, values,
            kChannels);
        continue;
      }
#pragma GCC unroll 1
      for (int corner = 0; corner < kCorners; ++corner) {
        const int64_t pixel = first + corners.steps[corner];
        if (!(used[corner] >> lane & 1) || pixel < 0 || pixel >= end) continue;
        sampling::add_to_corners<1>(
            sums, &pixel, [&](int) { return weights[corner][lane]; }, values, kChannels);
      }
    }
  }
}

// Each band reads all the points again, so there are as few as give the threads even shares of the
// `tasks` that one band makes, and keep their buffers well below the size of the arguments.
inline std::vector<Range> plan_bands(const Attention& attention, int64_t argument_bytes,
                                     int64_t tasks, int64_t pixel_bytes) {
  constexpr int64_t kEnoughTasksPerThread = 4, kSmallBufferBytes = 64 << 10;
  const int64_t threads = at::get_num_threads(), levels = attention.levels.size();
  const int64_t parts = tasks >= kEnoughTasksPerThread * threads
                            ? 1
                            : std::min(levels, threads / std::gcd(tasks, threads));
  const int64_t most = std::max(argument_bytes / 2 / threads, kSmallBufferBytes) / pixel_bytes;
  const auto start_of = [&](int64_t part) {
    return part == parts ? attention.value.size(1)
                         : attention.levels[part * levels / parts].first_pixel;
  };
  std::vector<Range> bands;
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t begin = start_of(part), end = start_of(part + 1);
    const int64_t size = divide_up(end - begin, divide_up(end - begin, most));
    for (int64_t pixel = begin; pixel < end; pixel += size) {
      bands.push_back({pixel, std::min(pixel + size, end)});
    }
  }
  return bands;
}

template <typename T, int kTaps>
void value_gradient(const at::Tensor& upstream, const Attention& attention,
                    const at::Tensor& gradient) {
  using Real = RealFor<T>;
  const int64_t pixels = gradient.size(1), heads = gradient.size(2), channels = gradient.size(3);
  const int64_t queries = upstream.size(1);
  const auto groups = channel_groups<Real>(channels, kGroupVectors);
  const int vectors = std::ranges::max(groups, {}, &ChannelGroup<Real>::count).vectors();
  const int64_t pitch = vectors * kWidth<Real>, tile_rows = rows_per_tile(attention, pitch);
  const auto levels = levels_of<Real, kTaps>(attention.levels, pitch);
  const auto scatter =
      with_vectors(vectors, []<int kVectors>() { return &scatter_level<kVectors, Real, kTaps>; });

  const int64_t whole_tasks = gradient.size(0) * heads * groups.size();
  const int64_t argument_bytes = gradient.nbytes() + upstream.nbytes() +
                                 attention.locations.nbytes() + attention.weights.nbytes();
  const auto bands = plan_bands(attention, argument_bytes, whole_tasks, pitch * sizeof(Real));
  const int64_t parts = bands.size();
  const int64_t task_terms = (queries * attention.weights.size(3) + pixels) * pitch;
  const int64_t grain = divide_up(kMinTermsPerThread * parts, task_terms);
  at::parallel_for(0, whole_tasks * parts, grain, [&](int64_t task, int64_t end) {
    PointTile<Real, kTaps> tile(attention, tile_rows);
    Buffer<Real> for_sums, for_factors;
    const Rows<Real> factors{for_factors.at_least(tile_rows * pitch), pitch};
    std::fill_n(factors.first, tile_rows * pitch, Real{});
    for (; task < end; ++task) {
      const Range band = bands[task % parts];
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
          const int64_t level_end = level.first_pixel + level.layout.pixels();
          if (level_end <= band.begin || level.first_pixel >= band.end) continue;
          tile.locate(level);
          scatter(level, tile, factors.first, band, sums.first);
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
