// Copies of any length on a chip whose DMA moves only whole blocks, as the 310P's does. Its address
// in GM may be any element's. The scalar unit sees to the tail, at a cost of some hundred cycles.
#pragma once

#include "kernel_operator.h"

#include "convert.h"
#include "cores.h"
#include "gm.h"
#include "integers.h"

namespace tao {

// The scalar unit's cache knows nothing of DMA. This waits for all copies, and empties the cache.
template <typename T>
__aicore__ inline void SyncScalarCache(AscendC::GlobalTensor<T> tensor) {
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::DataCacheCleanAndInvalid<T, AscendC::CacheLine::ENTIRE_DATA_CACHE>(tensor);
}

template <typename T>
__aicore__ inline void CopyInByScalar(const AscendC::LocalTensor<T>& dst, uint32_t at,
                                      const AscendC::GlobalTensor<T>& src, uint32_t count) {
  SyncScalarCache(src);
  for (uint32_t i = 0; i < count; ++i) dst.SetValue(at + i, src.GetValue(i));
  Await<AscendC::HardEvent::S_V>();
  Await<AscendC::HardEvent::S_MTE2>();
  Await<AscendC::HardEvent::S_MTE3>();
}

// Reads on to the end of the last block, if `readable` elements reach that far.
template <typename T>
__aicore__ inline void CopyInByBlocks(const AscendC::LocalTensor<T>& dst,
                                      const AscendC::GlobalTensor<T>& src, uint32_t count,
                                      int64_t readable) {
  const uint32_t padded = RoundUp(count, kPerBlock<T>);
  const uint32_t moved = padded <= readable ? padded : RoundDown(count, kPerBlock<T>);
  if (moved > 0) AscendC::DataCopy(dst, src, moved);
  if (moved >= count) return;
  CopyInByScalar(dst, moved, src[moved], count - moved);
}

// Rows of whole blocks. DMA counts its gaps in blocks too, so where the pitch in GM is no multiple
// of one, each instruction takes every second, fourth... row.
template <typename T>
class BlockRows {
 public:
  __aicore__ inline BlockRows() {}
  __aicore__ inline BlockRows(const Rows& rows, int32_t blocks)
      : gm_pitch_(rows.gm_pitch), ub_pitch_(rows.ub_pitch), blocks_(blocks) {
    constexpr uint64_t kMaxGapBlocks = 0xffff;
    const int64_t bits = rows.gm_pitch | kPerBlock<T>;
    const int32_t step = kPerBlock<T> / (bits & -bits);
    const int64_t gm_gap = step * rows.gm_pitch / kPerBlock<T> - blocks;
    instructions_ = rows.count;
    if (step >= rows.count || static_cast<uint64_t>(gm_gap) > kMaxGapBlocks) return;
    instructions_ = step;
    bursts_ = rows.count / step;
    longer_ = rows.count % step;
    gm_gap_ = gm_gap;
    ub_gap_ = step * rows.ub_pitch / kPerBlock<T> - blocks;
  }

  __aicore__ inline bool is_one_instruction() const { return instructions_ == 1; }

  __aicore__ inline void LoadAtOnce(const AscendC::LocalTensor<T>& dst,
                                    const AscendC::GlobalTensor<T>& src) const {
    AscendC::DataCopy(dst, src, AscendC::DataCopyParams(bursts_, blocks_, gm_gap_, ub_gap_));
  }

  __aicore__ inline void Load(AscendC::LocalTensor<T> dst, AscendC::GlobalTensor<T> src) const {
    for (int32_t i = 0;; dst = dst[ub_pitch_], src = src[gm_pitch_]) {
      AscendC::DataCopy(dst, src, AscendC::DataCopyParams(Bursts(i), blocks_, gm_gap_, ub_gap_));
      if (++i >= instructions_) return;
    }
  }

  __aicore__ inline void Store(AscendC::GlobalTensor<T> dst, AscendC::LocalTensor<T> src) const {
    for (int32_t i = 0;; dst = dst[gm_pitch_], src = src[ub_pitch_]) {
      AscendC::DataCopy(dst, src, AscendC::DataCopyParams(Bursts(i), blocks_, ub_gap_, gm_gap_));
      if (++i >= instructions_) return;
    }
  }

 private:
  __aicore__ inline int32_t Bursts(int32_t instruction) const {
    return bursts_ + (instruction < longer_ ? 1 : 0);
  }

  int64_t gm_pitch_ = 0;
  int32_t ub_pitch_ = 0;
  int32_t blocks_ = 0;
  int32_t instructions_ = 0;
  int32_t bursts_ = 1;  // Of each instruction; the first `longer_` have one more.
  int32_t longer_ = 0;
  int32_t gm_gap_ = 0;
  int32_t ub_gap_ = 0;
};

// Clears the bytes from `begin` up to `end` in one block of each row.
__aicore__ inline void ClearInBlocks(const Bytes& first, int32_t rows, int32_t pitch, int32_t begin,
                                     int32_t end) {
  // The vector pipe's smallest lane has two bytes.
  if (begin % 2 != 0 || end % 2 != 0) {
    Await<AscendC::HardEvent::MTE2_S>();
    Await<AscendC::HardEvent::V_S>();
    for (int32_t row = 0; row < rows; ++row) {
      if (begin % 2 != 0) first.SetValue(row * pitch + begin, uint8_t{0});
      if (end % 2 != 0) first.SetValue(row * pitch + end - 1, uint8_t{0});
    }
    Await<AscendC::HardEvent::S_V>();
  }
  const int32_t first_lane = (begin + 1) / 2;
  if (first_lane >= end / 2) return;
  uint64_t lanes[2] = {(uint64_t{1} << end / 2) - (uint64_t{1} << first_lane), 0};
  const int32_t stride = pitch / kBlockBytes;
  const int32_t most = stride <= UINT8_MAX ? kMaxRepeats : 1;
  for (int32_t row = 0; row < rows; row += most) {
    AscendC::Duplicate(As<uint16_t>(first[row * pitch]), uint16_t{0}, lanes,
                       Smaller(rows - row, most), 1, most == 1 ? 0 : stride);
  }
}

// copy.h's RowLoader. It reads what lies around a row too, and then clears that.
template <typename T>
class BlockRowLoader {
 public:
  __aicore__ inline BlockRowLoader() {}
  __aicore__ inline explicit BlockRowLoader(const Rows& rows, int32_t zeros_before = 0,
                                            bool zeros_follow = false)
      : rows_(rows),
        lead_(zeros_before),
        span_(RoundUp(zeros_before + rows.length, kPerBlock<T>)),
        trail_(zeros_follow ? span_ - zeros_before - rows.length : 0),
        reach_((rows.count - 1) * rows.gm_pitch + span_ - zeros_before),
        blocks_(rows, span_ / kPerBlock<T>),
        plain_reach_((lead_ | trail_) == 0 && blocks_.is_one_instruction() ? reach_ : INT64_MAX) {}

  __aicore__ inline void Issue(const AscendC::LocalTensor<T>& dst, const Input<T>& src) const {
    if (plain_reach_ <= src.readable()) return IssuePlain(dst, src);
    if (lead_ <= src.before() && reach_ <= src.readable()) {
      blocks_.Load(dst, src.tensor()[-lead_]);
    } else {
      for (int32_t row = 0; row < rows_.count; ++row) {
        LoadNearAnEnd(dst[row * rows_.ub_pitch], src[row * rows_.gm_pitch]);
      }
    }
    if ((lead_ | trail_) != 0) Clear(dst);
  }

  __aicore__ inline bool IsPlainWithin(const Input<T>& first, int64_t count) const {
    return plain_reach_ == reach_ && count + span_ - rows_.length <= first.readable();
  }

  __aicore__ inline void IssuePlain(const AscendC::LocalTensor<T>& dst, const Input<T>& src) const {
    blocks_.LoadAtOnce(dst, src.tensor());
  }

 private:
  __aicore__ inline void LoadNearAnEnd(const AscendC::LocalTensor<T>& dst,
                                       const Input<T>& src) const {
    int32_t done = 0;  // Of the row with its lead.
    if (lead_ > src.before()) {
      done = Smaller(lead_ + rows_.length, kPerBlock<T>);
      CopyInByScalar(dst, lead_, src.tensor(), done - lead_);
      if (done == lead_ + rows_.length) return;
    }
    const Input<T> rest = src[done - lead_];
    CopyInByBlocks(dst[done], rest.tensor(), lead_ + rows_.length - done, rest.readable());
  }

  __aicore__ inline void Clear(const AscendC::LocalTensor<T>& dst) const {
    constexpr int32_t kBytes = sizeof(T);
    const int32_t pitch = rows_.ub_pitch * kBytes;
    Await<AscendC::HardEvent::MTE2_V>();
    if (lead_ > 0) ClearInBlocks(As<uint8_t>(dst), rows_.count, pitch, 0, lead_ * kBytes);
    if (trail_ == 0) return;
    ClearInBlocks(As<uint8_t>(dst[span_ - kPerBlock<T>]), rows_.count, pitch,
                  kBlockBytes - trail_ * kBytes, kBlockBytes);
  }

  Rows rows_ = {};
  int32_t lead_ = 0;
  int32_t span_ = 0;   // A row in UB, from its lead to the end of its last block.
  int32_t trail_ = 0;  // Zeros after a row.
  int64_t reach_ = 0;  // From the first row's start to the end of the last one's last block.
  BlockRows<T> blocks_;
  int64_t plain_reach_ = 0;  // The same if one instruction does it all, and else out of reach.
};

// Of two blocks, fills the second with the bytes that begin `shift` bytes into the first.
__aicore__ inline void ShiftIntoSecondBlock(const AscendC::LocalTensor<uint64_t>& blocks,
                                            uint32_t shift) {
  constexpr int32_t kWords = kPerBlock<uint64_t>;
  constexpr uint32_t kWordBytes = sizeof(uint64_t);
  const uint32_t first = shift / kWordBytes;
  const uint32_t bits = shift % kWordBytes * kByteBits;
  uint64_t high = blocks.GetValue(first + kWords);
  // Backwards, so that each word is read before it is overwritten.
  for (int32_t word = kWords - 1; word >= 0; --word) {
    const uint64_t low = blocks.GetValue(first + word);
    blocks.SetValue(kWords + word, low >> bits | high << 1 << (kWordBytes * kByteBits - 1 - bits));
    high = low;
  }
}

// copy.h's RowStorer. A tail leaves as the last 32 bytes of its row, which overlap the block
// before. Of a row of less than a block the scalar unit stores each element, and so writes its
// whole cache line back.
template <typename T>
class BlockRowStorer {
 public:
  __aicore__ inline explicit BlockRowStorer(const Rows& rows)
      : rows_(rows),
        whole_(RoundDown(rows.length, kPerBlock<T>)),
        blocks_(rows, whole_ / kPerBlock<T>) {}

  __aicore__ inline void Issue(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src) const {
    if (whole_ == 0) return StoreByScalar(dst, src);
    blocks_.Store(dst, src);
    if (whole_ == rows_.length) return;
    Await<AscendC::HardEvent::V_S>();
    const AscendC::LocalTensor<T> last_whole = src[whole_ - kPerBlock<T>];
    for (int32_t row = 0; row < rows_.count; ++row) {
      ShiftIntoSecondBlock(As<uint64_t>(last_whole[row * rows_.ub_pitch]),
                           (rows_.length - whole_) * sizeof(T));
    }
    Await<AscendC::HardEvent::S_MTE3>();
    AscendC::PipeBarrier<PIPE_MTE3>();
    BlockRows<T>(rows_, 1).Store(dst[rows_.length - kPerBlock<T>], src[whole_]);
  }

 private:
  __aicore__ inline void StoreByScalar(AscendC::GlobalTensor<T> dst,
                                       const AscendC::LocalTensor<T>& src) const {
    SyncScalarCache(dst);
    for (int32_t row = 0; row < rows_.count; ++row) {
      for (int32_t i = 0; i < rows_.length; ++i) {
        dst.SetValue(row * rows_.gm_pitch + i, src.GetValue(row * rows_.ub_pitch + i));
      }
    }
    SyncScalarCache(dst);
  }

  const Rows rows_;
  const int32_t whole_;  // The elements of a row that fill whole blocks.
  const BlockRows<T> blocks_;
};

// Stores each row of less than a block at the end of one, whose start is read back from GM.
template <typename T>
__aicore__ inline void StoreBehindOwnElements(const AscendC::GlobalTensor<T>& dst,
                                              const AscendC::LocalTensor<T>& src,
                                              const Rows& rows) {
  const int32_t before = kPerBlock<T> - rows.length;
  SyncScalarCache(dst);
  for (int32_t row = 0; row < rows.count; ++row) {
    const AscendC::LocalTensor<T> block = src[row * rows.ub_pitch];
    const AscendC::GlobalTensor<T> stored = dst[row * rows.gm_pitch - before];
    for (int32_t i = rows.length - 1; i >= 0; --i) block.SetValue(before + i, block.GetValue(i));
    for (int32_t i = 0; i < before; ++i) block.SetValue(i, stored.GetValue(i));
  }
  Await<AscendC::HardEvent::S_MTE3>();
  BlockRows<T>(rows, 1).Store(dst[-before], src);
}

}  // namespace tao
