// The small steps around a backward kernel, for a device whose backward passes are to run no op of
// torch's: summing a gradient over the batch that shares it, converting its dtype, and clearing it.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// Both are floats, dense, and laid out alike. The memory of `terms` is a whole number of tensors
// like `sum`, or undefined for none. They are added in float32 and in order, and rounded once.
using BatchSumKernel = void(const at::Tensor& terms, const at::Tensor& sum);
C10_EXPORT extern Slot<BatchSumKernel> batch_sum_slot;

// False if the device has no kernel for these dtypes.
bool try_batch_sum(const at::Tensor& terms, const at::Tensor& sum);

// As `floats.zero_()`, but by that kernel if there is one.
const at::Tensor& cleared(const at::Tensor& floats);

// As `floats.to(at::kFloat)`, but by that kernel if there is one.
at::Tensor as_float32(const at::Tensor& floats);

}  // namespace torch_ascend_ops
