// half and bfloat16 are computed in float32 and rounded once. These are the two ends of that.
#pragma once

#include "kernel_operator.h"

namespace tao {

using Floats = AscendC::LocalTensor<float>;
using Ints = AscendC::LocalTensor<int32_t>;
using Bytes = AscendC::LocalTensor<uint8_t>;
using Bits = AscendC::LocalTensor<uint8_t>;  // One for each lane.

template <typename T, typename U>
constexpr bool kIsSame = AscendC::IsSameType<T, U>::value;

template <bool condition, typename IfTrue, typename IfFalse>
using Either = typename AscendC::Conditional<condition, IfTrue, IfFalse>::type;

// The same UB bytes as another element type.
template <typename T, typename U>
__aicore__ inline AscendC::LocalTensor<T> As(const AscendC::LocalTensor<U>& tensor) {
  return tensor.template ReinterpretCast<T>();
}

// Returns `values` as floats: itself if it already is, else `scratch`, which must not overlap it.
template <typename T>
__aicore__ inline AscendC::LocalTensor<float> Widen(const AscendC::LocalTensor<float>& scratch,
                                                    const AscendC::LocalTensor<T>& values,
                                                    uint32_t count) {
  if constexpr (kIsSame<T, float>) {
    return values;
  } else {
    AscendC::Cast(scratch, values, AscendC::RoundMode::CAST_NONE, count);
    return scratch;
  }
}

// Where to compute the floats that Narrow will put in `result`: there, if it holds floats.
template <typename T>
__aicore__ inline AscendC::LocalTensor<float> FloatsFor(
    const AscendC::LocalTensor<T>& result, const AscendC::LocalTensor<float>& scratch) {
  if constexpr (kIsSame<T, float>) {
    return result;
  } else {
    return scratch;
  }
}

// Rounds `floats`, which came from FloatsFor(result, ...), to nearest even.
template <typename T>
__aicore__ inline void Narrow(const AscendC::LocalTensor<T>& result,
                              const AscendC::LocalTensor<float>& floats, uint32_t count) {
  if constexpr (!kIsSame<T, float>) {
    // CAST_NONE rounds the same way, and is the 310P's only name for it. bfloat16 lacks that name.
    using AscendC::RoundMode;
    AscendC::Cast(result, floats, kIsSame<T, half> ? RoundMode::CAST_NONE : RoundMode::CAST_RINT,
                  count);
  }
}

}  // namespace tao
