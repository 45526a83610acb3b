// What CANN's kernel build generates, as far as types go. It comes before the kernel's own text.
#pragma once

#include "kernel_operator.h"

#undef REGISTER_TILING_DEFAULT
#define REGISTER_TILING_DEFAULT(Struct) using DefaultTiling = Struct

// Under a static shape CANN makes the data const.
#undef GET_TILING_DATA
#define GET_TILING_DATA(name, source) \
  const DefaultTiling name = *reinterpret_cast<const DefaultTiling*>(source)
