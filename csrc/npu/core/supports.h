// Which problems the NPU's kernels take.
#pragma once

#include "csrc/core/slot.h"
#include "csrc/npu/core/launch.h"

namespace torch_ascend_ops::npu {

// Whether this host's chip has the kernel whose tiling header states these needs.
inline bool runs(tao::Needs needs) {
  return served_chip() != nullptr && tao::Meets(*served_chip(), needs);
}

// The same, if the kernel computes in the problem's dtype. The vector unit has no 64-bit
// arithmetic.
template <tao::Needs needs, typename OpProblem = Problem>
bool computes(const OpProblem& problem) {
  return runs(needs) && c10::elementSize(problem.dtype) < 8 &&
         (problem.dtype != at::kBFloat16 || served_chip()->has_bfloat16);
}

}  // namespace torch_ascend_ops::npu
