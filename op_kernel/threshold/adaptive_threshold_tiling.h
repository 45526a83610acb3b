#pragma once

#include <cstdint>

#include "../common/chips.h"
#include "../common/ub_budget.h"

constexpr tao::Needs kAdaptiveThresholdNeeds = tao::kNoNeeds;

// The plain mean's sums must fit int32, and the weights this struct.
constexpr int32_t kAdaptiveMaxRadius = 1023;
constexpr int32_t kAdaptiveMaxWeightedRadius = 255;

// An AdaptiveRule of csrc/ops/threshold/adaptive_threshold.h.
struct AdaptiveRuleData {
  int32_t radius;
  int32_t offset;
  int32_t above;
  int32_t otherwise;
  bool is_weighted;
  float weights[kAdaptiveMaxWeightedRadius + 1];
};

// A task is one band of rows and one span of columns of an image. It is worked through in tiles of
// kAdaptiveTileRows rows and up to `tile_columns` columns.
//
// With `piece_pairs`, the workspace is int32 (images, 2 * piece_pairs, width): sums down the
// columns of consecutive pieces of rows. Pair i begins where the window above band i does, and is
// `band_rows` high. It is cut after side % band_rows rows, so every such window ends with a piece.
struct AdaptiveThresholdTiling {
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t bands;
  int64_t band_rows;
  int64_t spans;
  int64_t piece_pairs;   // 0 if each band adds up its own window.
  int32_t span_columns;  // This and the next are whole blocks of bytes, two at least.
  int32_t tile_columns;
  bool has_short_queues;  // They leave room for longer tiles.
  AdaptiveRuleData rule;
};

namespace tao {

// Transposed, a tile has a block for each column.
constexpr int32_t kAdaptiveTileRows = kPerBlock<int32_t>;

// Of a tile's rows, in elements: an odd number of blocks of bytes, to spread them over UB's banks.
TAO_HOST_DEVICE int32_t AdaptivePitch(int32_t columns) {
  return RoundUp(columns, kBlockBytes) | kBlockBytes;
}

struct AdaptiveThresholdBuffers : UbBudget {
  // The columns of zeros in front of `first`, `second` and `line`, and those that an instruction
  // may write past a tile's.
  static constexpr int32_t kMargin = 16;
  static constexpr int32_t kExcess = 16;

  TAO_HOST_DEVICE AdaptiveThresholdBuffers(int32_t tile_columns, int32_t span_columns,
                                           int32_t radius, bool has_short_queues) {
    const int32_t pitch = AdaptivePitch(tile_columns), side = 2 * radius + 1;
    const int32_t tile_bytes = (kMargin + pitch + kExcess) * kBlockBytes;
    inputs = Queue(has_short_queues ? 2 : 3, kAdaptiveTileRows * pitch);
    outputs = Queue(has_short_queues ? 1 : 2, kAdaptiveTileRows * pitch);
    first = Buffer(tile_bytes);
    second = Buffer(tile_bytes);
    line = Buffer(tile_bytes + side * kBlockBytes);
    column_sums = Buffer((side + span_columns + 3 * kPerBlock<int32_t>)*sizeof(int32_t));
  }

  UbBuffer inputs, outputs, first, second, line, column_sums;
};

}  // namespace tao
