// A tile of eight rows: loading it, and turning it so that any column starts on a block.
#pragma once

#include "kernel_operator.h"

#include "../../common/buffers.h"
#include "../../common/convert.h"
#include "../../common/copy.h"
#include "../../common/transpose.h"
#include "../adaptive_threshold_tiling.h"

namespace tao::adaptive {

constexpr int32_t kRows = kAdaptiveTileRows;
using Halves = AscendC::LocalTensor<half>;
using InputQueue = AscendC::TQue<AscendC::TPosition::VECIN, 1>;

// Its columns lie inside the image. Its rows need not.
struct Tile {
  __aicore__ inline Tile(int64_t image, int64_t y, int64_t x, int32_t columns)
      : image(image),
        y(y),
        x(x),
        columns(columns),
        pitch(AdaptivePitch(columns)),
        length(kRows * pitch) {}

  int64_t image;
  int64_t y;
  int64_t x;
  int32_t columns;
  int32_t pitch;
  int32_t length;
};

// What a run of rows or columns reads of an image whose edges repeat: one at least.
struct Part {
  int64_t first;  // in the image
  int32_t begin;  // in the run
  int32_t count;
};

__aicore__ inline Part PartInside(int64_t start, int32_t length, int64_t size) {
  const int64_t first = Smaller(Larger(start, 0), size - 1);
  const int32_t count = Smaller(Larger(start + length - 1, 0), size - 1) - first + 1;
  return {first, static_cast<int32_t>(Smaller(Larger(first - start, 0), length - count)), count};
}

class TileLoader {
 public:
  __aicore__ inline TileLoader(InputQueue& queue, GM_ADDR images,
                               const AdaptiveThresholdTiling& tiling)
      : height_(tiling.height),
        width_(tiling.width),
        images_(images, tiling.images * tiling.height * tiling.width),
        queue_(queue) {}

  // The pixels that lie `dy` rows below the tile's. The first and last row repeat outside.
  __aicore__ inline void Load(const Halves& pixels, const Tile& tile, int32_t dy) {
    const int64_t top = tile.y + dy;
    if (top >= 0 && top + kRows <= height_) return LoadRows(pixels, tile, top, kRows);
    const Part inside = PartInside(top, kRows, height_);
    LoadRows(pixels[inside.begin * tile.pitch], tile, inside.first, inside.count);
    // Each copy doubles the rows that hold the edge's.
    const int32_t edge = inside.begin + inside.count - 1;
    for (int32_t done = 1; edge + done < kRows; done *= 2) {
      AscendC::DataCopy(pixels[(edge + done) * tile.pitch], pixels[edge * tile.pitch],
                        Smaller(done, kRows - edge - done) * tile.pitch);
    }
    for (int32_t done = 1; done <= inside.begin; done *= 2) {
      const int32_t from = inside.begin + 1 - done, rows = Smaller(done, from);
      AscendC::DataCopy(pixels[(from - rows) * tile.pitch], pixels[from * tile.pitch],
                        rows * tile.pitch);
    }
  }

 private:
  __aicore__ inline void LoadRows(const Halves& pixels, const Tile& tile, int64_t top,
                                  int32_t rows) {
    Bytes bytes = queue_.AllocTensor<uint8_t>();
    CopyIn(bytes, images_[(tile.image * height_ + top) * width_ + tile.x],
           {rows, tile.columns, width_, tile.pitch});
    queue_.EnQue(bytes);
    bytes = queue_.DeQue<uint8_t>();
    AscendC::Cast(pixels, bytes, AscendC::RoundMode::CAST_NONE, rows * tile.pitch);
    queue_.FreeTensor(bytes);
  }

  const int64_t height_;
  const int64_t width_;
  const Input<uint8_t> images_;
  InputQueue& queue_;
};

// The columns from `column` on, of a transposed tile.
__aicore__ inline Ints From(const Ints& columns, int32_t column) { return columns[column * kRows]; }

// These two move 16 columns at a time.
__aicore__ inline void ToColumns(const Ints& columns, const Ints& rows, const Tile& tile) {
  BlockList dst, src;
  uint64_t row = AddressOf(rows), column = AddressOf(columns);
  for (int32_t i = 0; i < kRows; ++i, row += tile.pitch * sizeof(int32_t), column += kBlockBytes) {
    src[i] = row;
    src[kRows + i] = row + kBlockBytes;
    dst[2 * i] = column;
    dst[2 * i + 1] = column + kRows * kBlockBytes;
  }
  AscendC::PipeBarrier<PIPE_V>();
  TransposeBlocks<float>(dst, src,
                         {CeilDiv(tile.columns, kTransposedBlocks), kTransposedBlocks, 2});
  AscendC::PipeBarrier<PIPE_V>();
}

__aicore__ inline void ToRows(const Ints& rows, const Ints& columns, const Tile& tile) {
  BlockList dst, src;
  uint64_t row = AddressOf(rows), column = AddressOf(columns);
  for (int32_t i = 0; i < kRows; ++i, row += tile.pitch * sizeof(int32_t), column += kBlockBytes) {
    src[i] = column;
    src[kRows + i] = column + kRows * kBlockBytes;
    dst[2 * i] = row;
    dst[2 * i + 1] = row + kBlockBytes;
  }
  AscendC::PipeBarrier<PIPE_V>();
  TransposeBlocks<float>(dst, src,
                         {CeilDiv(tile.columns, kTransposedBlocks), 2, kTransposedBlocks});
  AscendC::PipeBarrier<PIPE_V>();
}

// Fills `count` columns with the bits of one that lies elsewhere.
__aicore__ inline void RepeatColumn(const Ints& columns, const Ints& column, int32_t count) {
  const AscendC::UnaryRepeatParams strides(1, 0, kBlocksPerRepeat, 0);
  const int32_t repeats = count / kBlocksPerRepeat;
  const uint64_t rest = count % kBlocksPerRepeat * kRows;
  if (repeats > 0)
    AscendC::Adds(columns, column, 0, uint64_t{kPerRepeat<int32_t>}, repeats, strides);
  if (rest > 0)
    AscendC::Adds(From(columns, repeats * kBlocksPerRepeat), column, 0, rest, 1, strides);
}

// A buffer whose first columns are zeros, and stay so.
class Margined {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, const UbBuffer& buffer) {
    whole_ = Reserve<int32_t>(pipe, buffer);
    AscendC::Duplicate(whole_, 0, buffer.bytes / sizeof(int32_t));
  }

  // A column down to -kMargin.
  __aicore__ inline Ints At(int32_t column) const {
    return From(whole_, AdaptiveThresholdBuffers::kMargin + column);
  }

 private:
  Ints whole_;
};

// What the kernel and its filter share.
struct Buffers {
  // The queues lie between the tiles, which so fall into different banks, and `first` and `second`
  // into different bank groups. Instructions that use two of them would otherwise take twice as
  // long.
  __aicore__ inline Buffers(AscendC::TPipe& pipe, const AdaptiveThresholdBuffers& sizes,
                            int32_t side) {
    first.Init(pipe, sizes.first);
    Reserve(pipe, inputs, sizes.inputs);
    const bool are_short = sizes.outputs.count == 1;  // Then it takes both to part the two.
    if (are_short) Reserve(pipe, outputs, sizes.outputs);
    second.Init(pipe, sizes.second);
    if (!are_short) Reserve(pipe, outputs, sizes.outputs);
    line.Init(pipe, sizes.line);
    spare = line.At(side);
    column_sums = Reserve<int32_t>(pipe, sizes.column_sums);
  }

  // `first` also holds two tiles of halves. This is the second, out of step with the other's banks.
  __aicore__ inline Halves OtherHalves(const Tile& tile) const {
    return As<half>(first.At(0))[tile.length + kPerRepeat<half>];
  }

  InputQueue inputs;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> outputs;
  Margined first, second;  // a tile each
  Margined line;           // transposed: the last `side` columns before a tile, then the tile's
  Ints spare;              // the tile's part of `line`, while that is not in use
  Ints column_sums;
};

}  // namespace tao::adaptive
