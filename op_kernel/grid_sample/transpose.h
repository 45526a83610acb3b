// Transposes a matrix of floats within UB.
#pragma once

#include "kernel_operator.h"

#include "../common/transpose.h"
#include "points.h"

namespace tao::grid_sample {

// `src` has a multiple of kRowLanes rows. The columns and both pitches are whole blocks. It is
// fastest if the pitch of `src` is an odd number of blocks, which spreads its rows over the banks.
__aicore__ inline void TransposeMatrix(const Floats& dst, int32_t dst_pitch, const Floats& src,
                                       int32_t src_pitch, int32_t rows, int32_t columns) {
  constexpr int32_t kBlock = kPerBlock<float>;
  static_assert(kRowLanes == kTransposedBlocks);
  BlockList from;
  BlockList to;
  for (int32_t i = 0; i < kRowLanes; ++i) {
    from[i] = (uint64_t)src[i * src_pitch].GetPhyAddr();
    to[i] = (uint64_t)dst[i / 2 * dst_pitch + i % 2 * kBlock].GetPhyAddr();
  }
  AscendC::PipeBarrier<PIPE_V>();
  for (int32_t row = 0; row < rows; row += kRowLanes) {
    TransposeBlocks<float>(to, from, {columns / kBlock, dst_pitch, 1});
    for (int32_t i = 0; i < kRowLanes; ++i) {
      from[i] += kRowLanes * src_pitch * sizeof(float);
      to[i] += kRowLanes * sizeof(float);
    }
  }
  AscendC::PipeBarrier<PIPE_V>();
}

}  // namespace tao::grid_sample
