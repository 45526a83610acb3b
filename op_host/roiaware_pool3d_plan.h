// Sizes the steps of the roiaware_pool3d kernel and lays out their workspace.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "op_host/common/platform.h"
#include "op_kernel/common/integers.h"
#include "op_kernel/roiaware_pool3d_tiling.h"

namespace tao {

// Every size is 1 or more.
struct RoiawarePool3dProblem {
  int64_t boxes;
  int64_t points;
  int64_t channels;
  int32_t feature_bytes;
  std::array<int64_t, roiaware::kAxes> out_size;
  int64_t max_pts_per_voxel;
  bool average;
  bool origin_at_center;
  bool with_indices;
};

struct RoiawarePool3dPlan {
  RoiawarePool3dTiling tiling;
  int32_t block_count;
  int64_t workspace_bytes;
};

namespace roiaware {

// Points and the cells of one axis are numbered in int32, as in the index outputs.
inline bool FitsInt32(const RoiawarePool3dProblem& problem) {
  return std::max({problem.points, problem.out_size[0], problem.out_size[1],
                   problem.out_size[2]}) <= std::numeric_limits<int32_t>::max();
}

// An odd factor permutes the keys. One near 0.618 of their number also spreads neighbouring voxels,
// and most rows and planes of them, evenly (Fibonacci hashing).
inline void PlanKeys(RoiawarePool3dTiling& tiling) {
  constexpr uint32_t kGoldenFraction = 0x9e3779b9;
  tiling.key_bits = 1;
  while (tiling.key_bits < kSectionBits && (1 << tiling.key_bits) < tiling.voxels) {
    ++tiling.key_bits;
  }
  tiling.key_factor = kGoldenFraction >> (std::numeric_limits<uint32_t>::digits - tiling.key_bits);
  tiling.key_factor |= 1;
  // Newton's iteration for the inverse: each step doubles the number of correct bits.
  tiling.voxel_factor = 1;
  while (tiling.key_factor * tiling.voxel_factor != 1) {
    tiling.voxel_factor *= 2 - tiling.key_factor * tiling.voxel_factor;
  }
}

inline void PlanSearch(RoiawarePool3dTiling& tiling, const Platform& platform) {
  // The point itself, its x and y once more, its index, a place as a candidate, and four bits.
  constexpr int32_t kBytesPerPoint = (kAxes + 4) * sizeof(float) + 1;
  // The batch takes 2 vectors, its exact test 6 and the queue of pairs 4.
  constexpr int32_t kBatchBytes = (2 + 6 + 4) * kTestLanes * sizeof(float);
  constexpr int32_t kSectionBytes = kFrameFields * sizeof(float) + 2 * sizeof(int64_t);
  constexpr int32_t kSmallBufferBytes = 3 * 1024;
  constexpr int32_t kFixedBytes =
      kBatchBytes + kRoundSections * kSectionBytes + kFillBytes + kSmallBufferBytes;
  // Tiles of whole bank periods keep the operands of an instruction out of each other's way.
  constexpr int32_t kTileUnit = kBankPeriodBytes / sizeof(float);
  constexpr int32_t kPairsPerPoint = 4;
  const int32_t longest = RoundDown((platform.ub_bytes - kFixedBytes) / kBytesPerPoint, kTileUnit);

  // A long tile spreads the fixed cost of each instruction, so tiles are shortened only a little to
  // give every core as many. With few tiles, the cores divide the boxes too.
  const int64_t points = tiling.points;
  int64_t tiles = CeilDiv(points, longest);
  if (2 * tiles > platform.core_count) tiles = RoundUp(tiles, platform.core_count);
  tiling.tile_points = RoundUp(CeilDiv(points, tiles), kTileUnit);
  tiling.tiles = CeilDiv(points, tiling.tile_points);
  tiling.groups = std::clamp<int64_t>(platform.core_count / tiling.tiles, 1,
                                      tiling.boxes * tiling.sections_per_box);
  tiling.list_capacity = kPairsPerPoint * longest;
}

inline void PlanPooling(RoiawarePool3dTiling& tiling, int32_t feature_bytes,
                        const Platform& platform) {
  constexpr int32_t kMostRowLanes = 256;
  constexpr int32_t kBatchLanes = 2048;
  constexpr int32_t kReaderBytes = 4 * kReadPairs * sizeof(int32_t) + kDirectoryTiles * kBlockBytes;
  constexpr int32_t kSmallBufferBytes = 6 * 1024;
  constexpr int32_t kFixedBytes = kReaderBytes + kTableKeys * sizeof(int64_t) + kSmallBufferBytes;
  const int64_t passes = CeilDiv(tiling.channels, kMostRowLanes);
  tiling.row_lanes = RoundUp(CeilDiv(tiling.channels, passes), kBlockBytes / feature_bytes);
  tiling.batch_rows = std::min(kMaxBatchRows, kBatchLanes / tiling.row_lanes);

  // Two queues of two batches, and two batches of floats.
  const int32_t batch_bytes =
      tiling.batch_rows * tiling.row_lanes * (4 * feature_bytes + 2 * sizeof(float));
  const bool with_argmax = tiling.with_indices && !tiling.average;
  const int32_t slot_bytes = tiling.row_lanes * sizeof(float) * (with_argmax ? 2 : 1);
  tiling.slots = std::min(kMaxSlots, (platform.ub_bytes - kFixedBytes - batch_bytes) / slot_bytes);
}

// Returns the size of the workspace. It grows with the points, and not with the boxes.
inline int64_t PlanWorkspace(RoiawarePool3dTiling& tiling) {
  constexpr int64_t kRowBytes = kRoundSections * sizeof(int64_t);
  const int64_t list_bytes = 2 * tiling.list_capacity * sizeof(int32_t);
  tiling.tallies_offset = kRoundSections * kFrameFields * sizeof(float);
  tiling.directory_offset = tiling.tallies_offset + kRowBytes;
  tiling.lists_offset = tiling.directory_offset + tiling.tiles * kRowBytes;
  return tiling.lists_offset + list_bytes * tiling.tiles * tiling.groups;
}

}  // namespace roiaware

// The problem must satisfy roiaware::FitsInt32.
inline RoiawarePool3dPlan PlanRoiawarePool3d(const RoiawarePool3dProblem& problem,
                                             const Platform& platform) {
  RoiawarePool3dTiling tiling{};
  tiling.boxes = problem.boxes;
  tiling.points = static_cast<int32_t>(problem.points);
  tiling.channels = problem.channels;
  tiling.voxels = 1;
  for (int32_t axis = 0; axis < roiaware::kAxes; ++axis) {
    tiling.out_size[axis] = static_cast<int32_t>(problem.out_size[axis]);
    tiling.voxels *= problem.out_size[axis];
  }
  tiling.sections_per_box = CeilDiv(tiling.voxels, 1 << roiaware::kSectionBits);
  tiling.max_pts_per_voxel = problem.max_pts_per_voxel;
  tiling.average = problem.average;
  tiling.origin_at_center = problem.origin_at_center;
  tiling.with_indices = problem.with_indices;
  roiaware::PlanKeys(tiling);
  roiaware::PlanSearch(tiling, platform);
  roiaware::PlanPooling(tiling, problem.feature_bytes, platform);
  const int64_t workspace_bytes = roiaware::PlanWorkspace(tiling);
  return {tiling, platform.core_count, workspace_bytes};
}

}  // namespace tao
