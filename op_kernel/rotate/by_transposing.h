// A quarter turn of a tile in UB.
//
// TransDataTo5HD takes a list of rows on either side, so a transposition can also reverse them: the
// source's for a clockwise turn, else the result's. Its repeats only step forwards. They therefore
// run along the axis that keeps its direction, and the lists move along the other.
#pragma once

#include "kernel_operator.h"

#include "../common/integers.h"
#include "../common/transpose.h"

namespace tao {

template <typename Lane>
class QuarterTurn {
 public:
  // A tile is turned in patches of this size, with whatever lies in them beyond its edges.
  static constexpr int32_t kPatchColumns = kPerBlock<Lane>;
  static constexpr int32_t kPatchRows = Larger(kPatchColumns, kTransposedBlocks);

  // The pitches are in bytes.
  __aicore__ inline QuarterTurn(bool clockwise, int32_t source_pitch, int32_t result_pitch)
      : clockwise_(clockwise),
        source_step_(clockwise ? -source_pitch : source_pitch),
        result_step_(clockwise ? result_pitch : -result_pitch) {}

  // `rows` and `columns` are whole patches.
  __aicore__ inline void Run(const AscendC::LocalTensor<uint8_t>& result,
                             const AscendC::LocalTensor<uint8_t>& source, int32_t rows,
                             int32_t columns) const {
    const Axis down{rows / kPatchRows, kPatchRows * source_step_, kRowBlocks * kBlockBytes};
    const Axis across{columns / kPatchColumns, kBlockBytes, kPatchColumns * result_step_};
    const Axis& listed = clockwise_ ? down : across;
    const Axis& repeated = clockwise_ ? across : down;
    const TransposeRepeats repeats{repeated.patches, repeated.result_step / kBlockBytes,
                                   repeated.source_step / kBlockBytes};
    BlockList from[kHalves];
    BlockList to[kHalves];
    List(from, AddressOf(source) - (clockwise_ ? (rows - 1) * source_step_ : 0), source_step_, 1);
    List(to, AddressOf(result) - (clockwise_ ? 0 : (columns - 1) * result_step_), result_step_,
         kRowBlocks);
    for (int32_t patch = 0; patch < listed.patches; ++patch) {
      if (patch > 0) {
        Advance(from, listed.source_step);
        Advance(to, listed.result_step);
      }
      for (int32_t row_half = 0; row_half < kHalves; ++row_half) {
        // The second half of the rows goes to the same blocks as the first.
        if (row_half > 0) AscendC::PipeBarrier<PIPE_V>();
        for (int32_t column_half = 0; column_half < kHalves; ++column_half) {
          TransposeBlocks<Lane>(to[column_half], from[row_half], repeats, row_half > 0,
                                column_half > 0);
        }
      }
    }
    AscendC::PipeBarrier<PIPE_V>();
  }

 private:
  // Bytes are transposed by half blocks, and 16 lanes of 32 bits fill two blocks.
  static constexpr int32_t kHalves = sizeof(Lane) == 1 ? 2 : 1;
  static constexpr int32_t kRowBlocks = sizeof(Lane) == 4 ? 2 : 1;

  // The steps are the bytes from one patch to the next.
  struct Axis {
    int32_t patches;
    int32_t source_step;
    int32_t result_step;
  };

  __aicore__ inline static void List(BlockList (&lists)[kHalves], uint64_t address, int64_t step,
                                     int32_t row_blocks) {
    for (BlockList& list : lists) {
      for (int32_t i = 0; i < kTransposedBlocks; i += row_blocks, address += step) {
        for (int32_t block = 0; block < row_blocks; ++block) {
          list[i + block] = address + block * kBlockBytes;
        }
      }
    }
  }

  __aicore__ inline static void Advance(BlockList (&lists)[kHalves], int64_t step) {
    for (BlockList& list : lists) {
      for (uint64_t& address : list) address += step;
    }
  }

  const bool clockwise_;
  const int32_t source_step_;  // From row to row, in the order of the lists.
  const int32_t result_step_;
};

}  // namespace tao
