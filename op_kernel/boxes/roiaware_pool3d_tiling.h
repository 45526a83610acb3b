// What the host tells both roiaware_pool3d kernels. roiaware_pool3d/rounds.h explains the terms.
#pragma once

#include <cstdint>

#include "sizes.h"

namespace tao {
namespace roiaware {

using namespace boxes;

constexpr Needs kNeeds = kPaddedCopy | kCoreBarrier | kEveryCast;

constexpr int32_t kSectionBits = 20;  // A section has at most 2^20 voxels.
constexpr int32_t kRoundSections = 256;

// A section's frame is its box's, followed by these.
constexpr int32_t kSceneWords = 2;
constexpr int32_t kScene = kFrameFields;  // An int64, low half first.
constexpr int32_t kVoxelSize = kScene + kSceneWords;
constexpr int32_t kSection = kVoxelSize + kAxes;  // Its number within the box, as an int32.
constexpr int32_t kSectionFields = kSection + 1;

// Sizes in UB that do not depend on the problem.
constexpr int32_t kTestLanes = 1024;    // Candidates that take the exact test together.
constexpr int32_t kMostConditions = 7;  // Rows of bits that the exact test works with.
constexpr int32_t kMostSieves = 2 * kPlaneAxes + kSceneWords;  // And that pick its candidates.
constexpr int32_t kReadPairs = 2048;                           // Pairs that are read back together.
constexpr int32_t kDirectoryTiles = 64;                        // Tiles that are looked up together.
constexpr int32_t kTableKeys = 4096;                           // Keys that one pass covers.
constexpr int32_t kBatchLanes = 2048;  // Of the rows of features that move together.
constexpr int32_t kMaxBatchRows = 128;
constexpr int32_t kMaxSlots = 1024;

// All that the default cap keeps. Further terms of a sum are compensated, as on the CPU.
constexpr int32_t kPlainTerms = 127;

}  // namespace roiaware

struct RoiawarePool3dTiling {
  int64_t boxes;
  int64_t channels;
  int64_t voxels;  // Of one box.
  int64_t sections_per_box;
  int64_t max_pts_per_voxel;
  int32_t points;
  int32_t out_size[tao::boxes::kAxes];
  Element feature_type;
  int32_t feature_bytes;
  bool average;
  bool origin_at_center;
  bool with_scenes;
  bool with_indices;
  bool backward;
  bool in_box_order;  // Whether each point's gradient is summed in a fixed order.

  // What each slot holds beside its running maxima or sums.
  bool with_argmax;
  bool with_compensation;

  // key = voxel * key_factor and voxel = key * voxel_factor, both modulo 2^key_bits.
  int32_t key_bits;
  uint32_t key_factor;
  uint32_t voxel_factor;

  // The search has one job for each tile of points and group of sections. The sections of a round
  // are dealt to the groups in turn.
  int32_t tile_points;
  int32_t tiles;
  int32_t groups;
  int32_t group_sections;  // The most that a group has.
  int32_t list_capacity;   // Pairs that one job can store in a round.

  // A channel group is pooled at a time, in rows padded to whole blocks.
  int32_t row_lanes;
  int32_t batch_rows;  // Rows in one buffer of a queue.
  int32_t slots;       // Voxels that can be accumulated at once.

  // Byte offsets in the workspace, which starts with the frames.
  int64_t tallies_offset;
  int64_t directory_offset;
  int64_t lists_offset;
  int64_t sums_offset;  // The gradient in float32, for features that are narrower.

  // Of the gradients of the boxes and the points, which are zeros; 0 unless they are wanted.
  int64_t rois_gradient_bytes;
  int64_t pts_gradient_bytes;
};

}  // namespace tao
