// Ascend C, as every kernel's first include.
#pragma once

#include "kernel_operator.h"

// The device compiler adds barriers and scalar events only where every call has been inlined, and
// the kernels rely on them. CANN 8's headers turn `inline` into an order. Those of 9.1 do not, and
// its manual calls the keyword a hint.
#if defined(__CCE__) && !defined(inline)
#define inline __inline__ __attribute__((always_inline))
#endif
