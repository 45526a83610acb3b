// Copying a strided tensor to a contiguous one, for the kernels that take no strides.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// `output` is contiguous, has the shape and dtype of `input`, and does not overlap it.
using RearrangeKernel = void(const at::Tensor& input, const at::Tensor& output);
C10_EXPORT extern Slot<RearrangeKernel> rearrange_slot;

// As `tensor.contiguous()`, but by the device's kernel if it has one. Upstream gradients are often
// expanded or sliced, and a backward pass on the NPU is not to depend on CANN's built-in ops.
C10_EXPORT at::Tensor as_contiguous(const at::Tensor& tensor);

// A view in which the dims of stride 0 have size 1 again, so that a copy of it is not expanded.
C10_EXPORT at::Tensor unexpanded(const at::Tensor& tensor);

}  // namespace torch_ascend_ops
