// The forward pass, on plain descriptions.
#pragma once

#include <c10/util/FunctionRef.h>

#include "csrc/cpu/sampling/positions.h"

namespace torch_ascend_ops::cpu::sampling {

struct ForwardProblem {
  c10::ScalarType dtype;
  int64_t element_bytes;
  Layout layout;
  Rule rule;
  PlainLocations locations;
  int64_t channels;
  int64_t image_stride;  // of the input
  const void* input;
  void* output;      // dense
  bool interleaves;  // the output has its channels last
  const void* fill;  // as in TileSamples

  int64_t points() const {
    return locations.output_sizes[0] * locations.output_sizes[1] * locations.output_sizes[2];
  }
};

// Shares out the tasks from 0 to `tasks`, as at::parallel_for does.
using ParallelFor = void(int64_t tasks, int64_t grain,
                         c10::function_ref<void(int64_t begin, int64_t end)> run);

void sample_forward(const ForwardProblem& problem, ParallelFor* parallel_for);

}  // namespace torch_ascend_ops::cpu::sampling
