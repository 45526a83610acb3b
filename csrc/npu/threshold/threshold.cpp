#include "csrc/ops/threshold/threshold.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/threshold/threshold_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

void threshold(const at::Tensor& input, const ThresholdRule& rule, const at::Tensor& output) {
  launch("aclnnTaoThreshold", input, rule.comparison == Comparison::kGreater,
         rule.selection == Selection::kInputElseZero, rule.selection == Selection::kValueElseInput,
         rule.threshold_bits, rule.value_bits, output);
}

const SlotFiller filler(threshold_slot, at::kPrivateUse1, threshold, computes<kThresholdNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
