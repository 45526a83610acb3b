// Copies between GM and UB that touch exactly the bytes asked for in GM, at any address there.
// The UB side starts on a block, and a copy in overwrites the rest of each row's last block.
//
// A chip without DataCopyPad moves only whole blocks, which adds two things (see whole_blocks.h):
//   - A copy in is much faster if it may read on to the end of its last block. An Input knows how
//     far that is; otherwise `readable` says how many elements from `src` on belong to the tensor.
//   - A copy out is of what the vector pipe wrote, and may overwrite each row's last block in UB. A
//     row of less than a block needs its cache line in GM to itself: no other core may write there.
#pragma once

#include "kernel_operator.h"

#include "chips.h"
#include "gm.h"
#include "integers.h"
#include "whole_blocks.h"

namespace tao {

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
    BlockRowStorer<T>({1, static_cast<int32_t>(count), 0, 0}).Issue(dst, src);
  }
}

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst, const Input<T>& src,
                              uint32_t count) {
  CopyIn(dst, src.tensor(), count, src.readable());
}

namespace detail {

// DMA takes the gaps between rows: in bytes in GM, where the field has 32 bits, and blocks in UB.
constexpr int64_t kMaxGmGap = 0xffffffff;

template <typename T>
__aicore__ inline int64_t GmGap(const Rows& rows) {
  return (rows.gm_pitch - rows.length) * static_cast<int64_t>(sizeof(T));
}

template <typename T>
__aicore__ inline uint32_t UbGap(const Rows& rows, int32_t zeros_before = 0) {
  return static_cast<uint32_t>(rows.ub_pitch - rows.length - zeros_before) / kPerBlock<T>;
}

template <typename T>
class PaddedRowLoader {
 public:
  __aicore__ inline PaddedRowLoader() {}
  __aicore__ inline explicit PaddedRowLoader(const Rows& rows, int32_t zeros_before = 0,
                                             bool zeros_follow = false, T zero = {})
      : bursts_(rows.count, rows.length * sizeof(T), rows.count > 1 ? GmGap<T>(rows) : 0,
                UbGap<T>(rows, zeros_before), 0),
        // A row's last block is filled up with zeros only if the row has a pad. Asking for a value
        // costs every copy a write to a register.
        pads_(zeros_before > 0 || zeros_follow, zeros_before,
              zeros_follow && static_cast<uint32_t>(zeros_before + rows.length) % kPerBlock<T> != 0,
              zero) {}

  __aicore__ inline void Issue(const AscendC::LocalTensor<T>& dst, const Input<T>& src) const {
    AscendC::DataCopyPad(dst, src.tensor(), bursts_, pads_);
  }
  __aicore__ inline bool IsPlainWithin(const Input<T>&, int64_t) const { return true; }
  __aicore__ inline void IssuePlain(const AscendC::LocalTensor<T>& dst, const Input<T>& src) const {
    Issue(dst, src);
  }

 private:
  AscendC::DataCopyExtParams bursts_;
  AscendC::DataCopyPadExtParams<T> pads_;
};

template <typename T>
class PaddedRowStorer {
 public:
  __aicore__ inline explicit PaddedRowStorer(const Rows& rows)
      : bursts_(rows.count, rows.length * sizeof(T), UbGap<T>(rows),
                rows.count > 1 ? GmGap<T>(rows) : 0, 0) {}

  __aicore__ inline void Issue(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src) const {
    AscendC::DataCopyPad(dst, src, bursts_);
  }

 private:
  AscendC::DataCopyExtParams bursts_;
};

}  // namespace detail

// Whether a RowLoader or a RowStorer can step from one of these rows to the next.
template <typename T>
__aicore__ inline bool CanStep(const Rows& rows) {
  return !kChip.has_padded_copy || detail::GmGap<T>(rows) <= detail::kMaxGmGap;
}

// These work out the copies of some rows once, and Issue(dst, src) them between any two places.
//
// RowLoader(rows, zeros_before, zeros_follow) starts each row that many elements into its first
// block, fewer than the block holds. Those become 0, and if `zeros_follow` so does the rest of its
// last block. The 310P's vector pipe writes these zeros, so it waits for the copy.
//
// That chip also checks each copy. A loop over many can ask once whether the loader
// IsPlainWithin(first, count), for all rows among those elements, and then IssuePlain them.
template <typename T>
using RowLoader = Either<kChip.has_padded_copy, detail::PaddedRowLoader<T>, BlockRowLoader<T>>;
template <typename T>
using RowStorer = Either<kChip.has_padded_copy, detail::PaddedRowStorer<T>, BlockRowStorer<T>>;

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst, const Input<T>& src,
                              const Rows& rows) {
  if (CanStep<T>(rows)) return RowLoader<T>(rows).Issue(dst, src);
  for (int32_t row = 0; row < rows.count; ++row) {
    CopyIn(dst[row * rows.ub_pitch], src[row * rows.gm_pitch], rows.length);
  }
}

template <typename T>
__aicore__ inline void CopyIn(const AscendC::LocalTensor<T>& dst,
                              const AscendC::GlobalTensor<T>& src, const Rows& rows,
                              int64_t readable = 0) {
  const int64_t asked_for = (rows.count - 1) * rows.gm_pitch + rows.length;
  CopyIn(dst, Input<T>(src, Larger(readable, asked_for)), rows);
}

// Fills up each row's last block with `value`. This needs kPaddedCopy, and rows that it CanStep.
template <typename T>
__aicore__ inline void CopyInAndPad(const AscendC::LocalTensor<T>& dst,
                                    const AscendC::GlobalTensor<T>& src, const Rows& rows,
                                    T value) {
  detail::PaddedRowLoader<T>(rows, 0, true, value).Issue(dst, {src, 0});
}

template <typename T>
__aicore__ inline void CopyOut(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src, const Rows& rows) {
  if (CanStep<T>(rows)) return RowStorer<T>(rows).Issue(dst, src);
  for (int32_t row = 0; row < rows.count; ++row) {
    CopyOut(dst[row * rows.gm_pitch], src[row * rows.ub_pitch], rows.length);
  }
}

// CopyOut for rows that may be short beside another core's. This core must have stored, or be free
// to rewrite, the block's worth of elements before each.
template <typename T>
__aicore__ inline void CopyOutEnds(const AscendC::GlobalTensor<T>& dst,
                                   const AscendC::LocalTensor<T>& src, const Rows& rows) {
  if constexpr (!kChip.has_padded_copy) {
    if (rows.length < kPerBlock<T>) return StoreBehindOwnElements(dst, src, rows);
  }
  CopyOut(dst, src, rows);
}

}  // namespace tao
