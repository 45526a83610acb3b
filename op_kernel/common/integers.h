// Integer arithmetic and hardware sizes, for kernels and for the plans that tile them on the host.
#pragma once

#include <cstdint>

#include "csrc/shared/range.h"

// The device compiler only lets a kernel call functions that are marked for it.
#ifdef __CCE_AICORE__
#define TAO_HOST_DEVICE __aicore__ inline
#else
#define TAO_HOST_DEVICE inline
#endif

namespace tao {

constexpr int32_t kByteBits = 8;
constexpr int32_t kDoubleBuffered = 2;  // Buffers of a queue: DMA uses one, computing the other.
constexpr int32_t kBlockBytes = 32;     // Every UB operand starts on a block.
constexpr int32_t kBlocksPerRepeat = 8;
constexpr int32_t kRepeatBytes = kBlockBytes * kBlocksPerRepeat;
constexpr int32_t kMaxRepeats = 255;   // Of one vector instruction in its repeat form.
constexpr int32_t kMaxBursts = 4095;   // Of one DMA instruction.
constexpr int32_t kGmLineBytes = 512;  // DMA is fastest from multiples of this.

// UB addresses that are equal modulo the period are in one bank group.
constexpr int32_t kBankPeriodBytes = 512;

template <typename T>
constexpr int32_t kPerBlock = kBlockBytes / sizeof(T);
template <typename T>
constexpr int32_t kPerRepeat = kRepeatBytes / sizeof(T);

// The first argument decides the type of the result.
template <typename T, typename U>
TAO_HOST_DEVICE constexpr T Smaller(T a, U b) {
  return static_cast<T>(b) < a ? static_cast<T>(b) : a;
}

template <typename T, typename U>
TAO_HOST_DEVICE constexpr T Larger(T a, U b) {
  return a < static_cast<T>(b) ? static_cast<T>(b) : a;
}

// These three take a value of 0 or more and a positive unit.
template <typename T, typename U>
TAO_HOST_DEVICE constexpr T CeilDiv(T value, U unit) {
  return (value + static_cast<T>(unit) - 1) / static_cast<T>(unit);
}

template <typename T, typename U>
TAO_HOST_DEVICE constexpr T RoundUp(T value, U unit) {
  return CeilDiv(value, unit) * static_cast<T>(unit);
}

template <typename T, typename U>
TAO_HOST_DEVICE constexpr T RoundDown(T value, U unit) {
  return value / static_cast<T>(unit) * static_cast<T>(unit);
}

// Removes the lowest digit, of the given radix, from a flat index and returns it.
TAO_HOST_DEVICE constexpr int64_t TakeDigit(int64_t& index, int64_t radix) {
  const int64_t digit = index % radix;
  index /= radix;
  return digit;
}

// Where to cut [0, total) near `position`, so that what remains is nothing or at least `least`.
TAO_HOST_DEVICE constexpr int64_t CutBefore(int64_t position, int64_t total, int64_t least) {
  return position >= total ? total : Smaller(position, total - least);
}

// One of `parts` consecutive ranges that cover [0, total) and differ in length by at most 1.
TAO_HOST_DEVICE constexpr Range EvenShare(int64_t total, int64_t parts, int64_t part) {
  const int64_t length = total / parts;
  const int64_t longer_parts = total % parts;
  const int64_t begin = part * length + Smaller(part, longer_parts);
  return {begin, begin + length + (part < longer_parts ? 1 : 0)};
}

}  // namespace tao
