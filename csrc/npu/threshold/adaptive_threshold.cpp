#include "csrc/ops/threshold/adaptive_threshold.h"

#include <c10/util/bit_cast.h>

#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/threshold/adaptive_threshold_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

void adaptive_threshold(const at::Tensor& input, const AdaptiveRule& rule,
                        const at::Tensor& output) {
  std::vector<int64_t> weight_bits;
  for (const float weight : rule.weights) weight_bits.push_back(c10::bit_cast<uint32_t>(weight));
  if (weight_bits.empty()) weight_bits.push_back(0);
  const at::DimVector shape{-1, input.size(-2), input.size(-1)};
  launch("aclnnTaoAdaptiveThreshold", input.view(shape), rule.radius, weight_bits, rule.offset,
         rule.above, rule.otherwise, output.view(shape));
}

bool supports(const AdaptiveThresholdProblem& problem) {
  return runs(kAdaptiveThresholdNeeds) &&
         problem.radius <= (problem.is_weighted ? kAdaptiveMaxWeightedRadius : kAdaptiveMaxRadius);
}

const SlotFiller filler(adaptive_threshold_slot, at::kPrivateUse1, adaptive_threshold, supports);

}  // namespace
}  // namespace torch_ascend_ops::npu
