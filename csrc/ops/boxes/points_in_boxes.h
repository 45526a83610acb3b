// What a device implements for points_in_boxes.
#pragma once

#include "csrc/core/slot.h"
#include "csrc/ops/boxes/boxes.h"

namespace torch_ascend_ops {

// `points` (B, P, 3) and `boxes` (B, N, 7) are contiguous, not empty, and both float32 or both
// float64, which is the Problem's dtype. `result` is contiguous: int32 (B, P) for each point's
// first box, or bool (B, P, N) for every box.
using PointsInBoxesKernel = void(const at::Tensor& points, const at::Tensor& boxes,
                                 BoxOrigin origin, const at::Tensor& result);
C10_EXPORT extern Slot<PointsInBoxesKernel> points_in_boxes_slot;

}  // namespace torch_ascend_ops
