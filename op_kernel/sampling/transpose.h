// Transposes a matrix of floats within UB.
#pragma once

#include "kernel_operator.h"

#include "../common/transpose.h"
#include "tile.h"

namespace tao::sampling {

// Rows, columns and pitches are multiples of 8, and either the rows or the columns of 16. It is
// fastest if the pitch of `src` is an odd number of blocks, which spreads its rows over the banks.
__aicore__ inline void TransposeMatrix(const Floats& dst, int32_t dst_pitch, const Floats& src,
                                       int32_t src_pitch, int32_t rows, int32_t columns) {
  constexpr int32_t kBlock = kPerBlock<float>;
  // A repeat turns two squares of 8x8: one above the other, or else half the columns apart.
  const bool stacked = rows % kTransposedBlocks == 0;
  const int32_t span = stacked ? columns : columns / 2;
  const int32_t second_src = stacked ? kBlock * src_pitch : span;
  const int32_t second_dst = stacked ? kBlock : span * dst_pitch;
  const int32_t rows_per_call = stacked ? kTransposedBlocks : kBlock;
  BlockList from;
  BlockList to;
  for (int32_t i = 0; i < kBlock; ++i) {
    from[i] = (uint64_t)src[i * src_pitch].GetPhyAddr();
    from[i + kBlock] = from[i] + second_src * sizeof(float);
    to[2 * i] = (uint64_t)dst[i * dst_pitch].GetPhyAddr();
    to[2 * i + 1] = to[2 * i] + second_dst * sizeof(float);
  }
  AscendC::PipeBarrier<PIPE_V>();
  for (int32_t row = 0; row < rows; row += rows_per_call) {
    TransposeBlocks<float>(to, from, {span / kBlock, dst_pitch, 1});
    for (int32_t i = 0; i < kTransposedBlocks; ++i) {
      from[i] += rows_per_call * src_pitch * sizeof(float);
      to[i] += rows_per_call * sizeof(float);
    }
  }
  AscendC::PipeBarrier<PIPE_V>();
}

}  // namespace tao::sampling
