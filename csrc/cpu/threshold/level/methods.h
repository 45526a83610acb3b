// The ways to choose a level from a histogram that holds at least one pixel.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>
#include <vector>

namespace torch_ascend_ops::cpu {

using Histogram = std::vector<int64_t>;

// The level with the greatest variance between the dark and the bright class. Across empty bins
// that variance is level, and rounding alone picks the winner. To pick the one that OpenCV does,
// the running mean is updated in its order of operations: do not simplify the arithmetic.
inline int64_t otsu_level(const Histogram& counts, int64_t pixels) {
  const int64_t levels = counts.size();
  const double share_of_pixel = 1.0 / pixels;
  double mean = 0;
  for (int64_t level = 0; level < levels; ++level) {
    mean += level * static_cast<double>(counts[level]);
  }
  mean *= share_of_pixel;

  int64_t best_level = 0;
  double best_variance = 0, dark_share = 0, dark_mean = 0;
  for (int64_t level = 0; level < levels; ++level) {
    const double share = counts[level] * share_of_pixel;
    dark_mean *= dark_share;
    dark_share += share;
    const double bright_share = 1.0 - dark_share;
    const auto [smaller, larger] = std::minmax(dark_share, bright_share);
    if (smaller < FLT_EPSILON || larger > 1.0 - FLT_EPSILON) continue;
    dark_mean = (dark_mean + level * share) / dark_share;
    const double gap = dark_mean - (mean - dark_share * dark_mean) / bright_share;
    const double variance = dark_share * bright_share * gap * gap;
    if (variance > best_variance) {
      best_variance = variance;
      best_level = level;
    }
  }
  return best_level;
}

// The same method as scikit-image computes it, where the first of equally good levels wins.
inline int64_t first_otsu_level(const Histogram& counts, int64_t pixels) {
  const int64_t levels = counts.size();
  int64_t sum = 0;
  for (int64_t level = 0; level < levels; ++level) sum += level * counts[level];

  int64_t best_level = 0, dark = 0, dark_sum = 0;
  double best_variance = 0;
  for (int64_t level = 0; level < levels; ++level) {
    dark += counts[level];
    dark_sum += level * counts[level];
    if (dark == 0 || dark == pixels) continue;
    const double bright = pixels - dark;
    const double gap = static_cast<double>(dark_sum) / dark - (sum - dark_sum) / bright;
    const double variance = dark * bright * gap * gap;
    if (variance > best_variance) {
      best_variance = variance;
      best_level = level;
    }
  }
  return best_level;
}

// Draws a line from the histogram's peak to the end of its longer tail, and stops one level outside
// the bin that lies deepest under that line.
inline int64_t triangle_level(const Histogram& counts, int64_t /*pixels*/) {
  const int64_t top = counts.size() - 1;
  const auto occupied = [](int64_t count) { return count > 0; };
  // The empty bins at each end, less the one on which the line starts.
  const int64_t dark_margin = std::max<int64_t>(
      std::find_if(counts.begin(), counts.end(), occupied) - counts.begin() - 1, 0);
  const int64_t bright_margin = std::max<int64_t>(
      std::find_if(counts.rbegin(), counts.rend(), occupied) - counts.rbegin() - 1, 0);
  const int64_t peak = std::max_element(counts.begin(), counts.end()) - counts.begin();

  // Positions count from the end of the histogram that has the longer tail.
  const bool bright_tail = peak - dark_margin < top - bright_margin - peak;
  const auto mirror = [&](int64_t position) { return bright_tail ? top - position : position; };
  const int64_t start = bright_tail ? bright_margin : dark_margin;
  const int64_t tail_length = mirror(peak) - start;
  int64_t deepest = start, greatest_depth = 0;
  for (int64_t position = start + 1; position <= mirror(peak); ++position) {
    const int64_t depth = counts[peak] * position - tail_length * counts[mirror(position)];
    if (depth > greatest_depth) {
      greatest_depth = depth;
      deepest = position;
    }
  }
  return mirror(deepest - 1);
}

}  // namespace torch_ascend_ops::cpu
