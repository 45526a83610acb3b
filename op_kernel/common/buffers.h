// Setting UB aside.
#pragma once

#include "kernel_operator.h"

namespace tao {

// A tensor of its own for the rest of the kernel. Unlike a queue's, it comes with no events.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Reserve(AscendC::TPipe& pipe, uint32_t count) {
  AscendC::TBuf<AscendC::TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, count * sizeof(T));
  return buffer.template Get<T>();
}

}  // namespace tao
