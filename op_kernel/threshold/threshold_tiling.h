#pragma once

#include <cstdint>

#include "../common/chips.h"
#include "../common/ub_budget.h"

constexpr tao::Needs kThresholdNeeds = tao::kNoNeeds;  // Its gradient's too.

// y = comparison(x, threshold) ? first : second. The constants are bits of x's type.
struct ThresholdRuleData {
  uint32_t threshold_bits;
  uint32_t value_bits;
  bool greater;          // x > threshold, or else x <= threshold
  bool first_is_input;   // or else the value
  bool second_is_input;  // or else zero
};

struct ThresholdTiling {
  int64_t count;
  int32_t tile_bytes;  // Whole GM lines, and at most kMaxRepeats of the compared type.
  ThresholdRuleData rule;
};

namespace tao {

struct ThresholdBuffers : UbBudget {
  TAO_HOST_DEVICE explicit ThresholdBuffers(int32_t tile_bytes)
      : inputs(Queue(kDoubleBuffered, tile_bytes)),
        outputs(Queue(kDoubleBuffered, tile_bytes)),
        compared(Buffer(2 * tile_bytes)),
        outcomes(Buffer(tile_bytes / kByteBits)),
        threshold(Buffer(kRepeatBytes)),
        value(Buffer(kRepeatBytes)),
        zero(Buffer(kRepeatBytes)) {}

  UbBuffer inputs, outputs;
  UbBuffer compared;  // The input in a type that may be twice as wide.
  UbBuffer outcomes;  // A bit for each element.
  UbBuffer threshold, value, zero;
};

}  // namespace tao
