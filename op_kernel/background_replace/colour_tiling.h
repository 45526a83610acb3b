#pragma once

#include <cstdint>

#include "../common/chips.h"

constexpr tao::Needs kColourNeeds = tao::kNoNeeds;
constexpr int32_t kColourWords = 32;  // of one launch

struct ColourTiling {
  uint64_t words[kColourWords];
  int32_t bytes;
};
