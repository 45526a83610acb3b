// Loads and stores that tell the cache what is to come.
#pragma once

#include <cstdint>

#include "csrc/cpu/simd/vector.h"

namespace torch_ascend_ops::cpu {

inline constexpr int kCacheLineBytes = 64;

// The address may lie outside any tensor, so it is computed as an integer. GCC takes a function
// that only prefetches for one without effect, and drops the call unless it is inlined first.
enum class Cache { kSecondLevel = 2, kFirstLevel = 3 };
template <Cache kCache, typename T>
[[gnu::always_inline]] inline void prefetch(const T* base, int64_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(base) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(kCache));
}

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
