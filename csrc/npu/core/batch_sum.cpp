#include "csrc/core/batch_sum.h"

#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/element.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/core/batch_sum_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

void batch_sum(const at::Tensor& terms, const at::Tensor& sum) {
  // The op needs an input even where it reads none.
  const at::Tensor& input = terms.defined() ? terms : sum;
  launch("aclnnTaoBatchSum", flat_bytes_of(input),
         terms.defined() ? terms.numel() / sum.numel() : 0, sum.numel(),
         element_of(input.scalar_type()), element_of(sum.scalar_type()), flat_bytes_of(sum));
}

const SlotFiller filler(batch_sum_slot, at::kPrivateUse1, batch_sum, computes<kBatchSumNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
