// Copies between GM and UB that touch exactly the bytes asked for in GM, at any address there.
// The UB side starts on a block, and a copy in overwrites the rest of each row's last block.
//
// A chip without DataCopyPad moves only whole blocks, which adds two things (see whole_blocks.h):
//   - A copy in is much faster if it may read on to the end of its last block. `readable` says how
//     many elements from `src` on belong to the tensor.
//   - A copy out is of what the vector pipe wrote, and may overwrite each row's last block in UB. A
//     row of less than a block needs its cache line in GM to itself: no other core may write there.
#pragma once

#include "kernel_operator.h"

#include "chips.h"
#include "integers.h"
#include "whole_blocks.h"

namespace tao {

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> GlobalOf(GM_ADDR address) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst,
                              const AscendC::GlobalTensor<T>& src, uint32_t count,
                              int64_t readable = 0) {
  if constexpr (kChip.has_padded_copy) {
    const AscendC::DataCopyExtParams burst(1, count * sizeof(T), 0, 0, 0);
    AscendC::DataCopyPad(dst, src, burst, AscendC::DataCopyPadExtParams<T>());
  } else {
    CopyInByBlocks(dst, src, count, readable);
  }
}

template <typename T>
__aicore__ inline void CopyOut(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src, uint32_t count) {
  if constexpr (kChip.has_padded_copy) {
    AscendC::DataCopyPad(dst, src, AscendC::DataCopyExtParams(1, count * sizeof(T), 0, 0, 0));
  } else {
    CopyOutByBlocks(dst, src, count);
  }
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

// Whether plain DataCopy, which counts bursts and gaps in blocks, can step from row to row.
template <typename T>
__aicore__ inline bool StepsByBlocks(const Rows& rows) {
  constexpr int64_t kMaxGapBlocks = 0xffff;
  return rows.gm_pitch % kPerBlock<T> == 0 && rows.gm_pitch / kPerBlock<T> <= kMaxGapBlocks;
}

}  // namespace detail

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst,
                              const AscendC::GlobalTensor<T>& src, const Rows& rows,
                              int64_t readable = 0) {
  if constexpr (kChip.has_padded_copy) {
    const int64_t gap = detail::GmGap<T>(rows);
    if (gap <= detail::kMaxGmGap) {
      const AscendC::DataCopyExtParams bursts(rows.count, rows.length * sizeof(T), gap,
                                              detail::UbGap<T>(rows), 0);
      AscendC::DataCopyPad(dst, src, bursts, AscendC::DataCopyPadExtParams<T>());
      return;
    }
  } else {
    const int32_t blocks = CeilDiv(rows.length, kPerBlock<T>);
    if ((rows.count - 1) * rows.gm_pitch + blocks * kPerBlock<T> <= readable) {
      if (detail::StepsByBlocks<T>(rows)) {
        AscendC::DataCopy(
            dst, src,
            AscendC::DataCopyParams(rows.count, blocks, rows.gm_pitch / kPerBlock<T> - blocks,
                                    detail::UbGap<T>(rows)));
        return;
      }
      const AscendC::DataCopyParams burst(1, blocks, 0, 0);
      for (int32_t row = 0; row < rows.count; ++row) {
        AscendC::DataCopy(dst[row * rows.ub_pitch], src[row * rows.gm_pitch], burst);
      }
      return;
    }
  }
  for (int32_t row = 0; row < rows.count; ++row) {
    const int64_t offset = row * rows.gm_pitch;
    CopyIn(dst[row * rows.ub_pitch], src[offset], rows.length, readable - offset);
  }
}

template <typename T>
__aicore__ inline void CopyOut(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src, const Rows& rows) {
  if constexpr (kChip.has_padded_copy) {
    const int64_t gap = detail::GmGap<T>(rows);
    if (gap <= detail::kMaxGmGap) {
      const AscendC::DataCopyExtParams bursts(rows.count, rows.length * sizeof(T),
                                              detail::UbGap<T>(rows), gap, 0);
      AscendC::DataCopyPad(dst, src, bursts);
      return;
    }
  } else if (rows.length % kPerBlock<T> == 0) {
    const int32_t blocks = rows.length / kPerBlock<T>;
    if (detail::StepsByBlocks<T>(rows)) {
      AscendC::DataCopy(dst, src,
                        AscendC::DataCopyParams(rows.count, blocks, detail::UbGap<T>(rows),
                                                rows.gm_pitch / kPerBlock<T> - blocks));
      return;
    }
    const AscendC::DataCopyParams burst(1, blocks, 0, 0);
    for (int32_t row = 0; row < rows.count; ++row) {
      AscendC::DataCopy(dst[row * rows.gm_pitch], src[row * rows.ub_pitch], burst);
    }
    return;
  }
  for (int32_t row = 0; row < rows.count; ++row) {
    CopyOut(dst[row * rows.gm_pitch], src[row * rows.ub_pitch], rows.length);
  }
}

}  // namespace tao
