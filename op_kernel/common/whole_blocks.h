// Copies of any length on a chip whose DMA moves only whole blocks, as the 310P's does. Its address
// in GM may be any element's. The scalar unit sees to the tail, at a cost of some hundred cycles.
#pragma once

#include "kernel_operator.h"

#include "convert.h"
#include "cores.h"
#include "integers.h"

namespace tao {

// The scalar unit's cache knows nothing of DMA. This waits for all copies, and empties the cache.
template <typename T>
__aicore__ inline void SyncScalarCache(AscendC::GlobalTensor<T> tensor) {
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::DataCacheCleanAndInvalid<T, AscendC::CacheLine::ENTIRE_DATA_CACHE>(tensor);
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
  SyncScalarCache(src);
  for (uint32_t i = moved; i < count; ++i) dst.SetValue(i, src.GetValue(i));
  Await<AscendC::HardEvent::S_V>();
}

// Of two blocks, fills the second with the bytes that begin `shift` bytes into the first.
__aicore__ inline void ShiftIntoSecondBlock(const AscendC::LocalTensor<uint32_t>& blocks,
                                            uint32_t shift) {
  constexpr int32_t kWords = kPerBlock<uint32_t>;
  constexpr uint32_t kWordBytes = sizeof(uint32_t);
  const uint32_t first = shift / kWordBytes;
  const uint32_t bits = shift % kWordBytes * kByteBits;
  uint64_t pair = blocks.GetValue(first + kWords);
  // Backwards, so that each word is read before it is overwritten.
  for (int32_t word = kWords - 1; word >= 0; --word) {
    pair = pair << (kWordBytes * kByteBits) | blocks.GetValue(first + word);
    blocks.SetValue(kWords + word, static_cast<uint32_t>(pair >> bits));
  }
}

// A tail leaves as the last 32 bytes of the run, which overlap the block before. In a run of less
// than a block the scalar unit stores each element, and so writes its whole cache line back.
template <typename T>
__aicore__ inline void CopyOutByBlocks(AscendC::GlobalTensor<T> dst,
                                       const AscendC::LocalTensor<T>& src, uint32_t count) {
  const uint32_t moved = RoundDown(count, kPerBlock<T>);
  if (moved == 0) {
    SyncScalarCache(dst);
    for (uint32_t i = 0; i < count; ++i) dst.SetValue(i, src.GetValue(i));
    SyncScalarCache(dst);
    return;
  }
  AscendC::DataCopy(dst, src, moved);
  if (moved == count) return;
  Await<AscendC::HardEvent::V_S>();
  ShiftIntoSecondBlock(As<uint32_t>(src[moved - kPerBlock<T>]), (count - moved) * sizeof(T));
  Await<AscendC::HardEvent::S_MTE3>();
  AscendC::PipeBarrier<PIPE_MTE3>();
  AscendC::DataCopy(dst[count - kPerBlock<T>], src[moved], kPerBlock<T>);
}

}  // namespace tao
