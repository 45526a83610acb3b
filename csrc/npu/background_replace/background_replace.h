// How the blend's kernels are told the dtype of a tensor that they get as bytes.
#pragma once

#include <c10/core/ScalarType.h>

#include <limits>

#include "op_kernel/background_replace/background_replace_tiling.h"

namespace torch_ascend_ops::npu {

inline BlendElement element_of(at::ScalarType dtype) {
  return dtype == at::kHalf       ? BlendElement::kHalf
         : dtype == at::kBFloat16 ? BlendElement::kBfloat16
         : dtype == at::kFloat    ? BlendElement::kFloat
                                  : BlendElement::kUint8;
}

// What turns a mask's value into a weight. 255 times a byte's rounds to exactly 1.
inline float mask_scale_of(at::ScalarType dtype) {
  return dtype == at::kByte ? 1.0f / std::numeric_limits<uint8_t>::max() : 1.0f;
}

}  // namespace torch_ascend_ops::npu
