#pragma once

#include <algorithm>
#include <cstdint>

namespace torch_ascend_ops::cpu {

// One contiguous image and its result.
struct Page {
  const uint8_t* input;
  uint8_t* output;
  int64_t height;
  int64_t width;

  // The first and last row repeat outside.
  const uint8_t* input_row(int64_t y) const {
    return input + std::clamp<int64_t>(y, 0, height - 1) * width;
  }
  uint8_t* output_row(int64_t y) const { return output + y * width; }
};

}  // namespace torch_ascend_ops::cpu
