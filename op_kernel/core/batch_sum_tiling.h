// What the host tells the batch_sum kernel.
#pragma once

#include <cstdint>

#include "../sampling/sampling_tiling.h"

struct BatchSumTiling {
  int64_t batch;   // 0 or more.
  int64_t length;  // Of the sum, and of each term.
  tao::sampling::Element term;
  tao::sampling::Element sum;
};
