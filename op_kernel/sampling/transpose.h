// Transposes within UB.
#pragma once

#include "kernel_operator.h"

#include "../common/transpose.h"
#include "arrays.h"

namespace tao::sampling {

// Entries kFirst, kFirst + kStep, ... get evenly spaced addresses. Unrolled, this takes one
// addition for each; a loop would cost more than the instruction that reads the list.
template <int32_t kCount, int32_t kFirst = 0, int32_t kStep = 1>
__aicore__ inline void FillList(BlockList& list, uint64_t address, uint64_t pitch) {
  list[kFirst] = address;
  if constexpr (kCount > 1)
    FillList<kCount - 1, kFirst + kStep, kStep>(list, address + pitch, pitch);
}

// Squares of 16x16 elements of 2 bytes, whose rows are so many bytes apart.
__aicore__ inline void TransposeSquares(uint64_t dst, int32_t dst_pitch, uint64_t src,
                                        int32_t src_pitch, const TransposeRepeats& repeats) {
  BlockList from;
  BlockList to;
  FillList<kTransposedBlocks>(from, src, src_pitch);
  FillList<kTransposedBlocks>(to, dst, dst_pitch);
  TransposeBlocks<uint16_t>(to, from, repeats);
}

// Rows, columns and pitches are multiples of 16. It is fastest if the pitch of `src` is an odd
// number of blocks, which spreads its rows over the banks.
__aicore__ inline void TransposeMatrix(const AscendC::LocalTensor<uint16_t>& dst, int32_t dst_pitch,
                                       const AscendC::LocalTensor<uint16_t>& src, int32_t src_pitch,
                                       int32_t rows, int32_t columns) {
  const TransposeRepeats along_rows{columns / kTransposedBlocks, dst_pitch, 1};
  AscendC::PipeBarrier<PIPE_V>();
  for (int32_t row = 0; row < rows; row += kTransposedBlocks) {
    TransposeSquares(AddressOf(dst[row]), 2 * dst_pitch, AddressOf(src[row * src_pitch]),
                     2 * src_pitch, along_rows);
  }
  AscendC::PipeBarrier<PIPE_V>();
}

// The same for floats, where one of rows and columns, and the pitches, need only be multiples of 8.
__aicore__ inline void TransposeMatrix(const Floats& dst, int32_t dst_pitch, const Floats& src,
                                       int32_t src_pitch, int32_t rows, int32_t columns) {
  constexpr uint32_t kBlock = kPerBlock<float>;
  // A repeat turns two squares of 8x8: one above the other, or else half the columns apart.
  const bool stacked = static_cast<uint32_t>(rows) % kTransposedBlocks == 0;
  const uint32_t span = stacked ? columns : static_cast<uint32_t>(columns) / 2;
  const uint64_t src_bytes = src_pitch * sizeof(float);
  const uint64_t dst_bytes = dst_pitch * sizeof(float);
  const uint64_t second_src = stacked ? kBlock * src_bytes : span * sizeof(float);
  const uint64_t second_dst = stacked ? kBlockBytes : span * dst_bytes;
  const int32_t rows_per_call = stacked ? kTransposedBlocks : kBlock;
  const TransposeRepeats along_rows{static_cast<int32_t>(span / kBlock), dst_pitch, 1};
  AscendC::PipeBarrier<PIPE_V>();
  for (int32_t row = 0; row < rows; row += rows_per_call) {
    const uint64_t first_src = AddressOf(src) + row * src_bytes;
    const uint64_t first_dst = AddressOf(dst) + row * sizeof(float);
    BlockList from;
    BlockList to;
    FillList<kBlock>(from, first_src, src_bytes);
    FillList<kBlock, kBlock>(from, first_src + second_src, src_bytes);
    FillList<kBlock, 0, 2>(to, first_dst, dst_bytes);
    FillList<kBlock, 1, 2>(to, first_dst + second_dst, dst_bytes);
    TransposeBlocks<float>(to, from, along_rows);
  }
  AscendC::PipeBarrier<PIPE_V>();
}

// From (channel, lane), with `pitch` lanes for each channel, to (lane, channel) in the same place.
// It takes elements of 2 bytes, kInterleavingUnit lanes at a time. `spare` is as large.
//
// Each 16 lanes are a segment. The first transposition puts a segment in each column, with the rows
// in the order (lane, channel), and the second reads the columns out.
__aicore__ inline void Interleave(const Bytes& elements, const Bytes& spare, int32_t channels,
                                  int32_t pitch, int32_t lanes) {
  const int32_t units = CeilDiv(lanes, kInterleavingUnit);
  const int32_t unit_blocks = kTransposedBlocks * channels;
  const int32_t segment_bytes = channels * kBlockBytes;
  AscendC::PipeBarrier<PIPE_V>();
  for (int32_t i = 0; i < channels; ++i) {
    TransposeSquares(AddressOf(spare[i * kBlockBytes]), segment_bytes,
                     AddressOf(elements[i * pitch * 2]), kBlockBytes,
                     {units, unit_blocks, kTransposedBlocks});
  }
  AscendC::PipeBarrier<PIPE_V>();
  for (int32_t i = 0; i < channels; ++i) {
    TransposeSquares(AddressOf(elements[i * kBlockBytes]), segment_bytes,
                     AddressOf(spare[i * kTransposedBlocks * kBlockBytes]), kBlockBytes,
                     {units, unit_blocks, unit_blocks});
  }
  AscendC::PipeBarrier<PIPE_V>();
}

}  // namespace tao::sampling
