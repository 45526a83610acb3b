// The sums down the columns of the window above a band, from which the plain mean starts.
//
// The windows of neighbouring bands overlap. Where they are tall, the cores first add up each row
// once, in the pieces of adaptive_threshold_tiling.h, and a window is then a few of those.
#pragma once

#include "kernel_operator.h"

#include "../../common/cores.h"
#include "tiles.h"

namespace tao::adaptive {

class WindowSums {
 public:
  __aicore__ inline WindowSums(const AdaptiveThresholdTiling& tiling, TileLoader& loader,
                               Buffers& buffers, GM_ADDR workspace)
      : tiling_(tiling),
        side_(2 * tiling.rule.radius + 1),
        loader_(loader),
        buffers_(buffers),
        workspace_(workspace) {}

  // Every core calls this first.
  __aicore__ inline void Prepare() {
    if constexpr (kChip.has_sync_all) {
      if (tiling_.piece_pairs == 0) return;
      WritePieces();
      AwaitAllCores();
    }
  }

  // `tile` begins a band. This overwrites the buffers of tiles.
  __aicore__ inline void Above(const Ints& result, const Tile& tile) {
    if constexpr (kChip.has_sync_all) {
      if (tiling_.piece_pairs > 0) return SumPieces(result, tile);
    }
    SumRows(result, tile, -tiling_.rule.radius - 1, side_);
  }

 private:
  // Of the `count` rows that begin `dy` below the tile's first.
  __aicore__ inline void SumRows(const Ints& result, const Tile& tile, int32_t dy, int32_t count) {
    constexpr int32_t kRowsInHalves = 8 * kRows;  // half is exact up to 2048, or eight pixels
    const int32_t length = tile.length;
    const Ints sums = buffers_.second.At(0);
    const Halves partial = As<half>(buffers_.first.At(0)), pixels = buffers_.OtherHalves(tile);
    for (int32_t start = 0; start < count; start += kRowsInHalves) {
      const int32_t end = Smaller(start + kRowsInHalves, count);
      loader_.Load(partial, tile, dy + start);
      if (end - start < kRows) {
        const int32_t used = (end - start) * tile.pitch;
        AscendC::Duplicate(partial[used], static_cast<half>(0.0f), length - used);
      }
      for (int32_t row = start + kRows; row < end; row += kRows) {
        loader_.Load(pixels, tile, dy + row);
        AscendC::Add(partial, partial, pixels, Smaller(kRows, end - row) * tile.pitch);
      }
      AscendC::Cast(start == 0 ? sums : buffers_.spare, partial, AscendC::RoundMode::CAST_RINT,
                    length);
      if (start > 0) AscendC::Add(sums, sums, buffers_.spare, length);
    }
    AscendC::Add(sums, sums, sums[length / 2], length / 2);
    AscendC::Add(sums, sums, sums[length / 4], length / 4);
    AscendC::Add(result, sums, sums[length / 8], tile.columns);
  }

  // The tile's columns of a piece, counted from the first of the tile's band.
  __aicore__ inline AscendC::GlobalTensor<int32_t> Piece(const Tile& tile, int32_t piece) const {
    const int64_t pair = tile.image * tiling_.piece_pairs + tile.y / tiling_.band_rows;
    return GlobalOf<int32_t>(
        AscendC::GetUserWorkspace(workspace_))[(2 * pair + piece) * tiling_.width + tile.x];
  }

  __aicore__ inline void WritePieces() {
    const int32_t rows = tiling_.band_rows, head = side_ % rows, top = -tiling_.rule.radius - 1;
    const int64_t tiles = CeilDiv(tiling_.width, tiling_.tile_columns);
    const Range share = CoreShare(tiling_.images * tiling_.piece_pairs * tiles);
    for (int64_t task = share.begin; task < share.end; ++task) {
      int64_t image = task;
      const int64_t x = TakeDigit(image, tiles) * tiling_.tile_columns;
      const int64_t y = TakeDigit(image, tiling_.piece_pairs) * rows;
      const Tile tile(image, y, x, Smaller(tiling_.width - x, tiling_.tile_columns));
      for (int32_t piece = 0; piece < 2; ++piece) {
        Ints sums = buffers_.outputs.AllocTensor<int32_t>();
        SumRows(sums, tile, top + piece * head, piece == 0 ? head : rows - head);
        buffers_.outputs.EnQue(sums);
        sums = buffers_.outputs.DeQue<int32_t>();
        CopyOut(Piece(tile, piece), sums, tile.columns);
        buffers_.outputs.FreeTensor(sums);
      }
    }
  }

  __aicore__ inline void SumPieces(const Ints& result, const Tile& tile) {
    const int32_t count = 2 * (side_ / tiling_.band_rows) + 1;
    const Ints pieces = buffers_.second.At(0);
    AscendC::Duplicate(result, 0, tile.columns);
    for (int32_t first = 0; first < count; first += kRows) {
      const int32_t rows = Smaller(count - first, kRows);
      Await<AscendC::HardEvent::V_MTE2>();
      CopyIn(pieces, Piece(tile, first), {rows, tile.columns, tiling_.width, tile.pitch});
      Await<AscendC::HardEvent::MTE2_V>();
      for (int32_t row = 0; row < rows; ++row) {
        AscendC::Add(result, result, pieces[row * tile.pitch], tile.columns);
      }
    }
  }

  const AdaptiveThresholdTiling& tiling_;
  const int32_t side_;
  TileLoader& loader_;
  Buffers& buffers_;
  GM_ADDR workspace_;
};

}  // namespace tao::adaptive
