// Ascend C, as every kernel's first include.
#pragma once

#include "kernel_operator.h"

// The device compiler adds barriers and scalar events only where every call has been inlined, and
// the kernels rely on them. CANN 8's headers turn `inline` into an order. Those of 9.1 do not, and
// its manual calls the keyword a hint.
#if defined(__CCE__) && !defined(inline)
#define inline __inline__ __attribute__((always_inline))
#endif

// Opens a kernel that needs vector cores alone. The 310P's cores are all of one kind.
#if __CCE_AICORE__ == 200
#define TAO_VECTOR_KERNEL()
#else
#define TAO_VECTOR_KERNEL() KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)
#endif
