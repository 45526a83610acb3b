#include <limits>

#include "csrc/background_replace.h"
#include "csrc/npu/bytes.h"
#include "csrc/npu/launch.h"
#include "csrc/npu/supports.h"
#include "op_kernel/background_replace_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

// Broadcast dims get size 1 again, so that a copy, if one is needed at all, is not expanded.
at::Tensor unexpanded(at::Tensor tensor) {
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0) tensor = tensor.narrow(dim, 0, 1);
  }
  return tensor.contiguous();
}

BlendElement element_of(at::ScalarType dtype) {
  return dtype == at::kHalf       ? BlendElement::kHalf
         : dtype == at::kBFloat16 ? BlendElement::kBfloat16
         : dtype == at::kFloat    ? BlendElement::kFloat
                                  : BlendElement::kUint8;
}

void background_replace(const at::Tensor& background, const at::Tensor& source,
                        const at::Tensor& mask, const at::Tensor& output) {
  if (source.dim() > kBlendMaxRank) {  // Rare enough to pay for expanding the first two dims.
    return background_replace(background.flatten(0, 1), source.flatten(0, 1), mask.flatten(0, 1),
                              output.flatten(0, 1));
  }
  // 255 times this rounds to exactly 1.
  constexpr float kByteScale = 1.0f / std::numeric_limits<uint8_t>::max();
  launch("aclnnTaoBackgroundReplace", unexpanded(background), source.contiguous(),
         bytes_of(unexpanded(mask)), element_of(mask.scalar_type()),
         mask.scalar_type() == at::kByte ? kByteScale : 1.0f, output);
}

const SlotFiller filler(background_replace_slot, at::kPrivateUse1, background_replace,
                        has_arithmetic_for);

}  // namespace
}  // namespace torch_ascend_ops::npu
