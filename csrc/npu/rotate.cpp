#include <c10/util/accumulate.h>

#include "csrc/npu/bytes.h"
#include "csrc/npu/launch.h"
#include "csrc/npu/supports.h"
#include "csrc/rotate.h"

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

void rotate(const at::Tensor& input, const Rotation& rotation, const at::Tensor& output) {
  launch("aclnnTaoRotate", as_planes(input.contiguous(), rotation), rotation.quarter_turns,
         as_planes(output, rotation));
}

bool supports(const Problem& problem) {
  return chip_runs_every_kernel() && has_at_most_8_bytes(problem);
}

const SlotFiller filler(rotate_slot, at::kPrivateUse1, rotate, supports);

}  // namespace
}  // namespace torch_ascend_ops::npu
