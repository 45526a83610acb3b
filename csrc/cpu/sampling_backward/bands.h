// How the pixels of a plane are shared out. A band is a range of a contiguous plane's offsets.
// Where the bands are cut never changes a result.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "csrc/cpu/sampling_backward/pass.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// What a few consecutive points add to, so that a band can skip those that lie elsewhere.
struct Reach {
  static constexpr int kPoints = 64;

  int64_t first = INT64_MAX;
  int64_t last = -1;
  int64_t sample = -1;  // one of their pixels, if they have any

  bool touches(Range band) const { return last >= band.first && first < band.end(); }
};

// The fewest bands to a plane that keep nearly all threads busy to the end, given `planes` tasks
// that need no cutting.
inline int64_t bands_for(int64_t planes, int64_t threads) {
  for (int64_t bands = 1;; ++bands) {
    const int64_t tasks = planes * bands;
    if (8 * tasks >= 7 * divide_up(tasks, threads) * threads) return bands;
  }
}

// Fills `bands` with ranges of about equal work, some of which may be empty. The points may crowd
// into one part of the image, but every pixel must also be cleared.
inline void cut_bands(std::span<const Reach> reaches, int64_t pixels, int64_t corners,
                      std::span<Range> bands) {
  constexpr int64_t kClearsPerCorner = 3;  // what adding to a pixel costs
  constexpr int64_t kBinsPerBand = 64;
  const int64_t bins = kBinsPerBand * bands.size(), bin_pixels = divide_up(pixels, bins);
  std::vector<int64_t> work(divide_up(pixels, bin_pixels), bin_pixels);
  const int64_t stride = divide_up(reaches.size(), 8 * bins);
  for (size_t index = 0; index < reaches.size(); index += stride) {
    if (reaches[index].sample < 0) continue;
    work[reaches[index].sample / bin_pixels] +=
        stride * Reach::kPoints * corners * kClearsPerCorner;
  }
  std::partial_sum(work.begin(), work.end(), work.begin());
  int64_t first = 0;
  for (size_t band = 0; band < bands.size(); ++band) {
    const int64_t share = work.back() / bands.size() * (band + 1);
    const int64_t bin = std::ranges::lower_bound(work, share) - work.begin();
    const int64_t end =
        band + 1 == bands.size() ? pixels : std::min((bin + 1) * bin_pixels, pixels);
    bands[band] = {first, end - first};
    first = end;
  }
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
