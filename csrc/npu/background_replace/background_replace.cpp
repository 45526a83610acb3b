#include "csrc/npu/background_replace/background_replace.h"

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "csrc/ops/background_replace/background_replace.h"

namespace torch_ascend_ops::npu {
namespace {

void background_replace(const at::Tensor& background, const at::Tensor& source,
                        const at::Tensor& mask, const at::Tensor& output) {
  if (source.dim() > kBlendMaxRank) {  // Rare enough to pay for expanding the first two dims.
    return background_replace(background.flatten(0, 1), source.flatten(0, 1), mask.flatten(0, 1),
                              output.flatten(0, 1));
  }
  at::Tensor weights = as_contiguous(unexpanded(mask));
  if (!computes<kBlendNeeds>(problem_of(mask))) weights = weights.to(at::kFloat);
  launch("aclnnTaoBackgroundReplace", as_contiguous(unexpanded(background)), as_contiguous(source),
         bytes_of(weights), element_of(weights.scalar_type()), mask_scale_of(mask.scalar_type()),
         output);
}

const SlotFiller filler(background_replace_slot, at::kPrivateUse1, background_replace,
                        computes<kBlendNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
