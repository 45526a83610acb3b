// Sizes the steps of the roiaware_pool3d kernels and lays out their workspace.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "op_host/common/platform.h"
#include "op_kernel/boxes/roiaware_pool3d/buffers.h"

namespace tao {

// Every size is 1 or more.
struct RoiawarePool3dProblem {
  int64_t boxes;
  int64_t points;
  int64_t channels;
  Element feature_type;
  std::array<int64_t, roiaware::kAxes> out_size;
  int64_t max_pts_per_voxel;
  bool average;
  bool origin_at_center;
  bool with_scenes;
  bool with_indices = false;

  // RoiawarePool3dTiling explains these.
  bool backward = false;
  bool in_box_order = false;
  int64_t rois_gradient_bytes = 0;
  int64_t pts_gradient_bytes = 0;
};

struct RoiawarePool3dPlan {
  RoiawarePool3dTiling tiling;
  int32_t used_cores;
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
  constexpr int32_t kPairsPerPoint = 4;
  constexpr int64_t kMostSceneGroups = 4;
  const int32_t longest =
      LargestThatFits(kTileUnit, kMostTilePoints, platform.ub_bytes,
                      [&](int32_t points) { return SearchBuffers(points, tiling.with_scenes); });

  // A long tile spreads the fixed cost of each instruction, so tiles are shortened only a little to
  // give every core as many. With few tiles, the cores divide the boxes too.
  const int64_t points = tiling.points;
  int64_t tiles = CeilDiv(points, longest);
  // A round has the boxes of only some scenes, so most tiles sit it out and the rest need more
  // jobs.
  const int64_t rounds = CeilDiv(tiling.boxes * tiling.sections_per_box, kRoundSections);
  const int64_t least_groups = tiling.with_scenes ? std::min(rounds, kMostSceneGroups) : 1;
  const int64_t jobs = platform.core_count * least_groups;
  if (least_groups == 1 && 2 * tiles > platform.core_count)
    tiles = RoundUp(tiles, platform.core_count);
  tiling.tile_points = RoundUp(CeilDiv(points, tiles), kTileUnit);
  tiling.tiles = CeilDiv(points, tiling.tile_points);
  const int64_t sections =
      std::min<int64_t>(tiling.boxes * tiling.sections_per_box, kRoundSections);
  tiling.groups = std::clamp<int64_t>(jobs / tiling.tiles, least_groups, sections);
  tiling.group_sections = CeilDiv(sections, tiling.groups);
  tiling.list_capacity = kPairsPerPoint * longest;
}

inline void PlanVoxels(RoiawarePool3dTiling& tiling, const Platform& platform) {
  constexpr int32_t kMostRowLanes = 256;
  const int64_t channel_groups = CeilDiv(tiling.channels, kMostRowLanes);
  tiling.row_lanes =
      RoundUp(CeilDiv(tiling.channels, channel_groups), kBlockBytes / tiling.feature_bytes);
  tiling.batch_rows = std::min(kMaxBatchRows, kBatchLanes / tiling.row_lanes);
  tiling.with_argmax = !tiling.average && (tiling.with_indices || tiling.backward);
  tiling.with_compensation =
      tiling.average && !tiling.backward && tiling.max_pts_per_voxel - 1 > kPlainTerms;
  tiling.slots = LargestThatFits(1, kMaxSlots, platform.ub_bytes,
                                 [&](int32_t slots) { return VoxelBuffers(tiling, slots); });
}

// Returns the size of the workspace. It grows with the points, and not with the boxes.
inline int64_t PlanWorkspace(RoiawarePool3dTiling& tiling) {
  const int64_t jobs = int64_t{tiling.tiles} * tiling.groups;
  const int64_t directory_bytes = jobs * tiling.group_sections * kEntryBytes;
  tiling.tallies_offset = kRoundSections * kSectionFields * kLaneBytes;
  tiling.directory_offset = tiling.tallies_offset + kRoundSections * kEntryBytes;
  tiling.lists_offset = tiling.directory_offset + RoundUp(directory_bytes, kGmLineBytes);
  tiling.sums_offset = tiling.lists_offset + jobs * 2 * tiling.list_capacity * kLaneBytes;
  const bool with_sums = tiling.backward && tiling.feature_type != Element::kFloat;
  return tiling.sums_offset + (with_sums ? tiling.points * tiling.channels * kLaneBytes : 0);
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
  tiling.feature_type = problem.feature_type;
  tiling.feature_bytes = BytesOf(problem.feature_type);
  tiling.with_scenes = problem.with_scenes;
  tiling.with_indices = problem.with_indices;
  tiling.backward = problem.backward;
  tiling.in_box_order = problem.in_box_order;
  tiling.rois_gradient_bytes = problem.rois_gradient_bytes;
  tiling.pts_gradient_bytes = problem.pts_gradient_bytes;
  roiaware::PlanKeys(tiling);
  roiaware::PlanSearch(tiling, platform);
  roiaware::PlanVoxels(tiling, platform);
  const int64_t workspace_bytes = roiaware::PlanWorkspace(tiling);
  return {tiling, platform.core_count, workspace_bytes};
}

}  // namespace tao
