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
};

namespace adaptive_plan {

constexpr int32_t kLeastColumns = 2 * kBlockBytes;
constexpr int32_t kMostSpanColumns = 4096;  // Each has a sum in UB.
constexpr int32_t kMostTileColumns = kMaxRepeats * kBlocksPerRepeat;
constexpr int32_t kSpanCountsTried = 16;
// The fixed cost of a tile's instructions, as the columns that take as long.
constexpr int32_t kColumnsPerTile = 300;
// Before a band, so many rows of the window are added up in the time of a row of results.
constexpr int32_t kSummedRowsPerRow = 16;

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
  const int32_t longest =
      LargestThatFits(kBlockBytes, kMostTileColumns, platform.ub_bytes, [&](int32_t columns) {
        return AdaptiveThresholdBuffers(columns, tiling.span_columns, tiling.rule.radius);
      });
  tiling.tile_columns = EvenColumns(tiling.span_columns, CeilDiv(tiling.span_columns, longest));
}

inline void CutRows(AdaptiveThresholdTiling& tiling, int64_t bands) {
  tiling.band_rows = RoundUp(CeilDiv(tiling.height, bands), kAdaptiveTileRows);
  tiling.bands = CeilDiv(tiling.height, tiling.band_rows);
}

inline int64_t TaskCount(const AdaptiveThresholdTiling& tiling) {
  return tiling.images * tiling.bands * tiling.spans;
}

// Of the busiest core, in pixels.
inline int64_t Cost(const AdaptiveThresholdTiling& tiling, int32_t cores) {
  const int32_t side = 2 * tiling.rule.radius + 1;
  const int64_t tiles =
      CeilDiv(side, tiling.tile_columns) + CeilDiv(tiling.span_columns, tiling.tile_columns);
  const int64_t columns = tiling.span_columns + side / 2 + tiles * kColumnsPerTile;
  const int64_t rows = tiling.band_rows + (tiling.rule.is_weighted ? 0 : side / kSummedRowsPerRow);
  return CeilDiv(TaskCount(tiling), cores) * rows * columns;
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
  const int64_t fewest = CeilDiv(problem.width, MostSpanColumns(2 * problem.rule.radius + 1));
  for (int64_t spans = fewest; spans < fewest + kSpanCountsTried; ++spans) {
    CutColumns(tried, spans, platform);
    for (int32_t bands = 1; bands <= cores; ++bands) {
      CutRows(tried, bands);
      if (Cost(tried, cores) >= least_cost) continue;
      least_cost = Cost(tried, cores);
      best = tried;
    }
  }
  return {best, static_cast<int32_t>(Smaller(TaskCount(best), cores))};
}

}  // namespace tao
