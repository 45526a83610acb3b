#include <ATen/ops/empty.h>

#include "csrc/npu/launch.h"
#include "csrc/npu/supports.h"
#include "csrc/roiaware_pool3d.h"

namespace torch_ascend_ops::npu {
namespace {

void roiaware_pool3d(const RoiawareInputs& inputs, const RoiawareOptions& options,
                     const RoiawareOutputs& outputs) {
  const auto& [rois, pts, pts_feature, rois_batch, pts_batch] = inputs;
  const auto [out_x, out_y, out_z] = options.out_size;
  const bool with_indices = outputs.argmax.defined();
  const auto or_placeholder = [&](const at::Tensor& indices) {
    return with_indices ? indices : at::empty({1}, inputs.pts.options().dtype(at::kInt));
  };
  launch("aclnnTaoRoiawarePool3d", rois, pts, pts_feature, out_x, out_y, out_z,
         options.max_pts_per_voxel, options.pooling == Pooling::kAverage,
         options.origin == BoxOrigin::kCenter, with_indices, outputs.pooled,
         or_placeholder(outputs.argmax), or_placeholder(outputs.pts_idx_of_voxels));
}

const SlotFiller filler(roiaware_pool3d_slot, at::kPrivateUse1, roiaware_pool3d,
                        has_arithmetic_for);

}  // namespace
}  // namespace torch_ascend_ops::npu
