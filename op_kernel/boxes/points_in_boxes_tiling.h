// What the host tells the points_in_boxes kernel.
#pragma once

#include <cstdint>

#include "sizes.h"

namespace tao {

constexpr Needs kPointsInBoxesNeeds = kPaddedCopy | kCoreBarrier | kEveryCast;

struct PointsInBoxesTiling {
  int64_t scenes;
  int64_t points;  // Of one scene, like the next two.
  int64_t tiles;
  int32_t boxes;
  int32_t tile_points;
  bool origin_at_center;
  bool every_box;
};

namespace boxes {

constexpr int32_t kFramesAtOnce = 256;

struct FrameListBuffers : UbBudget {
  TAO_HOST_DEVICE FrameListBuffers()
      : rows(Buffer(kFramesAtOnce * kBoxFields * kLaneBytes)),
        frames(Buffer(kFramesAtOnce * kFrameFields * kLaneBytes)) {}
  UbBuffer rows, frames;
};

struct LocatorBuffers : PointTileBuffers {
  static constexpr int32_t kVectors = 4;
  static constexpr int32_t kConditions = 4;
  // Added to each vector, so that the sources of an instruction are in different bank groups.
  static constexpr int32_t kStaggerLanes = kRepeatLanes;

  TAO_HOST_DEVICE explicit LocatorBuffers(int32_t tile_points)
      : PointTileBuffers(tile_points, kAxes),
        frames(Buffer(kFramesAtOnce * kFrameFields * kLaneBytes)),
        vectors(Buffer(kVectors * (tile_points + kStaggerLanes) * kLaneBytes)),
        conditions(Buffer(kConditions * BitBytes(tile_points))),
        indices(Buffer(tile_points * kLaneBytes)),
        truth(Buffer(kBlockBytes)),
        fill(Buffer(kFillBytes)) {}
  UbBuffer frames, vectors, conditions, indices, truth, fill;
};

}  // namespace boxes
}  // namespace tao
