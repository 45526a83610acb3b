#include "csrc/ops/background_replace/background_replace_backward.h"
#include "csrc/npu/background_replace/background_replace.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/background_replace/background_replace_backward_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

static_assert(static_cast<int>(BlendTerm::kBackground) ==
                  static_cast<int>(SummedTerm::kBackground) &&
              static_cast<int>(BlendTerm::kMask) == static_cast<int>(SummedTerm::kMask) &&
              static_cast<int>(BlendTerm::kGrad) == static_cast<int>(SummedTerm::kGrad));

at::ScalarType dtype_of(const BlendArray& array) {
  return array.memory.defined() ? array.memory.scalar_type() : at::kFloat;
}

void background_replace_backward(const BlendPass& pass) {
  at::DimVector elements, absent_dims;
  for (const BlendArray* array :
       {&pass.grad, &pass.background, &pass.source, &pass.mask, &pass.sums}) {
    elements.push_back(static_cast<int64_t>(element_of(dtype_of(*array))));
    absent_dims.push_back(array->absent_dims);
  }
  const at::Tensor unused = pass.grad.memory.new_empty({1}, at::kByte);
  const auto bytes = [&](const at::Tensor& tensor) {
    return tensor.defined() ? flat_bytes_of(tensor) : unused;
  };
  launch("aclnnTaoBackgroundReplaceBackward", bytes(pass.grad.memory),
         bytes(pass.background.memory), bytes(pass.source.memory), bytes(pass.mask.memory),
         pass.shape, elements, absent_dims, mask_scale_of(dtype_of(pass.mask)), pass.term,
         pass.parts, pass.background_grad.defined(), pass.source_grad.defined(),
         bytes(pass.background_grad), bytes(pass.source_grad), bytes(pass.sums.memory));
}

// Only broadcasts that alternate from each dim to the next reach a higher rank.
bool supports(const BlendBackwardProblem& problem) {
  return computes<kBlendNeeds>(problem) &&
         computes<kBlendNeeds>({problem.device, problem.mask_dtype}) &&
         problem.rank <= kBlendMaxRank;
}

const SlotFiller filler(background_replace_backward_slot, at::kPrivateUse1,
                        background_replace_backward, supports);

}  // namespace
}  // namespace torch_ascend_ops::npu
