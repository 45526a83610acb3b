#include "csrc/ops/background_replace/colour.h"

#include <cstring>

#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/background_replace/colour_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

void colour(const at::Tensor& values, const at::Tensor& colour) {
  const auto* next = static_cast<const uint8_t*>(values.const_data_ptr());
  for (const at::Tensor& piece : flat_bytes_of(colour).split(kColourWords * sizeof(int64_t))) {
    std::vector<int64_t> words(tao::CeilDiv(piece.numel(), sizeof(int64_t)));
    std::memcpy(words.data(), next, piece.numel());
    next += piece.numel();
    launch("aclnnTaoColour", piece, words, piece);
  }
}

const SlotFiller filler(colour_slot, at::kPrivateUse1, colour,
                        [](const Problem&) { return runs(kColourNeeds); });

}  // namespace
}  // namespace torch_ascend_ops::npu
