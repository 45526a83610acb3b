// The plain mean, as exact sums in int32, at a cost for each pixel that does not depend on the
// window. Down a column, a sum gains the row that enters and loses the one that leaves. Along a
// row, `line` holds running sums of those, and a window's sum is the difference of two.
#pragma once

#include "kernel_operator.h"

#include "tiles.h"
#include "window_sums.h"

namespace tao::adaptive {

class BoxFilter {
 public:
  __aicore__ inline BoxFilter(const AdaptiveThresholdTiling& tiling, TileLoader& loader,
                              Buffers& buffers, GM_ADDR workspace)
      : radius_(tiling.rule.radius),
        side_(2 * radius_ + 1),
        loader_(loader),
        buffers_(buffers),
        window_sums_(tiling, loader, buffers, workspace) {}

  __aicore__ inline void Prepare() { window_sums_.Prepare(); }

  __aicore__ inline int32_t divisor() const { return side_ * side_; }

  // Into `second`. The sums of the row above the tile are kept in `column_sums`, from `kept_at` on.
  __aicore__ inline void FilterColumns(const Tile& tile, int32_t kept_at, bool begins_band) {
    const Ints kept = buffers_.column_sums[kept_at], sums = buffers_.second.At(0);
    if (begins_band) window_sums_.Above(kept, tile);
    const Halves entering = As<half>(buffers_.first.At(0)), leaving = buffers_.OtherHalves(tile);
    loader_.Load(entering, tile, radius_);
    loader_.Load(leaving, tile, -radius_ - 1);
    AscendC::Sub(entering, entering, leaving, tile.length);
    AscendC::Cast(sums, entering, AscendC::RoundMode::CAST_RINT, tile.length);
    Ints above = kept, row = sums;
    for (int32_t i = 0;; row = row[tile.pitch]) {
      AscendC::Add(row, row, above, tile.columns);
      above = row;
      if (++i == kRows) break;
    }
    AscendC::DataCopy(kept, above, RoundUp(tile.columns, kPerBlock<int32_t>));
  }

  // Where Append expects the transposed columns that it is to put at `at` in `line`.
  __aicore__ inline Ints Inbox(int32_t) const { return buffers_.first.At(0); }

  // Running sums in three steps. A repeat holds eight columns, and sums[i] = sums[i - 8] +
  // eight[i].
  __aicore__ inline void Append(int32_t at, int32_t count) const {
    constexpr uint64_t kLanes = kPerRepeat<int32_t>;
    const Margined &first = buffers_.first, &second = buffers_.second;
    const int32_t repeats = CeilDiv(count, kBlocksPerRepeat), length = repeats * kLanes;
    // The sum of the eight columns up to each. The margins supply zeros.
    AscendC::Add(second.At(0), first.At(0), first.At(-1), length);
    AscendC::Add(first.At(0), second.At(0), second.At(-2), length);
    AscendC::Add(second.At(0), first.At(0), first.At(-4), length);

    // From the start of a group of repeats, in all groups at once.
    constexpr uint8_t kGroup = 12, kGroupBlocks = kGroup * kBlocksPerRepeat;
    Ints partial = second.At(0);
    for (int32_t i = 1; i < Smaller(repeats, kGroup); ++i) {
      const Ints before = partial;
      partial = partial[kLanes];
      AscendC::Add(partial, partial, before, kLanes, CeilDiv<uint32_t>(repeats - i, kGroup),
                   AscendC::BinaryRepeatParams(1, 1, 1, kGroupBlocks, kGroupBlocks, kGroupBlocks));
    }

    // From the start of the row, group by group. Before the first lies one column, and then a
    // repeat.
    AscendC::BinaryRepeatParams strides(1, 1, 0, kBlocksPerRepeat, kBlocksPerRepeat, 0);
    Ints sums = buffers_.line.At(at), before = buffers_.line.At(at - 1);
    partial = second.At(0);
    for (int32_t left = repeats;; left -= kGroup) {
      AscendC::Add(sums, partial, before, kLanes, Smaller(left, kGroup), strides);
      if (left <= kGroup) break;
      strides.src1BlkStride = 1;
      before = sums[(kGroup - 1) * kLanes];
      sums = sums[kGroup * kLanes];
      partial = partial[kGroup * kLanes];
    }
  }

  // Into `first`, transposed.
  __aicore__ inline void FilterRows(int32_t count) const {
    AscendC::Sub(buffers_.first.At(0), buffers_.line.At(side_), buffers_.line.At(0), count * kRows);
  }

 private:
  const int32_t radius_;
  const int32_t side_;
  TileLoader& loader_;
  const Buffers& buffers_;
  WindowSums window_sums_;
};

}  // namespace tao::adaptive
