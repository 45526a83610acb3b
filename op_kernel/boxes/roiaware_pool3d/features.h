// Features as floats, without a copy where they already are.
#pragma once

#include "kernel_operator.h"

#include "../../common/element_casts.h"
#include "../roiaware_pool3d_tiling.h"

namespace tao {
namespace roiaware {

// Where to compute the floats that FromFloats will put in `features`.
__aicore__ inline Floats FloatsForFeatures(Element type, const Bytes& features,
                                           const Floats& scratch) {
  return type == Element::kFloat ? As<float>(features) : scratch;
}

__aicore__ inline Floats WidenFeatures(Element type, const Floats& scratch, const Bytes& features,
                                       int32_t count) {
  if (type != Element::kFloat) PairsToFloats(scratch, features, type, count);
  return FloatsForFeatures(type, features, scratch);
}

}  // namespace roiaware
}  // namespace tao
