#include <c10/util/accumulate.h>

#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/rearrange.h"
#include "csrc/npu/core/supports.h"
#include "csrc/ops/rotate/rotate.h"
#include "op_kernel/core/rearrange_tiling.h"
#include "op_kernel/rotate/rotate_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

// As bytes of shape (outer, rows, mid, columns, bytes of a pixel).
at::Tensor as_planes(const at::Tensor& tensor, const Rotation& rotation) {
  const at::IntArrayRef sizes = tensor.sizes();
  const int64_t rows = rotation.row_dim;
  const int64_t columns = rotation.column_dim;
  return bytes_of(tensor).view({c10::multiply_integers(sizes.slice(0, rows)), sizes[rows],
                                c10::multiply_integers(sizes.slice(rows + 1, columns - rows - 1)),
                                sizes[columns], -1});
}

// Transposing is faster than Gather, but takes only pixels that are one lane each, and has short
// rows to move in a small image or a strip.
bool is_best_transposed(const at::Tensor& input, const Rotation& rotation) {
  constexpr int64_t kMinSide = 192;
  const int64_t pixel_bytes =
      input.element_size() * c10::multiply_integers(input.sizes().slice(rotation.column_dim + 1));
  return runs(kRotateNeeds) && rotation.quarter_turns != 2 && input.is_contiguous() &&
         (pixel_bytes == 1 || pixel_bytes == 2 || pixel_bytes == 4) &&
         std::min(input.size(rotation.row_dim), input.size(rotation.column_dim)) >= kMinSide;
}

void rotate(const at::Tensor& input, const Rotation& rotation, const at::Tensor& output) {
  const auto [turns, rows, columns] = rotation;
  if (is_best_transposed(input, rotation)) {
    launch("aclnnTaoRotate", as_planes(input, rotation), turns == 1, as_planes(output, rotation));
  } else if (turns == 2) {
    rearrange(input, {rows, columns}, output);
  } else {
    rearrange(input.transpose(rows, columns), turns == 1 ? columns : rows, output);
  }
}

bool supports(const Problem& problem) {
  return runs(kRearrangeNeeds) && has_at_most_8_bytes(problem);
}

const SlotFiller filler(rotate_slot, at::kPrivateUse1, rotate, supports);

}  // namespace
}  // namespace torch_ascend_ops::npu
