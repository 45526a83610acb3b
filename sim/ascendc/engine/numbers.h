// The chip's number formats and lane arithmetic, on the host.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/engine_calls.h"

// For loops over lanes: compiled for AVX2 as well, and chosen when the engine is loaded.
#if defined(__x86_64__) && !defined(__clang__)
#define SIM_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define SIM_VECTORISED
#endif

namespace AscendC::Sim {

// Lanes are converted through a stack buffer of this length, which stays in the host's L1 cache.
constexpr size_t kChunkLanes = 1024;

// Exact, from any type of at most 16 bits and from float.
void ToFloats(Type type, const void* src, float* dst, size_t count);
// Rounds as `mode` says, and saturates integers.
void FromFloats(Type type, RoundMode mode, const float* src, void* dst, size_t count);

// dst = op(a, b) in lanes of `type`. An operation on one operand ignores `b`.
void ComputeLanes(Op op, Type type, void* dst, const void* a, const void* b, size_t count);
void FillLanes(void* dst, uint64_t bits, uint32_t size, size_t count);

// These propagate NaN and put -0 below +0.
inline float Maximum(float a, float b) {
  const float tie =
      __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, a) & __builtin_bit_cast(uint32_t, b));
  const float larger = (a > b) | (a != a) ? a : b;
  return a == b ? tie : larger;
}
inline float Minimum(float a, float b) { return -Maximum(-a, -b); }

}  // namespace AscendC::Sim
