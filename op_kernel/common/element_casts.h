// From a tensor's elements to the floats that kernels compute in, and back, where the dtype is
// chosen as the kernel runs. A chip is given only the elements that it Converts.
#pragma once

#include "kernel_operator.h"

#include "convert.h"
#include "element.h"
#include "rounding.h"

namespace tao {
namespace detail {

// A chip without the type cannot even name it.
#if __CCE_AICORE__ == 200
using Bfloat16IfAny = half;
#else
using Bfloat16IfAny = bfloat16_t;
#endif

// Leaves a cast out of the build for a chip that lacks it.
template <bool kExists, typename To, typename From>
__aicore__ inline void CastIf(const AscendC::LocalTensor<To>& result,
                              const AscendC::LocalTensor<From>& values, AscendC::RoundMode mode,
                              int32_t count) {
  if constexpr (kExists) AscendC::Cast(result, values, mode, count);
}

// Cast does not take uint16, so that is shifted into the range of int16. The sum wraps around.
constexpr float kUint16Middle = 32768;

__aicore__ inline void FlipSignBits(const Bytes& elements, int32_t count) {
  AscendC::Adds(As<int16_t>(elements), As<int16_t>(elements), static_cast<int16_t>(-32768), count);
}

}  // namespace detail

// The only way from bytes to anything else.
__aicore__ inline void BytesToHalves(const Bytes& result, const Bytes& elements, Element element,
                                     int32_t count) {
  if (element == Element::kUint8) {
    AscendC::Cast(As<half>(result), elements, AscendC::RoundMode::CAST_NONE, count);
  } else {
    AscendC::Cast(As<half>(result), As<int8_t>(elements), AscendC::RoundMode::CAST_NONE, count);
  }
}

// For elements of 2 bytes, which this may overwrite. `result` must not overlap them.
__aicore__ inline void PairsToFloats(const Floats& result, const Bytes& elements, Element element,
                                     int32_t count) {
  constexpr AscendC::RoundMode kExact = AscendC::RoundMode::CAST_NONE;
  if (element == Element::kHalf) {
    AscendC::Cast(result, As<half>(elements), kExact, count);
  } else if (element == Element::kBfloat16) {
    detail::CastIf<kChip.has_bfloat16>(result, As<detail::Bfloat16IfAny>(elements), kExact, count);
  } else {
    if (element == Element::kUint16) detail::FlipSignBits(elements, count);
    detail::CastIf<kChip.has_every_cast>(result, As<int16_t>(elements), kExact, count);
    if (element == Element::kUint16) AscendC::Adds(result, result, detail::kUint16Middle, count);
  }
}

// The same for any elements. Only bytes need `spare`, with room for as many halves.
__aicore__ inline void ToFloats(const Floats& result, const Bytes& elements, Element element,
                                int32_t count, const Bytes& spare = {}) {
  if (element == Element::kFloat) {
    AscendC::DataCopy(result, As<float>(elements), RoundUp(count, kPerBlock<float>));
  } else if (IsByte(element)) {
    BytesToHalves(spare, elements, element, count);
    PairsToFloats(result, spare, Element::kHalf, count);
  } else {
    PairsToFloats(result, elements, element, count);
  }
}

// Rounds to nearest even, and saturates an integer. Floats are left alone: compute them in
// `result`. Integers use up `floats`, and bytes need `spare` as above.
__aicore__ inline void FromFloats(const Bytes& result, const Floats& floats, Element element,
                                  int32_t count, const Bytes& spare = {}) {
  constexpr AscendC::RoundMode kNearest = AscendC::RoundMode::CAST_RINT;
  // It rounds the same way, and is the 310P's only name for that to half and to bytes.
  constexpr AscendC::RoundMode kPlain = AscendC::RoundMode::CAST_NONE;
  if (element == Element::kFloat) return;
  if (element == Element::kHalf) {
    AscendC::Cast(As<half>(result), floats, kPlain, count);
  } else if (element == Element::kBfloat16) {
    detail::CastIf<kChip.has_bfloat16>(As<detail::Bfloat16IfAny>(result), floats, kNearest, count);
  } else if (element == Element::kInt16) {
    detail::CastIf<kChip.has_every_cast>(As<int16_t>(result), floats, kNearest, count);
  } else {
    Round(floats, floats, count);  // What follows would otherwise round a second time.
    if (element == Element::kUint16) {
      AscendC::Adds(floats, floats, -detail::kUint16Middle, count);
      detail::CastIf<kChip.has_every_cast>(As<int16_t>(result), floats, kNearest, count);
      detail::FlipSignBits(result, count);
    } else if (element == Element::kInt8) {
      AscendC::Cast(As<half>(spare), floats, kPlain, count);
      AscendC::Cast(As<int8_t>(result), As<half>(spare), kPlain, count);
    } else {
      AscendC::Maxs(floats, floats, 0.0f, count);  // The manual calls a negative input abnormal.
      AscendC::Cast(As<half>(spare), floats, kPlain, count);
      AscendC::Cast(result, As<half>(spare), kPlain, count);
    }
  }
}

// Picks elements of 2 or 4 bytes by their byte offsets. Those of 2 go by way of `picked`.
__aicore__ inline void GatherFloats(const Floats& result, const Bytes& picked, const Bytes& table,
                                    Element element, const Ints& offsets, uint32_t base,
                                    int32_t count) {
  if (element == Element::kFloat) {
    AscendC::Gather(result, As<float>(table), As<uint32_t>(offsets), base, count);
  } else {
    AscendC::Gather(As<uint16_t>(picked), As<uint16_t>(table), As<uint32_t>(offsets), base, count);
    PairsToFloats(result, picked, element, count);
  }
}

}  // namespace tao
