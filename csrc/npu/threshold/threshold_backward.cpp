#include "csrc/ops/threshold/threshold_backward.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/threshold/threshold_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

// An op's tensor has at most 8 dims.
at::Tensor flat(const at::Tensor& tensor) { return tensor.as_strided({tensor.numel()}, {1}); }

void threshold_backward(const at::Tensor& grad, const at::Tensor& input, uint64_t threshold_bits,
                        Gate gate, const at::Tensor& result) {
  launch("aclnnTaoThresholdBackward", flat(grad), flat(input),
         gate.comparison == Comparison::kGreater, gate.passes, threshold_bits, flat(result));
}

const SlotFiller filler(threshold_backward_slot, at::kPrivateUse1, threshold_backward,
                        computes<kThresholdNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
