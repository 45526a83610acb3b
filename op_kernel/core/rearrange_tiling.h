#pragma once

#include <cstdint>

#include "../common/chips.h"
#include "../common/ub_budget.h"

constexpr tao::Needs kRearrangeNeeds = tao::kNoNeeds;

constexpr int32_t kRearrangeMaxRank = 8;

// A tile is a box with one extent along each axis. The input's box lies in UB as it does in GM, in
// rows, and the output's likewise. All steps are in bytes.
struct RearrangeAxis {
  int64_t size;
  int64_t input_step;  // Negative if the axis is reversed, and 0 if it is broadcast.
  int64_t output_step;
  int64_t tiles;
  int32_t extent;
  int32_t loaded_step;  // In UB, and never negative.
  int32_t stored_step;
};

// The axes along which one side of a tile has rows. One DMA instruction takes the first of them.
struct RearrangeRows {
  int32_t axes[kRearrangeMaxRank];
  int32_t rank;
  int32_t row_bytes;
  int32_t tile_bytes;  // With each row padded to whole blocks.
};

struct RearrangeTiling {
  RearrangeAxis axes[kRearrangeMaxRank];  // Innermost first in the output; the first counts lanes.
  int64_t input_bytes;
  int64_t tiles;
  int32_t rank;
  int32_t lane_bytes;     // 1, 2 or 4.
  int32_t last_row_axis;  // An output row runs along the axes up to this one.
  int32_t seed_lanes;     // The part of the table that is computed. The rest is copied from it.
  // For a chip that moves only whole blocks: the rows of a short tile run on to the end of their
  // last one. The next tile writes those bytes again, so the same core must take it.
  bool overruns;
  RearrangeRows loaded;
  RearrangeRows stored;
};

namespace tao {

// Where tile `index` begins along the axis. The last tile steps back to be whole, and the one
// before it writes only as far as that. So every tile loads a whole box, and one table serves them
// all.
TAO_HOST_DEVICE int64_t TileStart(const RearrangeAxis& axis, int64_t index) {
  if (index == axis.tiles) return axis.size;
  return Smaller(index * axis.extent, axis.size - axis.extent);
}

struct RearrangeBuffers : UbBudget {
  TAO_HOST_DEVICE explicit RearrangeBuffers(const RearrangeTiling& tiling) {
    // Gather has no form for bytes, so they pass through half, which holds each of them exactly.
    const int64_t widening = tiling.lane_bytes == 1 ? sizeof(uint16_t) : 0;
    const int64_t seed_bytes = tiling.seed_lanes * sizeof(float);
    inputs = Queue(kDoubleBuffered, tiling.loaded.tile_bytes);
    outputs = Queue(kDoubleBuffered, tiling.stored.tile_bytes);
    offsets = Buffer(tiling.stored.tile_bytes / tiling.lane_bytes * sizeof(uint32_t));
    wide_input = Buffer(Larger(widening * tiling.loaded.tile_bytes, seed_bytes));
    wide_output = Buffer(Larger(widening * tiling.stored.tile_bytes, seed_bytes));
  }

  UbBuffer inputs, outputs, offsets;
  UbBuffer wide_input, wide_output;  // At first, the spare tensors that build the table.
};

}  // namespace tao
