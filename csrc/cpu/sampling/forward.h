// The forward pass, on plain descriptions.
#pragma once

#include <c10/util/FunctionRef.h>

#include "csrc/cpu/sampling/positions.h"

namespace torch_ascend_ops::cpu::sampling {

inline constexpr int64_t kCachedBytes = 256 << 10;  // half of a small second-level cache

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

  bool is_cached() const {
    return locations.batch * channels * layout.pixels() * element_bytes <= kCachedBytes;
  }
};

struct Threads {
  int64_t count;
  // Shares out the tasks from 0 to `tasks`, as at::parallel_for does.
  void (*share)(int64_t tasks, int64_t grain,
                c10::function_ref<void(int64_t begin, int64_t end)> run);
};

// Fewer samples than this are not worth waking a thread for.
inline constexpr int64_t kSamplesPerThread = 8192;

void sample_forward(ForwardProblem problem, const Threads& threads);

}  // namespace torch_ascend_ops::cpu::sampling
