// For kernels whose time goes into moving their tensors.
#pragma once

#include <algorithm>
#include <cstdint>

#include "op_host/common/platform.h"
#include "op_kernel/common/integers.h"

namespace tao {

// DMA reaches its full rate at about this many bytes per instruction.
constexpr int32_t kFullRateBytes = 16 * 1024;
constexpr int32_t kSectorBytes = 128;  // A burst that ends inside one moves all of it.

// The cores worth starting to produce `bytes`. Starting one more takes about as long as moving a
// few KiB, so a small tensor is done sooner on few.
inline int32_t CoresToStream(int64_t bytes, const Platform& platform) {
  return std::clamp<int64_t>(CeilDiv(bytes, kFullRateBytes), 1, platform.core_count);
}

}  // namespace tao
