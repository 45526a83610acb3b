// Scatter: adds the weighted values of a tile's points to the corners of their cells.
//
// It can keep to a band, a range of the image's pixels, so that threads with different bands never
// meet. The order in which a pixel receives its terms depends on the tile, but not on the band.
#pragma once

#include <c10/util/FunctionRef.h>

#include <span>

#include "csrc/cpu/sampling/scatter/corners.h"

namespace torch_ascend_ops::cpu::sampling {

// A row of reals for each channel.
template <typename Real>
struct Rows {
  Real* first;
  int64_t stride;

  Real* operator[](int64_t row) const { return first + row * stride; }
};

// Bands begin and end at multiples of this: the length of the first axis that has several pixels.
inline int64_t row_pixels(const Layout& layout) {
  return *std::find_if(layout.sizes.begin(), layout.sizes.end() - 1,
                       [](int64_t size) { return size > 1; });
}

// The pixels from the first to the last that the cells hold, or an empty range.
template <typename Real, int kTaps>
[[gnu::noinline]] Range reach_of(std::span<const Cell<Real, kTaps>> cells, const Corners& corners) {
  using Longs = Vector<int64_t>;
  Longs least = Longs{} + INT64_MAX, most = Longs{} + INT64_MIN;
  for (const Cell<Real, kTaps>& cell : cells) {
    if (cell.coverage == Coverage::kNone) continue;
    Longs low = load<Longs>(cell.offsets), high = low;
    for (int lane = kLanesOf<Longs>; lane < kWidth<Real>; lane += kLanesOf<Longs>) {
      low = at_most(load<Longs>(cell.offsets + lane), low);
      high = at_least(load<Longs>(cell.offsets + lane), high);
    }
    least = at_most(low, least);
    most = at_least(high, most);
  }
  Range reach{INT64_MAX, 0};
  for (int lane = 0; lane < kLanesOf<Longs>; ++lane) {
    reach.begin = std::min<int64_t>(reach.begin, least[lane]);
    reach.end = std::max<int64_t>(reach.end, most[lane] + corners.extent() + 1);
  }
  return reach;
}

// Holds one tile, so each thread needs its own.
template <typename Real>
class Scatter {
 public:
  // Sets the weights of one corner, for each of the listed cells.
  using Weigher =
      c10::function_ref<void(int corner, std::span<const uint8_t> cells, CornerWeight<Real>*)>;

  // `layout` is dense, and its strides count pixels. Cells must be located in it.
  Scatter(const Layout& layout, Filter filter);

  // Takes a tile's cells. Unless `is_within`, some of their pixels may lie outside the band.
  template <int kTaps>
  [[gnu::noinline]] void aim(std::span<const Cell<Real, kTaps>> cells, Range band, bool is_within) {
    const Range touching{band.begin - extent_, band.end};
    int count = 0;
    for (int index = 0; index < std::ssize(cells); ++index) {
      const Cell<Real, kTaps>& cell = cells[index];
      if (cell.coverage == Coverage::kNone) continue;
      cells_[count] = index;
      for (int lane = 0; lane < kWidth<Real>; lane += kLanesOf<Longs>) {
        store(offsets_[count] + lane, load<Longs>(cell.offsets + lane) - band.begin);
      }
      count += is_within || any_in(cell.offsets, touching);
    }
    count_ = count;
    band_pixels_ = band.size();
    is_within_ = is_within;
    const int64_t first = cells[0].offsets[0];
    is_one_place_ = std::ranges::all_of(cells, [&](const Cell<Real, kTaps>& cell) {
      return !any_in(cell.offsets, {0, first}) && !any_in(cell.offsets, {first + 1, INT64_MAX});
    });
  }

  // Each channel has a plane. `sums` start at the band, and `values` at the tile's first point.
  void add_across_points(Weigher weigh, Rows<const Real> values, Rows<Real> sums, int channels);

  // The channels of a point, and those of a pixel, lie side by side and fill whole vectors.
  void add_across_channels(Weigher weigh, const Real* values, Real* sums, int channels);

 private:
  using Longs = Vector<int64_t>;
  static constexpr int kLanes = kWidth<Real>;
  static constexpr int kCornersAtOnce = 8;

  static bool any_in(const int64_t* offsets, Range range) {
    MaskFor<Longs> is_in{};
    for (int lane = 0; lane < kLanes; lane += kLanesOf<Longs>) {
      const Longs some = load<Longs>(offsets + lane);
      is_in |= (some > range.begin - 1) & (some < range.end);
    }
    return any_true(is_in);
  }

  void weigh_corners(Weigher weigh, int first, int count);
  void add_totals(Weigher weigh, Rows<const Real> values, Rows<Real> sums, int channels);
  template <int kRun, int kRows>
  void add_runs(Weigher weigh, Rows<const Real> values, Rows<Real> sums, int channels);
  template <int kCorners>
  void add_pixels(Weigher weigh, const Real* values, Real* sums, int channels);

  // Those that do not stick out of the image. So many in a row are neighbours in memory.
  int corner_count_ = 0;
  uint8_t corners_[Corners::kMost];
  int64_t steps_[Corners::kMost];
  int run_;
  int64_t extent_;

  // The cells that touch the band, with offsets from its start.
  int count_;
  uint8_t cells_[kTileVectors<Real>];
  alignas(kCacheLineBytes) int64_t offsets_[kTileVectors<Real>][kLanes];
  CornerWeight<Real> weights_[kCornersAtOnce][kTileVectors<Real>];
  int64_t band_pixels_;
  bool is_within_;
  bool is_one_place_;  // all points have the same pixels, in or out of the band
};

// A `Weigher` that gives the filter's own weights.
template <typename Real, int kTaps>
struct FilterWeights {
  const Cell<Real, kTaps>* cells;
  int axes;

  void operator()(int corner, std::span<const uint8_t> listed,
                  CornerWeight<Real>* __restrict weights) const {
    if (axes == 2) {
      for (const int cell : listed) *weights++ = weigh_corner<2>(cells[cell], corner);
    } else {
      for (const int cell : listed) *weights++ = weigh_corner<3>(cells[cell], corner);
    }
  }
};

}  // namespace torch_ascend_ops::cpu::sampling
