// How the pixels of a plane are shared out. A band is a range of a contiguous plane's offsets.
// Where the bands are cut never changes a result.
#pragma once

#include <numeric>
#include <vector>

#include "csrc/cpu/sampling_backward/pass.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// The pixels that a few consecutive points add to.
struct Reach {
  static constexpr int kPoints = 64;

  int64_t first = INT64_MAX;
  int64_t last = -1;
  int64_t sample = -1;  // one of them, if there are any

  // Cells that start at these offsets, and end `extent` further on.
  template <int kLanes>
  [[gnu::noinline]] void include(const int64_t (&offsets)[kLanes], int64_t extent) {
    int64_t least = offsets[0], most = least;
#pragma GCC unroll 8
    for (const int64_t offset : offsets) {
      least = std::min(least, offset);
      most = std::max(most, offset);
    }
    *this = {std::min(first, least), std::max(last, most + extent), offsets[0]};
  }

  bool touches(Range band) const { return last >= band.first && first < band.end(); }
};

// The fewest bands to a plane that keep nearly all threads busy to the end, given that there are
// `tasks` without any cut.
inline int64_t bands_for(int64_t tasks, int64_t threads) {
  for (int64_t bands = 1;; ++bands) {
    if (8 * tasks * bands >= 7 * divide_up(tasks * bands, threads) * threads) return bands;
  }
}

// With more than one band to a plane, fill in every `reach_of` and call `cut` before the rest.
class Bands {
 public:
  Bands(const Pass& pass, int64_t per_plane)
      : pass_(pass),
        per_plane_(per_plane),
        reaches_per_image_(divide_up(pass.points(), Reach::kPoints)),
        reaches_(per_plane > 1 ? pass.batch * reaches_per_image_ : 0) {}

  int64_t per_plane() const { return per_plane_; }

  Reach& reach_of(int64_t image, int64_t point) {
    return reaches_[image * reaches_per_image_ + point / Reach::kPoints];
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
        const int64_t sample = reach_of(image, index * Reach::kPoints).sample;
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
