// Which problems the NPU's kernels take.
#pragma once

#include "csrc/slot.h"

namespace torch_ascend_ops::npu {

// The vector unit has no 64-bit arithmetic.
inline bool has_arithmetic_for(const Problem& problem) {
  return c10::elementSize(problem.dtype) < 8;
}

}  // namespace torch_ascend_ops::npu
