// half and bfloat16 features to and from float32, where the dtype is known only at run time.
#pragma once

#include "kernel_operator.h"

#include "../../common/convert.h"
#include "../roiaware_pool3d_tiling.h"

namespace tao {
namespace roiaware {

// These three are common/convert.h's.
__aicore__ inline AscendC::LocalTensor<float> WidenFeatures(
    int32_t type, const AscendC::LocalTensor<float>& scratch,
    const AscendC::LocalTensor<uint8_t>& features, int32_t count) {
  if (type == kHalf) return Widen(scratch, As<half>(features), count);
  if (type == kBfloat16) return Widen(scratch, As<bfloat16_t>(features), count);
  return As<float>(features);
}

__aicore__ inline AscendC::LocalTensor<float> FloatsForFeatures(
    int32_t type, const AscendC::LocalTensor<uint8_t>& features,
    const AscendC::LocalTensor<float>& scratch) {
  return type == kFloat32 ? As<float>(features) : scratch;
}

__aicore__ inline void NarrowFeatures(int32_t type, const AscendC::LocalTensor<uint8_t>& features,
                                      const AscendC::LocalTensor<float>& floats, int32_t count) {
  if (type == kHalf) Narrow(As<half>(features), floats, count);
  if (type == kBfloat16) Narrow(As<bfloat16_t>(features), floats, count);
}

}  // namespace roiaware
}  // namespace tao
