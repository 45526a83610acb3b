#include "csrc/ops/boxes/roiaware_pool3d.h"

#include <ATen/Context.h>

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/element.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/boxes/roiaware_pool3d_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

// What stands for a tensor that the call does not use.
at::Tensor unused(const RoiawareInputs& inputs, at::ScalarType dtype) {
  return inputs.pts.new_empty({1}, dtype);
}

// Each op's own inputs follow the shared ones, and its own attributes and outputs come last.
template <typename... OwnInputs>
auto launcher(const char* name, const RoiawareInputs& inputs, const RoiawareOptions& options,
              OwnInputs... own_inputs) {
  return [=](const auto&... rest) {
    const bool with_scenes = inputs.rois_batch.defined();
    launch(name, inputs.rois, inputs.pts, bytes_of(inputs.pts_feature),
           with_scenes ? inputs.rois_batch : unused(inputs, at::kLong),
           with_scenes ? inputs.pts_batch : unused(inputs, at::kLong), own_inputs...,
           options.out_size[0], options.out_size[1], options.out_size[2], options.max_pts_per_voxel,
           options.pooling == Pooling::kAverage, options.origin == BoxOrigin::kCenter, with_scenes,
           element_of(inputs.pts_feature.scalar_type()), rest...);
  };
}

void roiaware_pool3d(const RoiawareInputs& inputs, const RoiawareOptions& options,
                     const RoiawareOutputs& outputs) {
  const bool with_indices = outputs.argmax.defined();
  launcher("aclnnTaoRoiawarePool3d", inputs, options)(
      with_indices, bytes_of(outputs.pooled),
      with_indices ? outputs.argmax : unused(inputs, at::kInt),
      with_indices ? outputs.pts_idx_of_voxels : unused(inputs, at::kInt));
}

void roiaware_pool3d_backward(const at::Tensor& upstream, const RoiawareInputs& inputs,
                              const RoiawareOptions& options, const RoiawareGradients& gradients) {
  const auto zeros = [&](const at::Tensor& gradient) {
    return gradient.numel() > 0 ? bytes_of(gradient).flatten() : unused(inputs, at::kByte);
  };
  launcher("aclnnTaoRoiawarePool3dBackward", inputs, options, bytes_of(as_contiguous(upstream)))(
      at::globalContext().deterministicAlgorithms(), gradients.rois.nbytes(),
      gradients.pts.nbytes(), zeros(gradients.rois), zeros(gradients.pts),
      bytes_of(gradients.pts_feature));
}

const SlotFiller forward_filler(roiaware_pool3d_slot, at::kPrivateUse1, roiaware_pool3d,
                                computes<tao::roiaware::kNeeds>);
const SlotFiller backward_filler(roiaware_pool3d_backward_slot, at::kPrivateUse1,
                                 roiaware_pool3d_backward, computes<tao::roiaware::kNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
