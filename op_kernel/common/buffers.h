// Setting UB aside.
#pragma once

#include "kernel_operator.h"

#include "ub_budget.h"

namespace tao {

// A tensor of its own for the rest of the kernel. Unlike a queue's, it comes with no events.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Reserve(AscendC::TPipe& pipe, uint32_t count) {
  AscendC::TBuf<AscendC::TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, count * sizeof(T));
  return buffer.template Get<T>();
}

// The same for a buffer of the kernel's UbBudget. An empty one takes no UB, and cannot be used.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Reserve(AscendC::TPipe& pipe, const UbBuffer& buffer) {
  if (buffer.bytes == 0) return {};
  return Reserve<T>(pipe, static_cast<uint32_t>(buffer.bytes / sizeof(T)));
}

template <typename Queue>
__aicore__ inline void Reserve(AscendC::TPipe& pipe, Queue& queue, const UbBuffer& buffers) {
  if (buffers.bytes > 0) pipe.InitBuffer(queue, buffers.count, buffers.bytes);
}

}  // namespace tao
