// The gradient of torch's and OpenCV's threshold, and what a device implements for it.
#pragma once

#include "csrc/core/slot.h"
#include "csrc/ops/threshold/threshold.h"

namespace torch_ascend_ops {

// The upstream gradient passes where `comparison(x, threshold) == passes`, and is 0 elsewhere. Both
// comparisons are false for NaN, so all four combinations differ.
struct Gate {
  Comparison comparison;
  bool passes;
};

// The tensors are contiguous and equally long, except that `grad` may be one element that stands
// for all. `result` may be `grad`. `threshold_bits` are those of a ThresholdRule.
using ThresholdBackwardKernel = void(const at::Tensor& grad, const at::Tensor& input,
                                     uint64_t threshold_bits, Gate gate, const at::Tensor& result);
C10_EXPORT extern Slot<ThresholdBackwardKernel> threshold_backward_slot;

// Calls the op through the dispatcher, for the gradient of torch's threshold.
at::Tensor torch_threshold_backward(const at::Tensor& grad, const at::Tensor& input,
                                    const at::Scalar& threshold);

}  // namespace torch_ascend_ops
