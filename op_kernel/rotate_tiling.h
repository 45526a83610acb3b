#pragma once

#include <cstdint>

// The input is (outer, height, mid, width) pixels, and the plane of height and width is turned. An
// image is one entry of the outer dim.
struct RotateShape {
  int64_t outer;
  int64_t height;
  int64_t mid;
  int64_t width;
  int64_t pixel_bytes;
  int32_t quarter_turns;  // Clockwise: 1, 2 or 3.
};

constexpr int32_t kRotateMaxPasses = 3;
constexpr int32_t kRotateMaxPassRows = 768;

// One transposition of a tile in UB. It takes its source's rows in groups: row j of group i lies at
// i * group_pitch + j * row_pitch. Pitches are in bytes.
struct RotatePass {
  int32_t groups;  // Of a whole tile.
  int32_t group_rows;
  int32_t group_pitch;
  int32_t row_pitch;
  int32_t result_pitch;
  bool reversed;  // It takes the last group first.
};

enum class RotateMethod : int32_t { kGathering, kTransposing, kDma };

struct RotateTiling {
  RotateShape shape;
  RotateMethod method;
  int32_t lane_bytes;          // 1, 2 or 4; a pixel is a whole number of lanes.
  int32_t input_buffer_bytes;  // For gathering, exactly those of a tile's images.

  // For transposing and DMA.
  int64_t tiles_down;
  int64_t tiles_across;
  int64_t pixel_parts;  // More than 1 only for a pixel that outgrows a tile.
  int32_t tile_height;
  int32_t tile_width;
  int32_t part_bytes;

  // For transposing.
  int32_t pass_count;
  int32_t scratch_bytes;
  int32_t output_buffer_bytes;
  RotatePass passes[kRotateMaxPasses];
};
