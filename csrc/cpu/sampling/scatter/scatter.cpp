#include "csrc/cpu/sampling/scatter/scatter.h"

#include "csrc/cpu/sampling/scatter/runs.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

// Calls `visit(pixel, place, turn)` in the order of `add_by_lanes`. `turn` counts a lane's runs.
template <int kRun, int kRows, typename Real>
[[gnu::always_inline]] inline void for_each_run(const int64_t* steps, const int64_t* offsets,
                                                int cells, auto visit) {
  int64_t row_steps[kRows];
  for (int row = 0; row < kRows; ++row) row_steps[row] = steps[row * kRun];
#pragma GCC unroll 1
  for (int lane = 0; lane < kWidth<Real>; ++lane) {
    int64_t place = place_of_run<kRun, Real>(lane), turn = 0;
    for (int64_t point = lane; point < cells * kWidth<Real>; point += kWidth<Real>) {
      const int64_t offset = offsets[point];
#pragma GCC unroll 2
      for (int row = 0; row < kRows; ++row, place += kRun * kWidth<Real>) {
        visit(static_cast<uint64_t>(offset + row_steps[row]), place, turn++);
      }
    }
  }
}

// Where few runs lie outside the band, adding those to spare memory costs less than a list.
template <int kRun, int kRows, typename Real>
[[gnu::noinline]] void add_in_band(Real* plane, const int64_t* steps, const int64_t* offsets,
                                   const Real* runs, int cells, uint64_t band_pixels) {
  alignas(kCacheLineBytes) Real spare[kRows * kRun * kTileVectors<Real>] = {};
  for_each_run<kRun, kRows, Real>(
      steps, offsets, cells, [&](uint64_t pixel, int64_t place, int64_t turn) {
        // As integers, since the pixel may lie outside the plane, and so that no branch chooses.
        const auto own = in_register(reinterpret_cast<uintptr_t>(plane) + pixel * sizeof(Real));
        const auto aside = in_register(reinterpret_cast<uintptr_t>(spare + turn * kRun));
        add_run<kRun, false>(
            reinterpret_cast<Real*>(in_register(pixel < band_pixels ? own : aside)), runs + place);
      });
}

// The runs that lie in a band.
template <int kRun, int kRows, typename Real>
class RunList {
 public:
  [[gnu::noinline]] void fill(const int64_t* steps, const int64_t* offsets, int cells,
                              uint64_t band_pixels) {
    int64_t count = 0;
    for_each_run<kRun, kRows, Real>(steps, offsets, cells, [&](uint64_t pixel, int place, int) {
      pixels_[count] = pixel;
      places_[count] = place;
      count += pixel < band_pixels;
    });
    count_ = count;
  }

  [[gnu::noinline]] void add(Real* plane, const Real* runs) const {
#pragma GCC unroll 2
    for (int64_t index = 0, count = count_; index < count; ++index) {
      add_run<kRun, false>(plane + pixels_[index], runs + places_[index]);
    }
  }

 private:
  int64_t pixels_[kRows * kTilePoints];
  uint16_t places_[kRows * kTilePoints];
  int64_t count_ = 0;
};

}  // namespace

template <typename Real>
Scatter<Real>::Scatter(const Layout& layout, Filter filter) {
  const Corners all(layout, filter);
  const int taps = static_cast<int>(filter);
  for (int corner = 0; corner < all.count; ++corner) {
    const auto fits = [&](int axis) { return tap_of(corner, axis, taps) < layout.sizes[axis]; };
    if (!(fits(0) && fits(1) && fits(2))) continue;
    corners_[corner_count_] = corner;
    steps_[corner_count_++] = all.steps[corner];
  }
  run_ = row_pixels(layout) >= taps ? std::min(taps, kPerSegment<Real>) : 1;
  extent_ = all.extent();
}

template <typename Real>
void Scatter<Real>::weigh_corners(Weigher weigh, int first, int count) {
  for (int corner = 0; corner < count; ++corner) {
    weigh(corners_[first + corner], std::span(cells_, count_), weights_[corner]);
  }
}

// Additions to one pixel would each wait for the one before.
template <typename Real>
[[gnu::noinline]] void Scatter<Real>::add_totals(Weigher weigh, Rows<const Real> values,
                                                 Rows<Real> sums, int channels) {
  for (int corner = 0; corner < corner_count_; ++corner) {
    const int64_t pixel = offsets_[0][0] + steps_[corner];
    if (pixel < 0 || pixel >= band_pixels_) continue;
    weigh_corners(weigh, corner, 1);
    for (int channel = 0; channel < channels; ++channel) {
      Vector<Real> totals{};
      for (int cell = 0; cell < count_; ++cell) {
        totals += weights_[0][cell].times(load_reals(values[channel] + cells_[cell] * kLanes));
      }
      Real total = 0;
      for (int lane = 0; lane < kLanes; ++lane) total += totals[lane];
      sums[channel][pixel] += total;
    }
  }
}

template <typename Real>
template <int kRun, int kRows>
[[gnu::noinline]] void Scatter<Real>::add_runs(Weigher weigh, Rows<const Real> values,
                                               Rows<Real> sums, int channels) {
  const int cells = count_;
  const auto add = run_adder<kRun, kRows, Real>(offsets_[0], cells);
  alignas(kCacheLineBytes) Real runs[kRows * kRun * kTilePoints + kPerSegment<Real>];
  store(runs + cells * kRows * kRun * kLanes, Segment{});  // the last run's load takes some of this
  const auto has_ends_in_band = [&](const auto& offsets) {
    return std::max<uint64_t>(offsets[0], offsets[kLanes - 1]) < uint64_t(band_pixels_);
  };
  const bool needs_list =
      !is_within_ && 2 * std::count_if(offsets_, offsets_ + cells, has_ends_in_band) <= cells;
  RunList<kRun, kRows, Real> listed;
  for (int first = 0; first < corner_count_; first += kRows * kRun) {
    weigh_corners(weigh, first, kRows * kRun);
    if (needs_list) listed.fill(steps_ + first, offsets_[0], cells, band_pixels_);
    for (int channel = 0; channel < channels; ++channel) {
      for (int cell = 0; cell < cells; ++cell) {
        const Real* source = values[channel] + cells_[cell] * kLanes;
        prefetch<Cache::kSecondLevel>(source, kTilePoints);
        const Vector<Real> value = load_reals(source);
#pragma GCC unroll 2
        for (int row = 0; row < kRows; ++row) {
          store_runs<kRun>(runs + (cell * kRows + row) * kRun * kLanes,
                           [&](int tap) { return weights_[row * kRun + tap][cell].times(value); });
        }
      }
      if (is_within_) {
        add(sums[channel], steps_ + first, offsets_[0], runs, cells);
      } else if (needs_list) {
        listed.add(sums[channel], runs);
      } else {
        add_in_band<kRun, kRows>(sums[channel], steps_ + first, offsets_[0], runs, cells,
                                 band_pixels_);
      }
    }
  }
}

template <typename Real>
void Scatter<Real>::add_across_points(Weigher weigh, Rows<const Real> values, Rows<Real> sums,
                                      int channels) {
  if (count_ == 0) return;
  if (is_one_place_) return add_totals(weigh, values, sums, channels);
  if (run_ == 1) return add_runs<1, 1>(weigh, values, sums, channels);
  const bool has_row_pairs = corner_count_ % (2 * run_) == 0;
  if constexpr (kPerSegment<Real> == 4) {
    if (run_ == 4) {
      return has_row_pairs ? add_runs<4, 2>(weigh, values, sums, channels)
                           : add_runs<4, 1>(weigh, values, sums, channels);
    }
  }
  has_row_pairs ? add_runs<2, 2>(weigh, values, sums, channels)
                : add_runs<2, 1>(weigh, values, sums, channels);
}

template <typename Real>
template <int kCorners>
[[gnu::noinline]] void Scatter<Real>::add_pixels(Weigher weigh, const Real* values, Real* sums,
                                                 int channels) {
  const uint64_t band_pixels = band_pixels_;
  for (int first = 0; first < corner_count_; first += kCorners) {
    weigh_corners(weigh, first, kCorners);
    int64_t steps[kCorners];
    for (int corner = 0; corner < kCorners; ++corner)
      steps[corner] = steps_[first + corner] * channels;
    for (int cell = 0; cell < count_; ++cell) {
      const Real* value = values + cells_[cell] * kLanes * channels;
      auto uses_all = weights_[0][cell].is_used;
      for (int corner = 1; corner < kCorners; ++corner) uses_all &= weights_[corner][cell].is_used;
      const unsigned plain_lanes = lane_bits(uses_all);
      const bool is_within = is_within_;
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane, value += channels) {
        const int64_t offset = offsets_[cell][lane];
        const auto is_in_band = [&](int corner) {
          return static_cast<uint64_t>(offset + steps_[first + corner]) < band_pixels;
        };
        const auto weight_of = [&](int corner) { return weights_[corner][cell].value[lane]; };
        if (plain_lanes >> lane & 1 && (is_within || (is_in_band(0) && is_in_band(kCorners - 1))))
            [[likely]] {
          add_to_corners<kCorners>(sums + offset * channels, steps, weight_of, value, channels);
          continue;
        }
#pragma GCC unroll 1
        for (int corner = 0; corner < kCorners; ++corner) {
          if (!weights_[corner][cell].is_used[lane] || !is_in_band(corner)) continue;
          const int64_t step = (offset + steps_[first + corner]) * channels;
          add_to_corners<1>(sums, &step, [&](int) { return weight_of(corner); }, value, channels);
        }
      }
    }
  }
}

template <typename Real>
void Scatter<Real>::add_across_channels(Weigher weigh, const Real* values, Real* sums,
                                        int channels) {
  if (corner_count_ % 4 == 0) return add_pixels<4>(weigh, values, sums, channels);
  if (corner_count_ % 2 == 0) return add_pixels<2>(weigh, values, sums, channels);
  add_pixels<1>(weigh, values, sums, channels);
}

template class Scatter<float>;
template class Scatter<double>;

}  // namespace torch_ascend_ops::cpu::sampling
