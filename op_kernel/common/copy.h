// Copies between GM and UB that touch exactly the bytes asked for in GM, at any address there.
// The UB side starts on a block, and a copy in overwrites the rest of each row's last block.
#pragma once

#include "kernel_operator.h"

#include "integers.h"

namespace tao {

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> GlobalOf(GM_ADDR address) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst,
                              const AscendC::GlobalTensor<T>& src, uint32_t count) {
  const AscendC::DataCopyExtParams burst(1, count * sizeof(T), 0, 0, 0);
  AscendC::DataCopyPad(dst, src, burst, AscendC::DataCopyPadExtParams<T>());
}

template <typename T>
__aicore__ inline void CopyOut(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src, uint32_t count) {
  AscendC::DataCopyPad(dst, src, AscendC::DataCopyExtParams(1, count * sizeof(T), 0, 0, 0));
}

// Equally spaced rows, measured in elements. A pitch runs from the start of a row to the start of
// the next, and is no less than the length.
struct Rows {
  int32_t count;  // at most kMaxBursts
  int32_t length;
  int64_t gm_pitch;
  int32_t ub_pitch;  // whole blocks
};

namespace detail {

// DMA takes the gaps between rows: in bytes in GM, where the field has 32 bits, and blocks in UB.
constexpr int64_t kMaxGmGap = 0xffffffff;

template <typename T>
__aicore__ inline int64_t GmGap(const Rows& rows) {
  return (rows.gm_pitch - rows.length) * static_cast<int64_t>(sizeof(T));
}

template <typename T>
__aicore__ inline uint32_t UbGap(const Rows& rows) {
  return static_cast<uint32_t>(rows.ub_pitch - rows.length) / kPerBlock<T>;
}

}  // namespace detail

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst,
                              const AscendC::GlobalTensor<T>& src, const Rows& rows) {
  const int64_t gap = detail::GmGap<T>(rows);
  if (gap <= detail::kMaxGmGap) {
    const AscendC::DataCopyExtParams bursts(rows.count, rows.length * sizeof(T), gap,
                                            detail::UbGap<T>(rows), 0);
    AscendC::DataCopyPad(dst, src, bursts, AscendC::DataCopyPadExtParams<T>());
    return;
  }
  for (int32_t row = 0; row < rows.count; ++row) {
    CopyIn(dst[row * rows.ub_pitch], src[row * rows.gm_pitch], rows.length);
  }
}

template <typename T>
__aicore__ inline void CopyOut(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src, const Rows& rows) {
  const int64_t gap = detail::GmGap<T>(rows);
  if (gap <= detail::kMaxGmGap) {
    const AscendC::DataCopyExtParams bursts(rows.count, rows.length * sizeof(T),
                                            detail::UbGap<T>(rows), gap, 0);
    AscendC::DataCopyPad(dst, src, bursts);
    return;
  }
  for (int32_t row = 0; row < rows.count; ++row) {
    CopyOut(dst[row * rows.gm_pitch], src[row * rows.ub_pitch], rows.length);
  }
}

}  // namespace tao
