// Fixed-width vectors for the image kernels, in the compiler's own vector types.
//
// at::vec::Vectorized has no byte shuffles and, in the oldest supported torch, no vector form of
// several integer dtypes. These types have every operator for every dtype and compile to SSE2, AVX2
// or NEON. The AVX-512 library also uses 32 bytes: these kernels are bound by memory, and both x86
// libraries then run the same source.
#pragma once

#include <cstdint>
#include <cstring>

namespace torch_ascend_ops::cpu {

#if defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

template <typename T, int kBytes>
struct VectorType {
  // GCC drops this attribute from an alias template, but keeps it on a member typedef.
  typedef T type __attribute__((vector_size(kBytes)));
};

template <typename T, int kBytes = kVectorBytes>
using Vector = typename VectorType<T, kBytes>::type;

// Neither needs any alignment.
template <typename V>
inline V load(const void* source) {
  V value;
  std::memcpy(&value, source, sizeof(V));
  return value;
}

template <typename V>
inline void store(void* destination, const V& value) {
  std::memcpy(destination, &value, sizeof(V));
}

}  // namespace torch_ascend_ops::cpu
