// Which problems the NPU's kernels take.
#pragma once

#include "csrc/core/slot.h"
#include "csrc/npu/core/launch.h"

namespace torch_ascend_ops::npu {

// For an op that op_host/ declares with DeclareKernel.
inline bool chip_runs_every_kernel() {
  return served_chip() != nullptr && tao::RunsEveryKernel(*served_chip());
}

// The same, if its kernel computes in the problem's dtype. The vector unit has no 64-bit
// arithmetic.
inline bool has_arithmetic_for(const Problem& problem) {
  return chip_runs_every_kernel() && c10::elementSize(problem.dtype) < 8;
}

// The same for an op that is declared with DeclareKernelForEveryChip.
inline bool has_arithmetic_on_any_chip_for(const Problem& problem) {
  return served_chip() != nullptr && c10::elementSize(problem.dtype) < 8 &&
         (problem.dtype != at::kBFloat16 || served_chip()->has_bfloat16);
}

}  // namespace torch_ascend_ops::npu
