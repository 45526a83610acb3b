#pragma once

#include "threshold_tiling.h"

// result = (comparison(x, threshold) == passes) ? grad : 0.
struct ThresholdGateData {
  uint32_t threshold_bits;
  bool greater;  // x > threshold, or else x <= threshold
  bool passes;
  bool grad_is_one_value;
};

struct ThresholdBackwardTiling {
  int64_t count;
  int32_t tile_bytes;
  ThresholdGateData gate;
};

namespace tao {

struct ThresholdBackwardBuffers : ThresholdBuffers {
  TAO_HOST_DEVICE explicit ThresholdBackwardBuffers(int32_t tile_bytes)
      : ThresholdBuffers(tile_bytes), grads(Queue(kDoubleBuffered, tile_bytes)) {}

  UbBuffer grads;
};

}  // namespace tao
