// The plain mean, in integers, at a cost for each pixel that does not depend on the window.
//
// prefix[x] is the sum of the window's rows over the columns before x. Going down a row adds the
// running sum of the row that enters, less the one that leaves. A window's sum is then a difference
// of two prefixes, and needs no division, since for an odd area:
//
//   pixel + offset > round(sum / area)   <=>   sum - pixel * area < offset * area - (area - 1) / 2
#pragma once

#include <type_traits>
#include <vector>

#include "csrc/cpu/simd/prefix.h"
#include "csrc/cpu/threshold/adaptive/page.h"
#include "csrc/ops/threshold/adaptive_threshold.h"

namespace torch_ascend_ops::cpu {

// Up to here, both sides of that comparison fit 32 bits.
inline constexpr int64_t kMaxRadiusOf32BitSums = 1440;

// Sum is unsigned, so that a prefix may wrap around.
template <typename Sum>
class BoxRows {
 public:
  BoxRows(const AdaptiveRule& rule, int64_t width)
      : rule_(rule),
        width_(width),
        reach_(std::min(rule.radius, width)),
        padded_(width + 2 * reach_ + 1),
        prefix_(padded_.data() + reach_) {}

  void run(const Page& page, int64_t begin, int64_t end) {
    start_at(page, begin);
    for (int64_t y = begin; y < end; ++y) {
      if (y > begin) {
        add_running_differences(page.input_row(y + rule_.radius),
                                page.input_row(y - rule_.radius - 1), prefix_ + 1, width_);
      }
      compare(page.input_row(y), page.output_row(y));
    }
  }

 private:
  using Signed = std::make_signed_t<Sum>;

  void start_at(const Page& page, int64_t y) {
    const int64_t width = width_, top = y - rule_.radius, bottom = y + rule_.radius;
    const int64_t first = std::max<int64_t>(top, 0), last = std::min(bottom, page.height - 1);
    Sum* __restrict const sums = prefix_ + 1;
    const uint8_t *const above = page.input_row(first), *const below = page.input_row(last);
    const Sum rows_above = first - top, rows_below = bottom - last;
    for (int64_t x = 0; x < width; ++x) sums[x] = above[x] * rows_above + below[x] * rows_below;
    for (int64_t row = first; row <= last; ++row) {
      const uint8_t* const pixels = page.input_row(row);
      for (int64_t x = 0; x < width; ++x) sums[x] += pixels[x];
    }
    for (int64_t x = 1; x < width; ++x) sums[x] += sums[x - 1];
  }

  void compare(const uint8_t* pixels, uint8_t* __restrict output) {
    const int64_t width = width_, reach = reach_;
    Sum* const prefix = prefix_;
    const Sum total = prefix[width], left = prefix[1], right = total - prefix[width - 1];
    ramp(prefix - reach, -reach * left, left, reach);
    ramp(prefix + width + 1, total + right, right, reach);

    const int64_t side = 2 * rule_.radius + 1;
    const Sum area = side * side;
    const Signed limit = rule_.offset * side * side - side * side / 2;
    const Sum beyond_reach = (rule_.radius - reach) * (left + right);
    const Sum *const before = prefix - reach, *const after = prefix + reach + 1;
    const uint8_t above = rule_.above, otherwise = rule_.otherwise;
    for (int64_t x = 0; x < width; ++x) {
      const Sum sum = after[x] - before[x] + beyond_reach;
      output[x] = Signed(sum - pixels[x] * area) < limit ? above : otherwise;
    }
  }

  static void ramp(Sum* sums, Sum value, Sum step, int64_t count) {
    for (int64_t i = 0; i < count; ++i, value += step) sums[i] = value;
  }

  const AdaptiveRule& rule_;
  const int64_t width_;
  const int64_t reach_;  // further out, every window sees only the edges
  std::vector<Sum> padded_;
  Sum* const prefix_;
};

}  // namespace torch_ascend_ops::cpu
