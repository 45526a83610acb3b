// Rounds floats to whole numbers that stay floats. The 310P can only do so by way of int32.
#pragma once

#include "kernel_operator.h"

#include "chips.h"
#include "convert.h"

namespace tao {
namespace detail {

template <AscendC::RoundMode mode, typename T>
__aicore__ inline void ToWhole(const AscendC::LocalTensor<T>& result,
                               const AscendC::LocalTensor<T>& values, int32_t count) {
  if constexpr (kChip.has_every_cast) {
    AscendC::Cast(result, values, mode, count);
  } else {
    AscendC::Cast(As<int32_t>(result), values, mode, count);
    AscendC::Cast(result, As<int32_t>(result), AscendC::RoundMode::CAST_NONE, count);
  }
}

// whole(x) = (x - c) + whole(c), where c is x clamped to what int32 holds. Beyond that x is whole.
template <AscendC::RoundMode mode>
__aicore__ inline void ToWhole(const Floats& result, const Floats& values, const Floats& spare,
                               int32_t count) {
  if constexpr (kChip.has_every_cast) {
    ToWhole<mode>(result, values, count);
  } else {
    constexpr float kLimit = 0x1p30f;
    AscendC::Maxs(spare, values, -kLimit, count);
    AscendC::Mins(spare, spare, kLimit, count);
    AscendC::Sub(result, values, spare, count);
    ToWhole<mode>(spare, spare, count);
    AscendC::Add(result, result, spare, count);
  }
}

}  // namespace detail

// For values below 2^31 in size; any other, and NaN, may give anything. `result` may be `values`.
__aicore__ inline void Floor(const Floats& result, const Floats& values, int32_t count) {
  detail::ToWhole<AscendC::RoundMode::CAST_FLOOR>(result, values, count);
}

// The same to the nearest, and a tie to the even one.
__aicore__ inline void Round(const Floats& result, const Floats& values, int32_t count) {
  detail::ToWhole<AscendC::RoundMode::CAST_RINT>(result, values, count);
}

// These two take any value, and are exact up to 2^54. They may overwrite `spare`.
__aicore__ inline void Floor(const Floats& result, const Floats& values, const Floats& spare,
                             int32_t count) {
  detail::ToWhole<AscendC::RoundMode::CAST_FLOOR>(result, values, spare, count);
}

__aicore__ inline void Round(const Floats& result, const Floats& values, const Floats& spare,
                             int32_t count) {
  detail::ToWhole<AscendC::RoundMode::CAST_RINT>(result, values, spare, count);
}

}  // namespace tao
