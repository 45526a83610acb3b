// Many small kernels in one file. Each CASE is a branch whose tiling key is its line, which
// conftest.py finds by name.
#pragma once

#include "kernel_operator.h"

#define CASE(name) if (TILING_KEY_IS(__LINE__))

using namespace AscendC;

template <typename T>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T>
__aicore__ inline LocalTensor<T> Reserve(TPipe& pipe, uint32_t count) {
  TBuf<> buffer;
  pipe.InitBuffer(buffer, count * sizeof(T));
  return buffer.Get<T>();
}

template <typename T, typename U>
__aicore__ inline LocalTensor<T> As(const LocalTensor<U>& tensor) {
  return tensor.template ReinterpretCast<T>();
}

template <HardEvent event>
__aicore__ inline void Order() {
  SetFlag<event>(EVENT_ID0);
  WaitFlag<event>(EVENT_ID0);
}
