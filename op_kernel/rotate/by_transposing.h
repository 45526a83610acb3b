// Rotation of narrow pixels, by transposing tiles in UB.
//
// TransDataTo5HD takes a list of rows, so a transposition can also put its source's rows in any
// order. With y and x for a pixel's place, c for the lanes of a pixel, a prime for a reversed axis
// and a bar between rows and columns, a tile y | x c turns like this:
//
//   90    x c | y'  ->  c y' | x  ->  x | y' c
//   180   x c | y'  ->  y' | x' c
//   270   x c | y   ->  c y | x'  ->  x' | y c
//
// With one lane to a pixel, the first pass is enough for 90, and for 270 if the rows are then
// stored in reverse.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/copy.h"
#include "../common/cores.h"
#include "../common/transpose.h"
#include "tiles.h"

namespace tao {

template <typename Lane>
class TransposingPass {
 public:
  __aicore__ inline void Init(const RotatePass& pass) {
    pass_ = pass;
    const int32_t step = pass.reversed ? -pass.group_pitch : pass.group_pitch;
    for (int32_t member = 0; member < pass.group_rows; ++member) {
      int32_t offset = member * pass.row_pitch;
      for (int32_t row = member; row < pass.groups * pass.group_rows; row += pass.group_rows) {
        row_offsets_[row] = offset;
        offset += step;
      }
    }
  }

  // Transposes the first `columns` lanes of `groups` groups, and whatever shares their blocks.
  __aicore__ inline void Run(const AscendC::LocalTensor<uint8_t>& result,
                             const AscendC::LocalTensor<uint8_t>& source, int32_t groups,
                             int32_t columns) const {
    const TransposeRepeats repeats{CeilDiv(columns, kLanes),
                                   kLanes * pass_.result_pitch / kBlockBytes, 1};
    const int64_t start = AddressOf(source);
    const int64_t origin = start + (pass_.reversed ? (groups - 1) * pass_.group_pitch : 0);
    const int32_t rows = groups * pass_.group_rows;
    BlockList from;
    BlockList to[kHalves];
    ListResult(to, AddressOf(result));
    for (int32_t row = 0; row < rows; row += kTransposedBlocks) {
      // The rows that fill up the last list of a reversed pass would lie before the source.
      for (int32_t i = 0; i < kTransposedBlocks; ++i) from[i] = origin + row_offsets_[row + i];
      for (int32_t i = rows - row; i < kTransposedBlocks; ++i) from[i] = start;
      const bool high_half = kHalves > 1 && row % kLanes != 0;
      for (int32_t list = 0; list < kHalves; ++list) {
        TransposeBlocks<Lane>(to[list], from, repeats, high_half, list > 0);
      }
      if (kHalves == 1 || high_half) Advance(to);
    }
    AscendC::PipeBarrier<PIPE_V>();
  }

 private:
  static constexpr int32_t kLanes = kPerBlock<Lane>;
  // Bytes are transposed by half blocks, and 16 lanes of 32 bits fill two blocks.
  static constexpr int32_t kHalves = sizeof(Lane) == 1 ? 2 : 1;
  static constexpr int32_t kRowBlocks = sizeof(Lane) == 4 ? 2 : 1;

  __aicore__ inline void ListResult(BlockList (&lists)[kHalves], uint64_t address) const {
    for (BlockList& list : lists) {
      for (int32_t i = 0; i < kTransposedBlocks; i += kRowBlocks) {
        for (int32_t block = 0; block < kRowBlocks; ++block) {
          list[i + block] = address + block * kBlockBytes;
        }
        address += pass_.result_pitch;
      }
    }
  }

  __aicore__ inline static void Advance(BlockList (&lists)[kHalves]) {
    for (BlockList& list : lists) {
      for (uint64_t& address : list) address += kRowBlocks * kBlockBytes;
    }
  }

  RotatePass pass_;
  int32_t row_offsets_[kRotateMaxPassRows];
};

template <typename Lane>
class RotateByTransposing {
 public:
  __aicore__ inline RotateByTransposing(AscendC::TPipe& pipe, const RotateTiling& tiling)
      : tiling_(tiling), tiles_(tiling) {
    pipe.InitBuffer(inputs_, kDoubleBuffered, tiling.input_buffer_bytes);
    pipe.InitBuffer(outputs_, kDoubleBuffered, tiling.output_buffer_bytes);
    if (tiling.pass_count > 1) scratch_ = Reserve<uint8_t>(pipe, tiling.scratch_bytes);
    for (int32_t i = 0; i < tiling.pass_count; ++i) passes_[i].Init(tiling.passes[i]);
  }

  __aicore__ inline void Run(const AscendC::GlobalTensor<uint8_t>& x,
                             const AscendC::GlobalTensor<uint8_t>& y) {
    const Range share = CoreShare(tiles_.count());
    for (int64_t index = share.begin; index < share.end; ++index) {
      const RotateTile tile = tiles_[index];
      const AscendC::LocalTensor<uint8_t> input = inputs_.template AllocTensor<uint8_t>();
      CopyIn(input, x[tile.input_offset],
             Rows{tile.height, tile.width * tile.part_bytes, tiles_.input_pitch(),
                  tiling_.passes[0].group_pitch});
      inputs_.EnQue(input);

      Turn(tile.height, tile.width);
      Store(y[tile.output_offset], tile);
    }
  }

 private:
  // The passes take turns at writing the output and the scratch, and end on the output.
  __aicore__ inline void Turn(int32_t height, int32_t width) {
    constexpr int32_t kLaneBytes = sizeof(Lane);
    const int32_t lanes = tiling_.part_bytes / kLaneBytes;
    AscendC::LocalTensor<uint8_t> input = inputs_.template DeQue<uint8_t>();
    const AscendC::LocalTensor<uint8_t> output = outputs_.template AllocTensor<uint8_t>();
    passes_[0].Run(tiles_.swaps_axes() ? output : scratch_, input, height, width * lanes);
    inputs_.FreeTensor(input);
    if (!tiles_.swaps_axes()) {
      passes_[1].Run(output, scratch_, width, height);
    } else if (tiling_.pass_count > 1) {
      // The rows of one x, with the gaps between them, count as one long row.
      const int32_t columns = (lanes - 1) * tiling_.passes[0].result_pitch / kLaneBytes + height;
      passes_[1].Run(scratch_, output, width, columns);
      passes_[2].Run(output, scratch_, height, width);
    }
    outputs_.EnQue(output);
  }

  __aicore__ inline void Store(const AscendC::GlobalTensor<uint8_t>& y, const RotateTile& tile) {
    const bool swaps = tiles_.swaps_axes();
    const Rows rows{swaps ? tile.width : tile.height,
                    (swaps ? tile.height : tile.width) * tile.part_bytes, tiles_.output_pitch(),
                    tiling_.passes[tiling_.pass_count - 1].result_pitch};
    AscendC::LocalTensor<uint8_t> output = outputs_.template DeQue<uint8_t>();
    if (tiling_.pass_count == 1 && tiles_.reverses_width()) {
      for (int32_t row = 0; row < rows.count; ++row) {
        CopyOut(y[row * rows.gm_pitch], output[(rows.count - 1 - row) * rows.ub_pitch],
                rows.length);
      }
    } else {
      CopyOut(y, output, rows);
    }
    outputs_.FreeTensor(output);
  }

  const RotateTiling& tiling_;
  const RotateTiles tiles_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> inputs_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> outputs_;
  AscendC::LocalTensor<uint8_t> scratch_;
  TransposingPass<Lane> passes_[kRotateMaxPasses];
};

}  // namespace tao
