// TransDataTo5HD, which transposes 16 blocks that may lie anywhere in UB.
//
// It takes bare addresses, which the compiler's automatic barriers may not see through. Put a
// PipeBarrier<PIPE_V> between it and any vector instruction that shares data with it.
#pragma once

#include "kernel_operator.h"

namespace tao {

constexpr int32_t kTransposedBlocks = 16;
using BlockList = uint64_t[kTransposedBlocks];

// GetPhyAddr gives an integer on the device, and a pointer in CANN's debugger.
template <typename T>
__aicore__ inline uint64_t AddressOf(const AscendC::LocalTensor<T>& tensor) {
  return reinterpret_cast<uint64_t>(tensor.GetPhyAddr());
}

struct TransposeRepeats {
  int32_t count;
  int32_t dst_stride;  // in blocks
  int32_t src_stride;
};

// Lane j of the 16 sources goes to destination j; for 32-bit types, to 2j and 2j + 1. For bytes,
// the instruction reads and writes only half of each block.
template <typename T>
__aicore__ inline void TransposeBlocks(BlockList& dst, BlockList& src,
                                       const TransposeRepeats& repeats, bool dst_high_half = false,
                                       bool src_high_half = false) {
  // The chip would apply the strides before a lone repeat.
  const bool lone = repeats.count == 1;
  AscendC::TransDataTo5HD<T>(
      dst, src,
      AscendC::TransDataTo5HDParams(dst_high_half, src_high_half, repeats.count,
                                    lone ? 0 : repeats.dst_stride, lone ? 0 : repeats.src_stride));
}

}  // namespace tao
