// Fills a block with each of some values, so that an instruction can read them with a stride of 0.
#pragma once

#include "kernel_operator.h"

#include "convert.h"
#include "integers.h"
#include "transpose.h"

namespace tao {

// The count is a multiple of 16, and at most 8 * kMaxRepeats.
__aicore__ inline void Spread(const Floats& blocks, const Floats& values, int32_t count) {
  constexpr int32_t kBlockLanes = kPerBlock<float>;
  if constexpr (__CCE_AICORE__ != 200) {
    AscendC::Brcb(blocks, values, count / kBlockLanes, {1, kBlocksPerRepeat});
  } else {
    // The 310P's Brcb takes several instructions for each repeat. Transposing 8 copies of a block
    // does the same, and one repeat turns two such squares.
    BlockList from;
    BlockList to;
    for (int32_t i = 0; i < kBlockLanes; ++i) {
      from[i] = AddressOf(values);
      from[kBlockLanes + i] = AddressOf(values[kBlockLanes]);
      to[2 * i] = AddressOf(blocks[i * kBlockLanes]);
      to[2 * i + 1] = AddressOf(blocks[(kBlockLanes + i) * kBlockLanes]);
    }
    AscendC::PipeBarrier<PIPE_V>();
    TransposeBlocks<float>(to, from, {count / kTransposedBlocks, kTransposedBlocks, 2});
    AscendC::PipeBarrier<PIPE_V>();
  }
}

}  // namespace tao
