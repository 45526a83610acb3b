// How threshold and its gradient are divided among cores and tiles.
#pragma once

#include "op_host/common/streaming.h"
#include "op_kernel/threshold/threshold_backward_tiling.h"
#include "op_kernel/threshold/threshold_tiling.h"

namespace tao {

template <typename Tiling>
struct ThresholdPlan {
  Tiling tiling;
  int32_t used_cores;
};

// A longer tile would move no faster, and the last one would take longer to leave.
template <typename Buffers>
int32_t ThresholdTileBytes(const Platform& platform) {
  static_assert(2 * kFullRateBytes <= kMaxRepeats * kRepeatBytes);
  return LargestThatFits(kGmLineBytes, kFullRateBytes, platform.ub_bytes,
                         [](int32_t bytes) { return Buffers(bytes); });
}

inline ThresholdPlan<ThresholdTiling> PlanThreshold(int64_t count, int32_t element_bytes,
                                                    const ThresholdRuleData& rule,
                                                    const Platform& platform) {
  return {{count, ThresholdTileBytes<ThresholdBuffers>(platform), rule},
          CoresToStream(count * element_bytes, platform)};
}

inline ThresholdPlan<ThresholdBackwardTiling> PlanThresholdBackward(int64_t count,
                                                                    int32_t element_bytes,
                                                                    const ThresholdGateData& gate,
                                                                    const Platform& platform) {
  return {{count, ThresholdTileBytes<ThresholdBackwardBuffers>(platform), gate},
          CoresToStream(count * element_bytes, platform)};
}

}  // namespace tao
