// What the scalar unit offers beyond C++'s operators.
#pragma once

#include "tensor.h"

// The device compiler's built-in functions. As templates, they do not clash with the C library's.
template <typename T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <typename T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <typename T>
constexpr T abs(T value) {
  return value <= 0 ? 0 - value : value;
}
template <typename T, typename = std::enable_if_t<std::is_same_v<T, float>>>
T sqrt(T value) {
  return __builtin_sqrtf(value);
}

namespace AscendC {

inline constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
inline constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
inline constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

template <typename From, typename To, RoundMode mode>
To ScalarCast(From value) {
  constexpr bool to_int =
      std::is_same_v<To, int32_t> && mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_ROUND;
  constexpr bool to_half = std::is_same_v<To, half> && mode == RoundMode::CAST_ODD;
  static_assert(std::is_same_v<From, float> && (to_int || to_half),
                "ScalarCast takes float to int32 (RINT, FLOOR, CEIL, ROUND) or to half (ODD)");
  if constexpr (to_int) {
    return Sim::ScalarToInt(value, mode);
  } else {
    return __builtin_bit_cast(half, Sim::ScalarToOddHalf(value));
  }
}

inline bfloat16_t ToBfloat16(float value) { return {Sim::ScalarToBfloat16(value)}; }
inline float ToFloat(bfloat16_t value) {
  return __builtin_bit_cast(float, uint32_t{value.bits} << 16);
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
  return __builtin_popcountll(bit ? value : ~value);
}

// The position of the lowest bit equal to `bit`, or -1.
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
  return __builtin_ffsll(bit ? value : ~value) - 1;
}

inline int64_t ScalarCountLeadingZero(uint64_t value) {
  return value == 0 ? 64 : __builtin_clzll(value);
}

template <typename T, CacheLine extent, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor,
                              ASCENDC_SIM_SITE(DataCacheCleanAndInvalid)) {
  Sim::FlushScalarCache(site, tensor.SimGlobal(), extent);
}

}  // namespace AscendC

inline void dcci(void* address, uint64_t entire, ASCENDC_SIM_SITE(dcci)) {
  using namespace AscendC;
  Sim::FlushScalarCache(site, {static_cast<uint8_t*>(address), Sim::RegionOf(address)},
                        CacheLine(entire));
}
