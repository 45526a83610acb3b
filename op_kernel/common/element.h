// The dtype of a tensor that a kernel gets as bytes, so that one build serves them all.
#pragma once

#include <cstdint>

#include "chips.h"
#include "integers.h"

namespace tao {

// Each converts to float32 and back without loss, and kFloat is not converted at all.
enum class Element : int32_t { kFloat, kHalf, kBfloat16, kInt16, kUint16, kInt8, kUint8 };

TAO_HOST_DEVICE constexpr bool IsByte(Element element) {
  return element == Element::kInt8 || element == Element::kUint8;
}

TAO_HOST_DEVICE constexpr int32_t BytesOf(Element element) {
  return element == Element::kFloat ? 4 : IsByte(element) ? 1 : 2;
}

#ifndef __CCE_AICORE__
// Whether element_casts.h can convert it on this chip.
constexpr bool Converts(const Chip& chip, Element element) {
  if (element == Element::kBfloat16) return chip.has_bfloat16;
  return chip.has_every_cast || (element != Element::kInt16 && element != Element::kUint16);
}
#endif

}  // namespace tao
