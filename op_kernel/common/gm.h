// Places in GM, as the copies of copy.h take them.
#pragma once

#include "kernel_operator.h"

#include "chips.h"

namespace tao {

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> GlobalOf(GM_ADDR address) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T>
__aicore__ inline AscendC::GlobalTensor<uint8_t> AsBytes(const AscendC::GlobalTensor<T>& tensor) {
  return GlobalOf<uint8_t>(reinterpret_cast<GM_ADDR>(tensor.GetPhyAddr(0)));
}

// A place in a tensor that is only read. It knows the tensor's ends, up to which a chip that moves
// whole blocks may read more than it is asked for. On other chips that costs nothing.
template <typename T>
class Input {
 public:
  __aicore__ inline Input() {}
  __aicore__ inline Input(const AscendC::GlobalTensor<T>& tensor, int64_t count)
      : tensor_(tensor), count_(count), readable_(count) {}
  __aicore__ inline Input(GM_ADDR address, int64_t count) : Input(GlobalOf<T>(address), count) {}

  __aicore__ inline Input operator[](int64_t offset) const {
    Input moved(tensor_[offset], count_);
    if constexpr (!kChip.has_padded_copy) moved.readable_ = readable_ - offset;
    return moved;
  }

  __aicore__ inline const AscendC::GlobalTensor<T>& tensor() const { return tensor_; }
  // The tensor's elements before this place, and from it on. Only without DataCopyPad.
  __aicore__ inline int64_t before() const { return count_ - readable_; }
  __aicore__ inline int64_t readable() const { return readable_; }

 private:
  AscendC::GlobalTensor<T> tensor_;
  int64_t count_ = 0;
  int64_t readable_ = 0;
};

// Equally spaced rows, measured in elements. A pitch runs from the start of a row to the start of
// the next, and is no less than the length.
struct Rows {
  int32_t count;  // at most kMaxBursts
  int32_t length;
  int64_t gm_pitch;
  int32_t ub_pitch;  // whole blocks
};

}  // namespace tao
