// Gives every output element the value that it has in an empty voxel.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "lanes.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

// Starts copying `pattern` over this core's share of the tensor.
template <typename T>
__aicore__ inline void FillShare(const AscendC::GlobalTensor<T>& tensor, int64_t count,
                                 const AscendC::LocalTensor<int32_t>& pattern) {
  constexpr int32_t kPerLine = kGmLineBytes / sizeof(T);
  constexpr int32_t kPerCopy = kFillBytes / sizeof(T);
  const Range lines = CoreShare(CeilDiv(count, kPerLine));
  const int64_t end = Smaller(lines.end * kPerLine, count);
  for (int64_t first = lines.begin * kPerLine; first < end; first += kPerCopy) {
    CopyOut(tensor[first], As<T>(pattern), Smaller(end - first, kPerCopy));
  }
}

template <typename T>
__aicore__ inline void FillWithEmptyVoxels(const RoiawarePool3dTiling& tiling,
                                           const PoolTensors<T>& tensors) {
  constexpr int32_t kInts = kFillBytes / sizeof(int32_t);
  const int64_t voxels = tiling.boxes * tiling.voxels;
  const auto pattern = Reserve<int32_t>(kInts);
  if (tiling.with_indices) {
    AscendC::Duplicate(pattern, tiling.average ? 0 : -1, kInts);
    Await<AscendC::HardEvent::V_MTE3>();
    FillShare(tensors.argmax, voxels * tiling.channels, pattern);
    Await<AscendC::HardEvent::MTE3_V>();
  }
  AscendC::Duplicate(pattern, 0, kInts);
  Await<AscendC::HardEvent::V_MTE3>();
  FillShare(tensors.pooled, voxels * tiling.channels, pattern);
  if (tiling.with_indices) {
    FillShare(tensors.pts_idx_of_voxels, voxels * tiling.max_pts_per_voxel, pattern);
  }
}

}  // namespace roiaware
}  // namespace tao
