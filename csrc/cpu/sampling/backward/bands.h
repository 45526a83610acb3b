// How the pixels of a plane are shared out. A band is a range of a contiguous plane's offsets.
// Where the bands are cut never changes a result.
#pragma once

#include <numeric>
#include <vector>

#include "csrc/cpu/sampling/backward/cells.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// The pixels that a few consecutive points add to.
struct Reach {
  static constexpr int kPoints = 64;

  int64_t first = INT64_MAX;
  int64_t last = -1;
  int64_t sample = -1;  // one of them, if there are any

  bool touches(Range band) const { return last >= band.first && first < band.end(); }
};

// The fewest bands to a plane that keep nearly all threads busy to the end, given that there are
// `tasks` without any cut.
inline int64_t bands_for(int64_t tasks, int64_t threads) {
  for (int64_t bands = 1;; ++bands) {
    if (8 * tasks * bands >= 7 * divide_up(tasks * bands, threads) * threads) return bands;
  }
}

// With more than one band to a plane, a survey must first `note` every cell, and then `cut`.
class Bands {
 public:
  Bands(const Pass& pass, int64_t per_plane)
      : pass_(pass),
        per_plane_(per_plane),
        reaches_per_image_(divide_up(pass.points(), Reach::kPoints)),
        reaches_(per_plane > 1 ? pass.batch * reaches_per_image_ : 0) {}

  int64_t per_plane() const { return per_plane_; }

  bool needs_survey() const { return per_plane_ > 1 && bands_.empty(); }

  // A cell's last corner is `extent` beyond its first. Threads may note different tiles at once.
  template <typename Real, int kTaps>
  [[gnu::noinline]] void note(int64_t image, const CellRun<Real, kTaps>& run, int64_t extent) {
    using Longs = Vector<int64_t>;
    constexpr int kVectors = Reach::kPoints / kWidth<Real>;
    Reach* reach = &reaches_[image * reaches_per_image_ + run.points.first / Reach::kPoints];
    for (int first = 0, vectors = run.vectors(); first < vectors; first += kVectors, ++reach) {
      Longs least = Longs{} + INT64_MAX, most = Longs{} + INT64_MIN;
      for (int vector = first; vector < std::min(first + kVectors, vectors); ++vector) {
        const Cell<Real, kTaps>& cell = run.cells[vector];
        if (cell.coverage == Coverage::kNone) continue;
        reach->sample = cell.offsets[0];
        for (int lane = 0; lane < kWidth<Real>; lane += kLanesOf<Longs>) {
          least = at_most(load<Longs>(cell.offsets + lane), least);
          most = at_least(load<Longs>(cell.offsets + lane), most);
        }
      }
      for (int lane = 0; lane < kLanesOf<Longs>; ++lane) {
        reach->first = std::min<int64_t>(reach->first, least[lane]);
        reach->last = std::max<int64_t>(reach->last, most[lane] + extent);
      }
    }
  }

  // Into bands of about equal work, some of which may be empty. The points may crowd into one part
  // of the image, but every pixel must also be cleared.
  [[gnu::noinline, gnu::cold]] void cut() {
    constexpr int64_t kClearsPerCorner = 3;  // what adding to a pixel costs
    constexpr int64_t kBinsPerBand = 64;
    constexpr int64_t kSamplesPerBin = 8;
    const int64_t pixels = pass_.pixels(), bins = kBinsPerBand * per_plane_;
    const int64_t bin_pixels = divide_up(pixels, bins);
    const int64_t stride = divide_up(reaches_per_image_, kSamplesPerBin * bins);
    const int64_t sample_work = stride * Reach::kPoints * pass_.corners() * kClearsPerCorner;
    for (int64_t image = 0; image < pass_.batch; ++image) {
      std::vector<int64_t> work(divide_up(pixels, bin_pixels), bin_pixels);
      for (int64_t index = 0; index < reaches_per_image_; index += stride) {
        const int64_t sample = reaches_[image * reaches_per_image_ + index].sample;
        if (sample >= 0) work[sample / bin_pixels] += sample_work;
      }
      std::partial_sum(work.begin(), work.end(), work.begin());
      for (int64_t band = 1, first = 0; band <= per_plane_; ++band) {
        const auto last_bin = std::ranges::lower_bound(work, work.back() / per_plane_ * band);
        const int64_t end = (last_bin - work.begin() + 1) * bin_pixels;
        bands_.push_back({first, (band == per_plane_ ? pixels : std::min(end, pixels)) - first});
        first = bands_.back().end();
      }
    }
  }

  Range band(int64_t image, int64_t index) const {
    return per_plane_ > 1 ? bands_[image * per_plane_ + index] : Range{0, pass_.pixels()};
  }

  // The part of a tile from the first to the last of its reaches that touch the band. Its count is
  // 0 or less if none does.
  [[gnu::noinline]] Range points_near(Range band, int64_t image, Range tile) const {
    if (per_plane_ == 1) return tile;
    const Reach* reaches = &reaches_[image * reaches_per_image_];
    int64_t first = tile.first / Reach::kPoints, end = divide_up(tile.end(), Reach::kPoints);
    while (first < end && !reaches[first].touches(band)) ++first;
    while (first < end && !reaches[end - 1].touches(band)) --end;
    const int64_t point = first * Reach::kPoints;
    return {point, std::min(end * Reach::kPoints, tile.end()) - point};
  }

 private:
  const Pass& pass_;
  int64_t per_plane_;
  int64_t reaches_per_image_;
  std::vector<Reach> reaches_;
  std::vector<Range> bands_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
