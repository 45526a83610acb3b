#pragma once

#include "csrc/cpu/simd/cache.h"

namespace torch_ascend_ops::cpu {

// A loop that only moves bytes outruns the processor's own prefetcher in the last-level cache, so
// it asks for its input and output this far ahead.
inline constexpr int64_t kCopyAheadBytes = 1024;
// Less than this stays in a typical second-level cache with its input, where asking only costs.
inline constexpr int64_t kMinCopyAheadResultBytes = 512 << 10;

}  // namespace torch_ascend_ops::cpu
