#include "csrc/npu/kernels.h"
#include "csrc/npu/launch.h"

namespace torch_ascend_ops::npu {

void threshold(const at::Tensor& input, const ThresholdRule& rule, const at::Tensor& output) {
  launch("aclnnTaoThreshold", input, rule.comparison == Comparison::kGreater,
         rule.selection == Selection::kInputElseZero, rule.selection == Selection::kValueElseInput,
         rule.threshold_bits, rule.value_bits, output);
}

}  // namespace torch_ascend_ops::npu
