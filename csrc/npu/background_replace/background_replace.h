// How the blend's kernels are told the range of a mask.
#pragma once

#include <c10/core/ScalarType.h>

#include <limits>

#include "csrc/npu/core/element.h"
#include "op_kernel/background_replace/background_replace_tiling.h"

namespace torch_ascend_ops::npu {

// What turns a mask's value into a weight. 255 times a byte's rounds to exactly 1.
inline float mask_scale_of(at::ScalarType dtype) {
  return dtype == at::kByte ? 1.0f / std::numeric_limits<uint8_t>::max() : 1.0f;
}

}  // namespace torch_ascend_ops::npu
