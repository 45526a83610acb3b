#pragma once

#include <c10/core/ScalarType.h>

#include "op_kernel/common/element.h"

namespace torch_ascend_ops::npu {

// How a kernel is told the dtype of a tensor that it gets as bytes.
inline tao::Element element_of(at::ScalarType dtype) {
  using tao::Element;
  switch (dtype) {
    case at::kFloat:
      return Element::kFloat;
    case at::kHalf:
      return Element::kHalf;
    case at::kBFloat16:
      return Element::kBfloat16;
    case at::kShort:
      return Element::kInt16;
    case at::kUInt16:
      return Element::kUint16;
    case at::kChar:
      return Element::kInt8;
    case at::kBool:
    case at::kByte:
      return Element::kUint8;
    default:
      TORCH_INTERNAL_ASSERT(false, "no kernel converts ", dtype);
  }
}

}  // namespace torch_ascend_ops::npu
