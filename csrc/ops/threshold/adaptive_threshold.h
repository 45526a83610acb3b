// What a device implements for cv.adaptiveThreshold.
#pragma once

#include <vector>

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// result = pixel + offset > round(mean) ? above : otherwise
//
// The mean is taken over the window of 2 * radius + 1 rows and columns around the pixel, in an
// image whose edge pixels repeat.
struct AdaptiveRule {
  int64_t radius;
  // Along either axis, for the distances from 0 to `radius`. None for the plain mean.
  std::vector<float> weights;
  int offset;  // from -256 to 256
  uint8_t above;
  uint8_t otherwise;
};

struct AdaptiveThresholdProblem : Problem {
  int64_t radius = 1;
  bool is_weighted = false;
};

// Both tensors are uint8 and contiguous, and do not overlap. Their last two dims are an image.
using AdaptiveThresholdKernel = void(const at::Tensor& input, const AdaptiveRule& rule,
                                     const at::Tensor& output);
C10_EXPORT extern Slot<AdaptiveThresholdKernel, AdaptiveThresholdProblem> adaptive_threshold_slot;

}  // namespace torch_ascend_ops
