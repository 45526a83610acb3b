// cv.adaptiveThreshold: a filter down the columns, one along the rows, and a comparison.
//
// A vector operand cannot start at any column, so the second filter works on the transposed tile.
// Tiles go from left to right. Each appends its filtered columns to `line`, which still holds the
// last window's worth of the tile before, so no column is filtered twice:
//
//   line      | side columns, kept | the new columns |
//   results             | a tile, `radius` columns behind the new ones |
#include "common/ascendc.h"

#include "common/cores.h"
#include "threshold/adaptive/box_filter.h"
#include "threshold/adaptive/weighted_filter.h"

namespace tao::adaptive {
using namespace AscendC;

template <typename Filter>
class AdaptiveThreshold {
 public:
  __aicore__ inline AdaptiveThreshold(TPipe& pipe, const AdaptiveThresholdTiling& tiling,
                                      GM_ADDR images, GM_ADDR results, GM_ADDR workspace)
      : tiling_(tiling),
        side_(2 * tiling.rule.radius + 1),
        results_(GlobalOf<uint8_t>(results)),
        buffers_(pipe,
                 AdaptiveThresholdBuffers(tiling.tile_columns, tiling.span_columns,
                                          tiling.rule.radius, tiling.has_short_queues),
                 side_),
        loader_(buffers_.inputs, images, tiling),
        filter_(tiling, loader_, buffers_, workspace) {}

  __aicore__ inline void Run() {
    filter_.Prepare();
    const Range share = CoreShare(tiling_.images * tiling_.bands * tiling_.spans);
    for (int64_t task = share.begin; task < share.end; ++task) {
      int64_t image = task;
      const int64_t x = TakeDigit(image, tiling_.spans) * tiling_.span_columns;
      const int64_t top = TakeDigit(image, tiling_.bands) * tiling_.band_rows;
      const Range span{x == 0 ? 0 : CutAt(x, tiling_.width),
                       CutAt(x + tiling_.span_columns, tiling_.width)};
      for (int64_t y = top; y < Smaller(top + tiling_.band_rows, tiling_.height); y += kRows) {
        RunRows(image, y, span, y == top);
      }
    }
  }

 private:
  static __aicore__ inline int64_t CutAt(int64_t x, int64_t end) {
    return CutBefore(x, end, kLeastCopied<uint8_t>);
  }

  // The first `side_` columns only fill `line`.
  __aicore__ inline void RunRows(int64_t image, int64_t y, const Range& span, bool begins_band) {
    int32_t kept_at = 0;
    for (int64_t x = span.begin - side_; x < span.end;) {
      const bool has_results = x >= span.begin;
      const int64_t next = has_results ? CutAt(x + tiling_.tile_columns, span.end)
                                       : Smaller(x + tiling_.tile_columns, span.begin);
      const int32_t count = next - x;
      const int32_t at = has_results ? side_ : x - (span.begin - side_);
      Feed({image, y, x + tiling_.rule.radius, count}, at, kept_at, begins_band);
      if (has_results) {
        filter_.FilterRows(count);
        if (next < span.end) KeepLastWindow(count);
        Compare({image, y, x, count});
      }
      kept_at += RoundUp(count, kPerBlock<int32_t>);
      x = next;
    }
  }

  // Filters the columns of `wanted` into `line`. Those outside the image repeat its edge.
  __aicore__ inline void Feed(const Tile& wanted, int32_t at, int32_t kept_at, bool begins_band) {
    const Part part = PartInside(wanted.x, wanted.columns, tiling_.width);
    const Tile inside{wanted.image, wanted.y, part.first, part.count};
    const int32_t begin = part.begin, end = begin + part.count;
    filter_.FilterColumns(inside, kept_at, begins_band);
    const Ints columns = filter_.Inbox(at);
    ToColumns(From(columns, begin), buffers_.second.At(0), inside);
    if (begin > 0) RepeatColumn(columns, From(columns, begin), begin);
    if (end < wanted.columns) {
      RepeatColumn(From(columns, end), From(columns, end - 1), wanted.columns - end);
    }
    filter_.Append(at, wanted.columns);
  }

  __aicore__ inline void KeepLastWindow(int32_t count) const {
    for (int32_t done = 0; done < side_; done += count) {
      DataCopy(buffers_.line.At(done), buffers_.line.At(done + count),
               Smaller(count, side_ - done) * kRows);
    }
  }

  // For an odd divisor d:  pixel + offset > round(sum / d)  <=>  (pixel + offset) d - sum > d / 2
  __aicore__ inline void Compare(const Tile& tile) {
    const AdaptiveRuleData& rule = tiling_.rule;
    const int32_t length = tile.length, divisor = filter_.divisor();
    const Ints margins = buffers_.first.At(0), sums = buffers_.second.At(0);
    const Halves halves = As<half>(buffers_.spare);
    const LocalTensor<int16_t> outcomes = As<int16_t>(sums);
    ToRows(sums, buffers_.first.At(0), tile);
    loader_.Load(halves, tile, 0);
    Cast(margins, halves, RoundMode::CAST_RINT, length);
    Muls(margins, margins, divisor, length);
    Sub(margins, margins, sums, length);
    Adds(margins, margins, rule.offset * divisor - divisor / 2, length);
    Cast(outcomes, margins, RoundMode::CAST_NONE, length);  // saturates
    Maxs(outcomes, outcomes, int16_t{0}, length);
    Mins(outcomes, outcomes, int16_t{1}, length);
    Muls(outcomes, outcomes, static_cast<int16_t>(rule.above - rule.otherwise), length);
    if (rule.otherwise != 0) Adds(outcomes, outcomes, static_cast<int16_t>(rule.otherwise), length);
    Cast(halves, outcomes, RoundMode::CAST_NONE, length);

    Bytes output = buffers_.outputs.template AllocTensor<uint8_t>();
    Cast(output, halves, RoundMode::CAST_NONE, length);
    buffers_.outputs.EnQue(output);
    output = buffers_.outputs.template DeQue<uint8_t>();
    const int32_t rows = Smaller(tiling_.height - tile.y, kRows);
    CopyOut(results_[(tile.image * tiling_.height + tile.y) * tiling_.width + tile.x], output,
            {rows, tile.columns, tiling_.width, tile.pitch});
    buffers_.outputs.FreeTensor(output);
  }

  const AdaptiveThresholdTiling& tiling_;
  const int32_t side_;
  const GlobalTensor<uint8_t> results_;
  Buffers buffers_;
  TileLoader loader_;
  Filter filter_;
};

}  // namespace tao::adaptive

extern "C" __global__ __aicore__ void tao_adaptive_threshold(GM_ADDR x, GM_ADDR y,
                                                             GM_ADDR workspace, GM_ADDR tiling) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(AdaptiveThresholdTiling);
  GET_TILING_DATA(plan, tiling);
  using namespace tao::adaptive;
  AscendC::TPipe pipe;
  if (plan.rule.is_weighted) {
    AdaptiveThreshold<WeightedFilter>(pipe, plan, x, y, workspace).Run();
  } else {
    AdaptiveThreshold<BoxFilter>(pipe, plan, x, y, workspace).Run();
  }
}
