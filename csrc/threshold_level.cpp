// Chooses a threshold from an image's histogram, on the host whatever the image's device.
#include "csrc/threshold_level.h"

#include <algorithm>
#include <cfloat>
#include <vector>

#include "csrc/checks.h"
#include "csrc/library.h"

namespace torch_ascend_ops {

Slot<HistogramKernel> histogram_slot;

namespace {

constexpr const char* kOp = "cv.threshold";

using Histogram = std::vector<int64_t>;

// The level with the greatest variance between the dark and the bright class. Across empty bins
// that variance is level, and rounding alone picks the winner. To pick the one that OpenCV does,
// the running mean is updated in its order of operations: do not simplify the arithmetic.
int64_t otsu_level(const Histogram& counts, int64_t pixels) {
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

// Draws a line from the histogram's peak to the end of its longer tail, and stops one level outside
// the bin that lies deepest under that line.
int64_t triangle_level(const Histogram& counts, int64_t /*pixels*/) {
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

at::Tensor threshold_level(const at::Tensor& src, c10::string_view method) {
  const auto find_level = choose<decltype(&otsu_level)>(
      kOp, "method", method, {{"otsu", otsu_level}, {"triangle", triangle_level}});
  const bool otsu = find_level == otsu_level;
  const char* flag = otsu ? "THRESH_OTSU" : "THRESH_TRIANGLE";
  TORCH_CHECK(src.scalar_type() == at::kByte || (otsu && src.scalar_type() == at::kUInt16), kOp,
              ": src must be ", otsu ? "uint8 or uint16" : "uint8", " for ", flag, ", but got ",
              dtype_name(src.scalar_type()));
  const auto shape = src.sym_sizes();
  TORCH_CHECK(std::count_if(shape.begin(), shape.end(), [](auto& size) { return size != 1; }) <= 2,
              kOp, ": src must be one image of one channel for ", flag, ", but has shape ", shape);

  at::Tensor level = src.new_empty({}, at::kLong);
  if (level.is_meta()) return level;
  if (src.numel() == 0) return level.zero_();
  Histogram counts(size_t{1} << (8 * src.element_size()));
  histogram_slot.find({at::kCPU, src.scalar_type()})(src.cpu().contiguous(), counts.data());
  return level.fill_(find_level(counts, src.numel()));
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "threshold_level(Tensor src, str method) -> Tensor", &threshold_level);
}

}  // namespace
}  // namespace torch_ascend_ops
