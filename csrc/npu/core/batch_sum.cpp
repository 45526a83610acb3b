#include "csrc/core/batch_sum.h"

#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/sampling/sampling_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

using tao::sampling::Element;

Element element_of(const at::Tensor& floats) {
  const at::ScalarType dtype = floats.scalar_type();
  return dtype == at::kHalf       ? Element::kHalf
         : dtype == at::kBFloat16 ? Element::kBfloat16
                                  : Element::kFloat;
}

void batch_sum(const at::Tensor& terms, const at::Tensor& sum) {
  // The op needs an input even where it reads none.
  const at::Tensor& input = terms.defined() ? terms : sum;
  launch("aclnnTaoBatchSum", flat_bytes_of(input),
         terms.defined() ? terms.numel() / sum.numel() : 0, sum.numel(), element_of(input),
         element_of(sum), flat_bytes_of(sum));
}

const SlotFiller filler(batch_sum_slot, at::kPrivateUse1, batch_sum, has_arithmetic_for);

}  // namespace
}  // namespace torch_ascend_ops::npu
