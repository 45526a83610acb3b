// What a device implements for threshold_level.
#pragma once

#include "csrc/slot.h"

namespace torch_ascend_ops {

// Adds the occurrences of each value of a contiguous uint8 or uint16 CPU tensor to `counts`, which
// has 256 or 65536 entries.
using HistogramKernel = void(const at::Tensor& input, int64_t* counts);
C10_EXPORT extern Slot<HistogramKernel> histogram_slot;

}  // namespace torch_ascend_ops
