// For a device that may store a tensor in a layout that its strides do not describe.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// A copy in the plain layout, or the tensor itself if it has that. Ops and kernels see only plain
// tensors.
using PlainLayoutKernel = at::Tensor(const at::Tensor& tensor);
C10_EXPORT extern Slot<PlainLayoutKernel> plain_layout_slot;

}  // namespace torch_ascend_ops
