// How cv.adaptiveThreshold cuts its images into bands, spans and tiles.
#pragma once

#include <cstdint>

#include "op_host/common/platform.h"
#include "op_kernel/threshold/adaptive_threshold_tiling.h"

namespace tao {

// No size is 0.
struct AdaptiveThresholdProblem {
  int64_t images;
  int64_t height;
  int64_t width;
  AdaptiveRuleData rule;
};

struct AdaptiveThresholdPlan {
  AdaptiveThresholdTiling tiling;
  int32_t used_cores;
  int64_t workspace_bytes;
};

namespace adaptive_plan {

constexpr int32_t kLeastColumns = 2 * kBlockBytes;
constexpr int32_t kMostSpanColumns = 4096;  // Each has a sum in UB.
constexpr int32_t kMostTileColumns = kMaxRepeats * kBlocksPerRepeat;
constexpr int32_t kSpanCountsTried = 16;
// The fixed cost of a tile's instructions, as the columns that take as long.
constexpr int32_t kColumnsPerTile = 300;
// Before a band, so many rows of the window are added up in the time of a row of results.
constexpr int32_t kSummedRowsPerRow = 12;
// Or so many pieces of it. Waiting for the other cores' pieces takes as long as so many pixels.
constexpr int32_t kSummedPiecesPerRow = 8;
constexpr int32_t kPixelsPerBarrier = 8000;

// Running sums along a span and the window before it stay within int32.
inline int32_t MostSpanColumns(int32_t side) {
  return RoundDown(Smaller(INT32_MAX / (UINT8_MAX * side) - side, kMostSpanColumns), kBlockBytes);
}

// The length of the pieces, if `total` is cut into at most `count`.
inline int32_t EvenColumns(int64_t total, int64_t count) {
  return Larger(RoundUp(CeilDiv(total, count), kBlockBytes), kLeastColumns);
}

inline void CutColumns(AdaptiveThresholdTiling& tiling, int64_t spans, const Platform& platform) {
  tiling.span_columns = EvenColumns(tiling.width, spans);
  tiling.spans = CeilDiv(tiling.width, tiling.span_columns);
  const auto tiles_with = [&](bool short_queues) {
    const int32_t longest =
        LargestThatFits(kBlockBytes, kMostTileColumns, platform.ub_bytes, [&](int32_t columns) {
          return AdaptiveThresholdBuffers(columns, tiling.span_columns, tiling.rule.radius,
                                          short_queues);
        });
    return CeilDiv(tiling.span_columns, longest);
  };
  // The weighted mean does little but load, so it keeps its long queues.
  tiling.has_short_queues = !tiling.rule.is_weighted && tiles_with(true) < tiles_with(false);
  tiling.tile_columns = EvenColumns(tiling.span_columns, tiles_with(tiling.has_short_queues));
}

inline void CutRows(AdaptiveThresholdTiling& tiling, int64_t bands) {
  tiling.band_rows = RoundUp(CeilDiv(tiling.height, bands), kAdaptiveTileRows);
  tiling.bands = CeilDiv(tiling.height, tiling.band_rows);
}

inline int64_t TaskCount(const AdaptiveThresholdTiling& tiling) {
  return tiling.images * tiling.bands * tiling.spans;
}

inline int64_t PieceTaskCount(const AdaptiveThresholdTiling& tiling) {
  return tiling.images * tiling.piece_pairs * CeilDiv(tiling.width, tiling.tile_columns);
}

// Of the busiest core, in pixels.
inline int64_t Cost(const AdaptiveThresholdTiling& tiling, int32_t cores) {
  const int32_t side = 2 * tiling.rule.radius + 1;
  const int64_t tiles =
      CeilDiv(side, tiling.tile_columns) + CeilDiv(tiling.span_columns, tiling.tile_columns);
  const int64_t columns = tiling.span_columns + side / 2 + tiles * kColumnsPerTile;
  const int64_t row_cost = CeilDiv(TaskCount(tiling), cores) * columns;
  if (tiling.piece_pairs == 0) {
    return (tiling.band_rows + (tiling.rule.is_weighted ? 0 : side / kSummedRowsPerRow)) * row_cost;
  }
  const int64_t pieces = 2 * (side / tiling.band_rows) + 1;
  const int64_t pair_cost =
      (tiling.band_rows / kSummedRowsPerRow + 1) * (tiling.tile_columns + kColumnsPerTile);
  return CeilDiv(PieceTaskCount(tiling), cores) * pair_cost + kPixelsPerBarrier +
         (tiling.band_rows + pieces / kSummedPiecesPerRow) * row_cost;
}

}  // namespace adaptive_plan

inline AdaptiveThresholdPlan PlanAdaptiveThreshold(const AdaptiveThresholdProblem& problem,
                                                   const Platform& platform) {
  using namespace adaptive_plan;
  const int32_t cores = problem.width < LeastCopied(platform.chip, 1) ? 1 : platform.core_count;
  AdaptiveThresholdTiling tried{};
  tried.images = problem.images;
  tried.height = problem.height;
  tried.width = problem.width;
  tried.rule = problem.rule;
  AdaptiveThresholdTiling best = tried;
  int64_t least_cost = INT64_MAX;
  const auto try_with = [&](int64_t piece_pairs) {
    tried.piece_pairs = piece_pairs;
    const int64_t cost = Cost(tried, cores);
    if (cost >= least_cost) return;
    least_cost = cost;
    best = tried;
  };
  const bool can_share = platform.chip.has_sync_all && !problem.rule.is_weighted;
  const int32_t side = 2 * problem.rule.radius + 1;
  const int64_t fewest = CeilDiv(problem.width, MostSpanColumns(side));
  for (int64_t spans = fewest; spans < fewest + kSpanCountsTried; ++spans) {
    CutColumns(tried, spans, platform);
    for (int32_t bands = 1; bands <= cores; ++bands) {
      CutRows(tried, bands);
      try_with(0);
      if (can_share && tried.band_rows < side) try_with(tried.bands + side / tried.band_rows);
    }
  }
  const int64_t tasks = Larger(TaskCount(best), PieceTaskCount(best));
  return {best, static_cast<int32_t>(Smaller(tasks, cores)),
          best.images * 2 * best.piece_pairs * best.width * int64_t{sizeof(int32_t)}};
}

}  // namespace tao
