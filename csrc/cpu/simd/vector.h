// Fixed-width vectors, in the compiler's own vector types. Whatever differs between instruction
// sets is in this folder; a kernel outside it is written once, for any width.
//
// at::vec::Vectorized has no byte shuffles and, in the oldest supported torch, no vector form of
// several integer dtypes. These types have every operator for every dtype and compile to SSE2, AVX2
// or NEON. The AVX-512 library also uses 32 bytes: these kernels are bound by memory, and both x86
// libraries then run the same source.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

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

template <typename V>
inline constexpr int kLanesOf = sizeof(V) / sizeof(V{}[0]);

template <typename V, typename Scalar>
inline V splat(Scalar value) {
  return value - V{};  // adding would turn -0 into +0, so the compiler could not drop it
}

// The vector whose lane i is `lane(i)`.
template <typename V, typename Lane>
[[gnu::always_inline]] inline V from_lanes(Lane lane) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) __attribute__((always_inline)) {
    return V{lane(kLane)...};
  }(std::make_integer_sequence<int, sizeof(V) / sizeof(lane(0))>{});
}

// 0, 1, 2 ...
template <typename V>
inline V lane_numbers() {
  return from_lanes<V>([](int lane) { return lane; });
}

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
