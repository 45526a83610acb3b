// What a kernel can do about the memory of its result.
#pragma once

#include <cstdint>

#include "csrc/cpu/simd/cache.h"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace torch_ascend_ops::cpu {

// Call before filling memory that may be freshly mapped. One fault for every 4 KiB costs
// several times as much as writing the data; NumPy avoids that by asking for huge pages, and torch
// does not. Only huge pages that lie wholly inside it are asked for, so no memory is
// wasted, and a system that refuses simply keeps its small pages.
inline void prefer_huge_pages([[maybe_unused]] const void* data, [[maybe_unused]] size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr uintptr_t kHugePageBytes = 2 << 20;
  const auto start = reinterpret_cast<uintptr_t>(data);
  const uintptr_t first = (start + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  const uintptr_t last = (start + bytes) / kHugePageBytes * kHugePageBytes;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
}

// For a dense tensor. As a template it spares this header torch's.
inline void prefer_huge_pages(const auto& tensor) {
  prefer_huge_pages(tensor.const_data_ptr(), tensor.nbytes());
}

// From this size on, a result and its input do not stay in a typical last-level cache.
inline constexpr int64_t kUncachedResultBytes = 12 << 20;

}  // namespace torch_ascend_ops::cpu
