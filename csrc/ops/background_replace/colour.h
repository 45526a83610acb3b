// What a device implements so that a colour reaches it without a copy from the host, which would
// wait for the device and break the capture of a graph.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// Both tensors are 1-D and contiguous, with one length and dtype. `values` is on the CPU, and is
// read before this returns.
using ColourKernel = void(const at::Tensor& values, const at::Tensor& colour);
C10_EXPORT extern Slot<ColourKernel> colour_slot;

}  // namespace torch_ascend_ops
