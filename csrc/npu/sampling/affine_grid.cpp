#include "csrc/ops/sampling/affine_grid.h"

#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "csrc/npu/sampling/sampling.h"
#include "op_kernel/sampling/affine_grid_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

void write_grid(const at::Tensor& theta, bool align_corners, const at::Tensor& grid) {
  launch("aclnnTaoAffineGrid", flat_bytes(theta), grid.sizes(), element_of(grid.scalar_type()),
         align_corners, flat_bytes(grid));
}

void write_gradient(const at::Tensor& upstream, bool align_corners, const at::Tensor& gradient) {
  launch("aclnnTaoAffineGridBackward", flat_bytes(upstream), upstream.sizes(),
         element_of(upstream.scalar_type()), align_corners, flat_bytes(gradient));
}

const SlotFiller forward(affine_grid_slot, at::kPrivateUse1, write_grid,
                         computes<tao::affine_grid::kNeeds>);
const SlotFiller backward(affine_grid_backward_slot, at::kPrivateUse1, write_gradient,
                          computes<tao::affine_grid::kBackwardNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
