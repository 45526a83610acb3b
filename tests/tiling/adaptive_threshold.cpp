#include "op_host/threshold/adaptive_threshold_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;

namespace {

void ExpectValid(const AdaptiveThresholdProblem& problem, const Platform& platform) {
  const auto [tiling, cores, workspace_bytes] = PlanAdaptiveThreshold(problem, platform);
  const int64_t side = 2 * problem.rule.radius + 1;
  EXPECT(tiling.band_rows % kAdaptiveTileRows == 0);
  EXPECT(tiling.bands == CeilDiv(problem.height, tiling.band_rows));
  EXPECT(tiling.spans == CeilDiv(problem.width, tiling.span_columns));
  for (const int32_t columns : {tiling.span_columns, tiling.tile_columns}) {
    EXPECT(columns % kBlockBytes == 0 && columns >= 2 * kBlockBytes);
  }
  EXPECT(tiling.tile_columns <= kMaxRepeats * kBlocksPerRepeat);
  EXPECT(UINT8_MAX * side * (side + tiling.span_columns) <= INT32_MAX);
  EXPECT(AdaptiveThresholdBuffers(tiling.tile_columns, tiling.span_columns, problem.rule.radius,
                                  tiling.has_short_queues)
             .bytes() <= platform.ub_bytes);
  EXPECT(cores >= 1 && cores <= platform.core_count);
  EXPECT(workspace_bytes == problem.images * 2 * tiling.piece_pairs * problem.width * 4);
  if (tiling.piece_pairs == 0) {
    EXPECT(cores <= problem.images * tiling.bands * tiling.spans);
  } else {
    // The last band's window ends in the last pair.
    EXPECT(platform.chip.has_sync_all);
    EXPECT(tiling.piece_pairs ==
           CeilDiv((tiling.bands - 1) * tiling.band_rows + side, tiling.band_rows));
  }
  if (problem.width < LeastCopied(platform.chip, 1)) {
    EXPECT(cores == 1);
  } else if (problem.height >= 3000) {
    EXPECT(4 * cores >= 3 * platform.core_count);
  }
}

}  // namespace

int main() {
  // The comparison's two sides, with an offset of 256.
  constexpr int64_t kLargestArea = (2 * kAdaptiveMaxRadius + 1) * (2 * kAdaptiveMaxRadius + 1);
  static_assert((UINT8_MAX + 256) * kLargestArea + kLargestArea / 2 <= INT32_MAX);
  for (const Platform& platform : PlatformsThatMeet(kAdaptiveThresholdNeeds)) {
    for (const int64_t images : {1, 49}) {
      for (const int64_t height : {1, 9, 3508, 70001}) {
        for (const int64_t width : {1L, 31L, 65L, 2480L, 4097L, (1L << 32) + 5}) {
          for (const int32_t radius : {1, 15, kAdaptiveMaxWeightedRadius, kAdaptiveMaxRadius}) {
            ExpectValid({images, height, width, {radius, 0, 0, 0, false, {}}}, platform);
          }
        }
      }
    }
  }
}
