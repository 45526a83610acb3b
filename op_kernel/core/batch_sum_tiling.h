// What the host tells the batch_sum kernel.
#pragma once

#include <cstdint>

#include "../common/element.h"

constexpr tao::Needs kBatchSumNeeds = tao::kNoNeeds;

struct BatchSumTiling {
  int64_t batch;   // 0 or more.
  int64_t length;  // Of the sum, and of each term.
  tao::Element term;
  tao::Element sum;
};
