#pragma once

#include <cstdint>

#include "../common/chips.h"
#include "../common/ub_budget.h"

constexpr tao::Needs kRotateNeeds = tao::kPaddedCopy;

// The input is (outer, height, mid, width) pixels, and the plane of height and width is given a
// quarter turn. An image is one entry of the outer dim.
struct RotateShape {
  int64_t outer;
  int64_t height;
  int64_t mid;
  int64_t width;
  int32_t pixel_bytes;  // 1, 2 or 4.
  bool clockwise;
};

struct RotateTiling {
  RotateShape shape;
  int64_t tiles_down;
  int64_t tiles_across;
  int32_t tile_height;  // Both are multiples of 16, and whole blocks.
  int32_t tile_width;
};

namespace tao {

struct RotateBuffers : UbBudget {
  TAO_HOST_DEVICE explicit RotateBuffers(const RotateTiling& tiling)
      : input_pitch(PitchFor(tiling.tile_width * tiling.shape.pixel_bytes)),
        output_pitch(PitchFor(tiling.tile_height * tiling.shape.pixel_bytes)),
        inputs(Queue(kDoubleBuffered, tiling.tile_height * input_pitch)),
        outputs(Queue(kDoubleBuffered, tiling.tile_width * output_pitch)) {}

  // The 16 rows of a list would crowd into two bank groups or one if they were a multiple of 8
  // blocks apart. Milder conflicts cost less than the room that a further block would take.
  TAO_HOST_DEVICE static int32_t PitchFor(int32_t row_bytes) {
    return row_bytes % kRepeatBytes == 0 ? row_bytes + kBlockBytes : row_bytes;
  }

  int32_t input_pitch, output_pitch;
  UbBuffer inputs, outputs;
};

}  // namespace tao
