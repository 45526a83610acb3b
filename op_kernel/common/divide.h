// Division that is rounded as the host's is. The vector unit's Div is 1 ulp off at times, which is
// enough to turn 3 into 2.9999998.
#pragma once

#include "kernel_operator.h"

#include "convert.h"
#include "integers.h"

namespace tao {

struct DivisionScratch {
  AscendC::LocalTensor<float> first;
  AscendC::LocalTensor<float> second;
  AscendC::LocalTensor<uint8_t> bits;
};

namespace detail {

// Keeps 12 of a float's 24 digits, so that the product of two such parts, or rests, is exact.
__aicore__ inline void LeadingDigits(const AscendC::LocalTensor<float>& part,
                                     const AscendC::LocalTensor<float>& value, int32_t count) {
  constexpr uint32_t kDropped = 12;
  AscendC::ShiftRight(As<uint32_t>(part), As<uint32_t>(value), kDropped, count);
  AscendC::ShiftLeft(As<uint32_t>(part), As<uint32_t>(part), kDropped, count);
}

}  // namespace detail

// Correctly rounded for positive divisors, unless the dividend or the quotient is below about
// 1e-12, where Div's error may stay. Overwrites both operands. No two tensors overlap, and each has
// room for whole repeats.
__aicore__ inline void Divide(const AscendC::LocalTensor<float>& quotient,
                              const AscendC::LocalTensor<float>& dividend,
                              const AscendC::LocalTensor<float>& divisor,
                              const DivisionScratch& scratch, int32_t count) {
  AscendC::Div(quotient, dividend, divisor, count);

  // quotient * divisor - dividend, with no rounding at any step.
  const auto& excess = dividend;
  const auto& quotient_part = scratch.first;
  const auto& divisor_part = scratch.second;
  AscendC::Muls(excess, dividend, -1.0f, count);
  detail::LeadingDigits(quotient_part, quotient, count);
  detail::LeadingDigits(divisor_part, divisor, count);
  AscendC::Sub(divisor, divisor, divisor_part, count);
  AscendC::MulAddDst(excess, quotient_part, divisor_part, count);
  AscendC::MulAddDst(excess, quotient_part, divisor, count);
  AscendC::Sub(quotient_part, quotient, quotient_part, count);
  AscendC::MulAddDst(excess, quotient_part, divisor_part, count);
  AscendC::MulAddDst(excess, quotient_part, divisor, count);
  AscendC::Add(divisor, divisor, divisor_part, count);
  AscendC::Add(excess, excess, excess, count);

  // The next float on either side is nearer if the excess has not changed its sign halfway there.
  // Where anything is infinite the excess is NaN, and the quotient stays.
  const auto& neighbour = scratch.first;
  const auto& halfway = scratch.second;
  for (int32_t outwards = 1; outwards >= -1; outwards -= 2) {
    AscendC::Adds(As<int32_t>(neighbour), As<int32_t>(quotient), outwards, count);
    AscendC::Sub(halfway, neighbour, quotient, count);
    AscendC::Mul(halfway, halfway, divisor, count);
    AscendC::Add(halfway, halfway, excess, count);
    AscendC::Mul(halfway, halfway, quotient, count);
    AscendC::CompareScalar(scratch.bits, halfway, 0.0f,
                           outwards > 0 ? AscendC::CMPMODE::LT : AscendC::CMPMODE::GT,
                           RoundUp(count, kPerRepeat<float>));
    AscendC::Select(quotient, scratch.bits, neighbour, quotient,
                    AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
  }
}

}  // namespace tao
