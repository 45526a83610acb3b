// The UB of each step, for the kernels and their plan.
#pragma once

#include "../roiaware_pool3d_tiling.h"

namespace tao {
namespace roiaware {

constexpr int32_t kEntryBytes = sizeof(int64_t);  // Of a tally, the directory and the voxel table.

struct FrameBuffers : UbBudget {
  TAO_HOST_DEVICE FrameBuffers()
      : rois(Buffer(kRoundSections * kBoxFields * kLaneBytes)),
        scenes(Buffer(kRoundSections * kSceneWords * kLaneBytes)),
        frames(Buffer(kRoundSections * kSectionFields * kLaneBytes)),
        zeros(Buffer(kRoundSections * kEntryBytes)) {}
  UbBuffer rois, scenes, frames, zeros;
};

struct SearchBuffers : PointTileBuffers {
  static constexpr int32_t kTestVectors = kAxes + 4;
  static constexpr int32_t kTestBytes = kTestLanes * kLaneBytes;

  TAO_HOST_DEVICE SearchBuffers(int32_t tile_points, bool with_scenes)
      : PointTileBuffers(tile_points, kPlaneAxes),
        scenes(Buffer(with_scenes ? kSceneWords * tile_points * kLaneBytes : 0)),
        sieves(Buffer((kMostSieves - (with_scenes ? 0 : kSceneWords)) * BitBytes(tile_points))),
        candidates(Buffer(tile_points * kLaneBytes)),
        frames(Buffer(kRoundSections * kSectionFields * kLaneBytes)),
        batch(Buffer(kTestBytes)),
        frame_offsets(Buffer(kTestBytes)),
        test_vectors(Buffer(kTestVectors * kTestBytes)),
        block_frames(Buffer(kTestBytes / kBlockLanes)),
        block_values(Buffer(kTestBytes / kBlockLanes)),
        conditions(Buffer(kMostConditions * BitBytes(kTestLanes))),
        directory(Buffer(kRoundSections * kEntryBytes)),
        tallies(Buffer(kRoundSections * kEntryBytes)),
        pairs(Queue(kDoubleBuffered, 2 * kTestBytes)),
        fill(Buffer(kFillBytes)) {}
  UbBuffer scenes, sieves, candidates, frames, batch, frame_offsets;
  UbBuffer test_vectors, block_frames, block_values, conditions;
  UbBuffer directory, tallies, pairs, fill;
};

struct VoxelBuffers : UbBudget {
  // A comparison reads on to the end of its repeat.
  static constexpr int32_t kBatchBytes = (kBatchLanes + kRepeatLanes) * kLaneBytes;
  static constexpr int32_t kBatchBlocks = kBatchLanes / kBlockLanes;
  static constexpr int32_t kBlockVectors = 5;

  TAO_HOST_DEVICE VoxelBuffers(const RoiawarePool3dTiling& tiling, int32_t slots)
      : tallies(Buffer(kRoundSections * kEntryBytes)),
        bounds(Buffer(tiling.in_box_order ? kRoundSections * kBlockBytes : 0)),
        loaded(Buffer(2 * kReadPairs * kLaneBytes)),
        keys(Buffer(kReadPairs * kLaneBytes)),
        points(Buffer(kReadPairs * kLaneBytes)),
        wanted(Buffer(2 * BitBytes(kReadPairs))),
        directory(Buffer(kDirectoryTiles * kBlockBytes)),
        table(Buffer(kTableKeys * kEntryBytes)),
        last_points(Buffer(tiling.backward ? kTableKeys * kLaneBytes : 0)),
        values(Buffer((slots * tiling.row_lanes + kRepeatLanes) * kLaneBytes)),
        companions(Buffer(tiling.with_argmax || tiling.with_compensation ? values.bytes : 0)),
        floats(Buffer(kBatchBytes)),
        scratch(Buffer(kBatchBytes)),
        division(Buffer(tiling.average ? 2 * kBatchBytes : 0)),
        bits(Buffer(BitBytes(kBatchLanes))),
        members(Buffer(tiling.with_indices ? kMaxBatchRows * kBlockBytes : 0)),
        block_vectors(Buffer(tiling.backward ? kBlockVectors * kBatchBlocks * kLaneBytes : 0)),
        rows(Queue(kDoubleBuffered, kBatchBytes / kLaneBytes * tiling.feature_bytes)),
        results(Queue(kDoubleBuffered, tiling.backward ? kBatchBytes : rows.bytes)) {}
  UbBuffer tallies, bounds;                                      // shares.h
  UbBuffer loaded, keys, points, wanted, directory;              // pair_reader.h
  UbBuffer table, last_points;                                   // voxel_table.h
  UbBuffer values, companions, floats, scratch, division, bits;  // accumulators.h
  UbBuffer members, block_vectors;
  UbBuffer rows, results;
};

struct NarrowingBuffers : UbBudget {
  static constexpr int32_t kTileLanes = 8192;

  TAO_HOST_DEVICE explicit NarrowingBuffers(int32_t feature_bytes)
      : sums(Queue(kDoubleBuffered, kTileLanes * kLaneBytes)),
        results(Queue(kDoubleBuffered, kTileLanes * feature_bytes)) {}
  UbBuffer sums, results;
};

}  // namespace roiaware
}  // namespace tao
