// The weighted mean, in float32, with BoxFilter's interface. The two taps at each distance share a
// multiplication.
#pragma once

#include "kernel_operator.h"

#include "tiles.h"

namespace tao::adaptive {

class WeightedFilter {
 public:
  __aicore__ inline WeightedFilter(const AdaptiveThresholdTiling& tiling, TileLoader& loader,
                                   const Buffers& buffers, GM_ADDR)
      : rule_(tiling.rule), loader_(loader), buffers_(buffers) {}

  __aicore__ inline void Prepare() const {}

  __aicore__ inline int32_t divisor() const { return 1; }

  __aicore__ inline void FilterColumns(const Tile& tile, int32_t, bool) {
    const int32_t length = tile.length;
    const Floats sums = As<float>(buffers_.second.At(0)), taps = As<float>(buffers_.spare);
    const Halves pixels = As<half>(buffers_.first.At(0)), opposite = buffers_.OtherHalves(tile);
    AscendC::Duplicate(sums, 0.0f, length);
    for (int32_t distance = rule_.radius; distance >= 0; --distance) {
      loader_.Load(pixels, tile, distance);
      if (distance > 0) {
        loader_.Load(opposite, tile, -distance);
        AscendC::Add(pixels, pixels, opposite, length);
      }
      AscendC::Axpy(sums, Widen(taps, pixels, length), rule_.weights[distance], length);
    }
  }

  __aicore__ inline Ints Inbox(int32_t at) const { return buffers_.line.At(at); }

  __aicore__ inline void Append(int32_t, int32_t) const {}

  __aicore__ inline void FilterRows(int32_t count) const {
    const int32_t length = count * kRows;
    const Floats sums = As<float>(buffers_.first.At(0)), taps = As<float>(buffers_.second.At(0));
    AscendC::Duplicate(sums, 0.0f, length);
    for (int32_t distance = rule_.radius; distance > 0; --distance) {
      AscendC::Add(taps, Beside(-distance), Beside(distance), length);
      AscendC::Axpy(sums, taps, rule_.weights[distance], length);
    }
    AscendC::Axpy(sums, Beside(0), rule_.weights[0], length);
    AscendC::Cast(As<int32_t>(sums), sums, AscendC::RoundMode::CAST_RINT, length);
  }

 private:
  // The columns that lie `dx` to the right of the tile's.
  __aicore__ inline Floats Beside(int32_t dx) const {
    return As<float>(buffers_.line.At(rule_.radius + 1 + dx));
  }

  const AdaptiveRuleData& rule_;
  TileLoader& loader_;
  const Buffers& buffers_;
};

}  // namespace tao::adaptive
