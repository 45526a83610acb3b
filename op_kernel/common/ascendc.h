// Ascend C, as every kernel's first include.
#pragma once

#include "kernel_operator.h"

// The device compiler adds barriers and scalar events only where every call has been inlined, and
// the kernels rely on them. CANN 8's headers turn `inline` into an order. Those of 9.1 do not, and
// its manual calls the keyword a hint.
#if defined(__CCE__) && !defined(inline)
#define inline __inline__ __attribute__((always_inline))
#endif

// One of these opens each kernel. All need vector cores alone, and the second lets them wait for
// each other. The 310P's cores are all of one kind.
#if __CCE_AICORE__ == 200
#define TAO_VECTOR_KERNEL()
#define TAO_BARRIER_KERNEL()
#else
#define TAO_VECTOR_KERNEL() KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)
#define TAO_BARRIER_KERNEL() KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0)
#endif
