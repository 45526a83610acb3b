// What the host tells the roiaware_pool3d kernel. roiaware_pool3d.cpp explains the terms.
#pragma once

#include <cstdint>

namespace tao {
namespace roiaware {

constexpr int32_t kAxes = 3;

constexpr int32_t kSectionBits = 20;  // A section has at most 2^20 voxels.
constexpr int32_t kRoundSections = 256;

// Sizes in UB that do not depend on the problem.
constexpr int32_t kFrameFields = 16;
constexpr int32_t kFillBytes = 8 * 1024;
constexpr int32_t kTestLanes = 1024;     // Candidates that take the exact test together.
constexpr int32_t kReadPairs = 2048;     // Pairs that are read back together.
constexpr int32_t kDirectoryTiles = 64;  // Tiles that are looked up together.
constexpr int32_t kTableKeys = 4096;     // Keys that one pass of pooling covers.
constexpr int32_t kMaxBatchRows = 32;
constexpr int32_t kMaxSlots = 1024;

}  // namespace roiaware

struct RoiawarePool3dTiling {
  int64_t boxes;
  int64_t channels;
  int64_t voxels;  // Of one box.
  int64_t sections_per_box;
  int64_t max_pts_per_voxel;
  int32_t points;
  int32_t out_size[roiaware::kAxes];
  bool average;
  bool origin_at_center;
  bool with_indices;

  // key = voxel * key_factor and voxel = key * voxel_factor, both modulo 2^key_bits.
  int32_t key_bits;
  uint32_t key_factor;
  uint32_t voxel_factor;

  // The search has one job for each tile of points and group of sections.
  int32_t tile_points;
  int32_t tiles;
  int32_t groups;
  int32_t list_capacity;  // Pairs that one job can store in a round.

  // Pooling takes this many channels at a time, in rows padded to whole blocks.
  int32_t row_lanes;
  int32_t batch_rows;  // Rows in one buffer of a queue.
  int32_t slots;       // Voxels that can be accumulated at once.

  // Byte offsets in the workspace, which starts with the frames.
  int64_t tallies_offset;
  int64_t directory_offset;
  int64_t lists_offset;
};

}  // namespace tao
