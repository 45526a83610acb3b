// What a kernel can do about the memory of its result.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "csrc/cpu/vector.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif
#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace torch_ascend_ops::cpu {

// Call before filling a dense tensor that may be freshly mapped. One fault for every 4 KiB costs
// several times as much as writing the data; NumPy avoids that by asking for huge pages, and torch
// does not. Only huge pages that lie wholly inside the tensor are asked for, so no memory is
// wasted, and a system that refuses simply keeps its small pages.
inline void prefer_huge_pages([[maybe_unused]] const at::Tensor& output) {
#if defined(MADV_HUGEPAGE)
  constexpr uintptr_t kHugePageBytes = 2 << 20;
  const auto start = reinterpret_cast<uintptr_t>(output.const_data_ptr());
  const uintptr_t first = (start + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  const uintptr_t last = (start + output.nbytes()) / kHugePageBytes * kHugePageBytes;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
}

// From this size on, a result and its input do not stay in a typical last-level cache.
inline constexpr int64_t kUncachedResultBytes = 12 << 20;

// A store to an aligned address that, on AVX2, goes past the cache and so does not read the line
// first. ARM cores notice such runs of stores by themselves. End a run with `finish_streaming`.
template <typename V>
inline void stream(void* destination, V vector) {
#if defined(__AVX2__)
  _mm256_stream_si256(static_cast<__m256i*>(destination), __m256i(vector));
#else
  store(destination, vector);
#endif
}

inline void finish_streaming() {
#if defined(__AVX2__)
  _mm_sfence();
#endif
}

}  // namespace torch_ascend_ops::cpu
