// The sine and cosine of any finite float, on the scalar unit.
//
// Ascend C's Sin stops at 65504 and the scalar unit has no double. Fixed point gives about 55 good
// bits at any angle, so the results round to the same floats as the host's double functions, and
// both devices put a point on the same side of a face.
#pragma once

#include "kernel_operator.h"

namespace tao {
namespace boxes {

struct SinCos {
  float sin;
  float cos;
};

namespace fixed {

constexpr int32_t kWordBits = 32;
constexpr int32_t kFractionBits = 62;
constexpr uint64_t kOne = uint64_t{1} << kFractionBits;

// The product of two values below 2, or of any two whose product is below 4.
__aicore__ inline uint64_t Multiply(uint64_t a, uint64_t b) {
  const uint64_t a_high = a >> kWordBits;
  const uint64_t b_high = b >> kWordBits;
  const uint64_t top = a_high * b_high + (a_high * static_cast<uint32_t>(b) >> kWordBits) +
                       (b_high * static_cast<uint32_t>(a) >> kWordBits);
  return top << (2 * kWordBits - kFractionBits);
}

// |angle| in quarter turns, modulo 4. Whole turns overflow and drop out, which is why a huge angle
// only needs more digits of 1 / 2pi.
__aicore__ inline uint64_t QuarterTurns(uint32_t angle_bits) {
  constexpr int32_t kMantissaBits = 23;
  constexpr int32_t kExponentMask = 0xff;
  constexpr int32_t kExponentBias = 127;
  constexpr uint64_t kHiddenBit = uint64_t{1} << kMantissaBits;
  constexpr uint32_t kTurnsPerRadian[] = {0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770,
                                          0x36d8a566, 0x4f10e410, 0x7f9458ea};
  // Zero and subnormal angles get a hidden bit too, but are shifted out whole.
  const uint64_t mantissa = (angle_bits & (kHiddenBit - 1)) | kHiddenBit;
  const int32_t exponent = (angle_bits >> kMantissaBits) & kExponentMask;
  int32_t shift = exponent - kExponentBias - kMantissaBits + 2 * kWordBits;
  uint64_t sum = 0;
  for (const uint32_t digits : kTurnsPerRadian) {
    shift -= kWordBits;
    if (shift <= -2 * kWordBits) break;
    if (shift >= 2 * kWordBits) continue;
    sum += shift >= 0 ? mantissa * digits << shift : mantissa * digits >> -shift;
  }
  return sum;
}

// Rounds to nearest. It converts only 24 bits, since the scalar unit is not known to take int64.
__aicore__ inline float ToNearestFloat(uint64_t value) {
  constexpr int32_t kDroppedBits = 2 * kWordBits - 24;
  if (value == 0) return 0.0f;
  float unit = 1.0f / (1 << (kFractionBits - kDroppedBits));
  for (; static_cast<int64_t>(value) > 0; value <<= 1) unit *= 0.5f;
  return static_cast<float>(static_cast<int32_t>(((value >> (kDroppedBits - 1)) + 1) >> 1)) * unit;
}

// Taylor's series by Horner's rule, from 0 to 1 quarter turn.
__aicore__ inline float Sine(uint64_t quarter_turns) {
  constexpr uint64_t kHalfPi = 0x6487ed5110b4611a;
  constexpr uint64_t kLastPower = 21;
  const uint64_t x = Multiply(quarter_turns, kHalfPi);
  const uint64_t square = Multiply(x, x);
  uint64_t series = kOne;
  for (uint64_t power = kLastPower; power > 1; power -= 2) {
    series = kOne - Multiply(square, series) / (power * (power - 1));
  }
  return ToNearestFloat(Multiply(x, series));
}

}  // namespace fixed

__aicore__ inline SinCos SinCosOf(uint32_t angle_bits) {
  const uint64_t turns = fixed::QuarterTurns(angle_bits);
  const uint64_t rest = turns % fixed::kOne;
  SinCos result{fixed::Sine(rest), fixed::Sine(fixed::kOne - rest)};
  for (uint64_t quarter = turns / fixed::kOne; quarter > 0; --quarter) {
    result = {result.cos, -result.sin};
  }
  if (static_cast<int32_t>(angle_bits) < 0) result.sin = -result.sin;
  return result;
}

}  // namespace boxes
}  // namespace tao
