// Arrays in UB that follow each other, so that one instruction can serve several.
#pragma once

#include "kernel_operator.h"

#include "convert.h"

namespace tao {

// Each has 4 bytes for each lane of a tile.
struct Arrays {
  Floats first;
  int32_t pitch;

  __aicore__ inline Floats operator[](int32_t index) const { return first[index * pitch]; }
  __aicore__ inline Ints AsInts(int32_t index) const { return As<int32_t>(first[index * pitch]); }
  __aicore__ inline Arrays From(int32_t index) const { return {first[index * pitch], pitch}; }
};

}  // namespace tao
