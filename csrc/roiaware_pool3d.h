// What a device implements for roiaware_pool3d.
#pragma once

#include <array>

#include "csrc/slot.h"

namespace torch_ascend_ops {

enum class Pooling { kMax, kAverage };
enum class BoxOrigin { kBottom, kCenter };

struct Voxelization {
  std::array<int64_t, 3> out_size;  // each 1 or more
  int64_t max_pts_per_voxel;        // 1 or more; a voxel keeps one point fewer than this
  BoxOrigin origin;
};

// All contiguous. The index tensors are both undefined unless the caller asked for them.
struct RoiawareOutputs {
  at::Tensor pooled;
  at::Tensor argmax;
  at::Tensor pts_idx_of_voxels;
};

// Inputs are contiguous, with at least one box, point and channel. `rois` and `pts` are float32, or
// float64 beside float64 features. Every element of every defined output must be written.
using RoiawarePool3dKernel = void(const at::Tensor& rois, const at::Tensor& pts,
                                  const at::Tensor& pts_feature, const Voxelization& voxelization,
                                  Pooling pooling, const RoiawareOutputs& outputs);
C10_EXPORT extern Slot<RoiawarePool3dKernel> roiaware_pool3d_slot;

// The points that RoiawarePool3dKernel would pool, for its gradient: int64 (2, pairs), where row 0
// is the voxel's flat index in (box, x, y, z) and row 1 the point, in any fixed order. `rois` and
// `pts` are contiguous, not empty, and both float32 or both float64.
using RoiawarePairsKernel = at::Tensor(const at::Tensor& rois, const at::Tensor& pts,
                                       const Voxelization& voxelization);
C10_EXPORT extern Slot<RoiawarePairsKernel> roiaware_pairs_slot;

}  // namespace torch_ascend_ops
