// How threshold is divided among cores and tiles.
#pragma once

#include "op_host/common/streaming.h"
#include "op_kernel/threshold_tiling.h"

namespace tao {

struct ThresholdPlan {
  ThresholdTiling tiling;
  int32_t block_count;
};

inline ThresholdPlan PlanThreshold(int64_t count, int32_t element_bytes,
                                   const ThresholdRuleData& rule, const Platform& platform) {
  // Two tiles in and two out, one of twice the width to compare, and room for the small buffers.
  constexpr int32_t kTilesInUb = 2 * kDoubleBuffered + 2 + 1;
  static_assert(2 * kFullRateBytes <= kMaxRepeats * kRepeatBytes);
  // A longer tile would move no faster, and the last one would take longer to leave.
  const int32_t tile_bytes =
      Smaller(kFullRateBytes, RoundDown(platform.ub_bytes / kTilesInUb, kGmLineBytes));
  return {{count, tile_bytes / element_bytes, rule},
          CoresToStream(count * element_bytes, platform)};
}

}  // namespace tao
