// What a device implements for cv.thresholdWithMask.
#pragma once

#include "csrc/ops/threshold/threshold.h"

namespace torch_ascend_ops {

// `output` is the thresholded `input` where `mask` is not 0, and `kept` elsewhere. All four are
// contiguous. `mask` has one-byte elements, each for the same number of the others' in a row.
// `input` and `kept` are each either exactly `output`, or do not overlap it; `mask` does not.
using ThresholdWithMaskKernel = void(const at::Tensor& input, const at::Tensor& kept,
                                     const at::Tensor& mask, const ThresholdRule& rule,
                                     const at::Tensor& output);
C10_EXPORT extern Slot<ThresholdWithMaskKernel> threshold_with_mask_slot;

}  // namespace torch_ascend_ops
