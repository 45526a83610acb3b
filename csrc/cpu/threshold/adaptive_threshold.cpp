// cv.adaptiveThreshold: each thread goes down a band of rows, and holds one row of sums.
#include "csrc/ops/threshold/adaptive_threshold.h"

#include <ATen/Parallel.h>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/threshold/adaptive/box_rows.h"
#include "csrc/cpu/threshold/adaptive/small_box_rows.h"
#include "csrc/cpu/threshold/adaptive/weighted_rows.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int64_t kMinPixelsPerThread = 32 << 10;

template <typename Rows>
void threshold_bands(const at::Tensor& input, const AdaptiveRule& rule, const at::Tensor& output) {
  const int64_t height = input.size(-2), width = input.size(-1);
  const uint8_t* const pixels = input.const_data_ptr<uint8_t>();
  uint8_t* const results = output.mutable_data_ptr<uint8_t>();
  const int64_t min_rows = at::divup(kMinPixelsPerThread, width);
  at::parallel_for(0, input.numel() / width, min_rows, [&](int64_t begin, int64_t end) {
    Rows rows(rule, width);
    for (int64_t top = begin - begin % height; top < end; top += height) {
      rows.run({pixels + top * width, results + top * width, height, width},
               std::max<int64_t>(begin - top, 0), std::min(end - top, height));
    }
  });
}

void adaptive_threshold(const at::Tensor& input, const AdaptiveRule& rule,
                        const at::Tensor& output) {
  prefer_huge_pages(output);
  const auto run = !rule.weights.empty()                  ? threshold_bands<WeightedRows>
                   : rule.radius == 1                     ? threshold_bands<SmallBoxRows<1>>
                   : rule.radius == 2                     ? threshold_bands<SmallBoxRows<2>>
                   : rule.radius <= kMaxRadiusOf32BitSums ? threshold_bands<BoxRows<uint32_t>>
                                                          : threshold_bands<BoxRows<uint64_t>>;
  run(input, rule, output);
}

const SlotFiller filler(adaptive_threshold_slot, at::kCPU, adaptive_threshold);

}  // namespace
}  // namespace torch_ascend_ops::cpu
