// What a device implements for roiaware_pool3d.
#pragma once

#include <array>

#include "csrc/core/slot.h"
#include "csrc/ops/boxes/boxes.h"

namespace torch_ascend_ops {

enum class Pooling { kMax, kAverage };

struct RoiawareOptions {
  std::array<int64_t, 3> out_size;  // each 1 or more
  int64_t max_pts_per_voxel;        // 1 or more; a voxel keeps one point fewer than this
  Pooling pooling;
  BoxOrigin origin;
};

// A kernel gets them contiguous, with at least one box, point and channel. The Problem's dtype is
// float64 if the geometry is, and else that of the features.
struct RoiawareInputs {
  at::Tensor rois;  // float32 or float64, like `pts`
  at::Tensor pts;
  at::Tensor pts_feature;
  at::Tensor rois_batch;  // int64, like `pts_batch`; both undefined for a single scene
  at::Tensor pts_batch;
};

// All contiguous. The index tensors are both undefined unless the caller asked for them.
struct RoiawareOutputs {
  at::Tensor pooled;
  at::Tensor argmax;
  at::Tensor pts_idx_of_voxels;
};

// Writes every element of every output that is defined.
using RoiawarePool3dKernel = void(const RoiawareInputs& inputs, const RoiawareOptions& options,
                                  const RoiawareOutputs& outputs);
C10_EXPORT extern Slot<RoiawarePool3dKernel> roiaware_pool3d_slot;

// All contiguous. The first two have no elements unless they are wanted, and are then set to zero:
// the result is a step function of the geometry.
struct RoiawareGradients {
  at::Tensor rois;
  at::Tensor pts;
  at::Tensor pts_feature;
};

// `upstream` has the result's shape and dtype, and any strides.
using RoiawarePool3dBackwardKernel = void(const at::Tensor& upstream, const RoiawareInputs& inputs,
                                          const RoiawareOptions& options,
                                          const RoiawareGradients& gradients);
C10_EXPORT extern Slot<RoiawarePool3dBackwardKernel> roiaware_pool3d_backward_slot;

}  // namespace torch_ascend_ops
