#pragma once

#include <cstdint>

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
  int32_t tile_length;  // Whole GM lines, and at most kMaxRepeats of the compared type.
  ThresholdRuleData rule;
};
