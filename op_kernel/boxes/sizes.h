// What the kernels on boxes and points, and their plans, agree on.
#pragma once

#include "../common/element.h"
#include "../common/integers.h"
#include "../common/ub_budget.h"

namespace tao {
namespace boxes {

constexpr int32_t kAxes = 3;
constexpr int32_t kX = 0;
constexpr int32_t kY = 1;
constexpr int32_t kZ = 2;
constexpr int32_t kPlaneAxes = 2;

// Geometry, keys and point indices all have 32 bits.
constexpr int32_t kLaneBytes = sizeof(float);
constexpr int32_t kBlockLanes = kPerBlock<float>;
constexpr int32_t kRepeatLanes = kPerRepeat<float>;

// A box as the user gives it.
constexpr int32_t kBoxOrigin = 0;
constexpr int32_t kBoxSize = kBoxOrigin + kAxes;
constexpr int32_t kBoxYaw = kBoxSize + kAxes;
constexpr int32_t kBoxFields = kBoxYaw + 1;

// A box's frame: the numbers that testing points against it takes. In the box's own axes it ends at
// "high" from its origin. It starts at minus that, or at 0 along z if it stands on its origin.
// Least and most bound it in the x and y of the points.
constexpr int32_t kOrigin = 0;
constexpr int32_t kHigh = kOrigin + kAxes;
constexpr int32_t kSin = kHigh + kAxes;
constexpr int32_t kCos = kSin + 1;
constexpr int32_t kLeast = kCos + 1;
constexpr int32_t kMost = kLeast + kPlaneAxes;
constexpr int32_t kFrameFields = kMost + kPlaneAxes;

constexpr int32_t kFillBytes = 8 * 1024;  // Of one copy that fills an output.

// Tiles of whole bank periods keep the operands of an instruction out of each other's way.
constexpr int32_t kTileUnit = kBankPeriodBytes / kLaneBytes;
constexpr int32_t kMostTilePoints = 8192;  // Within the limits of every instruction.

// The bytes that a comparison of this many lanes writes, rounded up to whole blocks.
TAO_HOST_DEVICE constexpr int32_t BitBytes(int32_t lanes) {
  return CeilDiv(lanes, kByteBits * kBlockBytes) * kBlockBytes;
}

struct PointTileBuffers : UbBudget {
  TAO_HOST_DEVICE PointTileBuffers(int32_t tile_points, int32_t plane_count)
      : planes(Buffer(plane_count * tile_points * kLaneBytes)),
        ramp(Buffer(tile_points * kLaneBytes)),
        points(Buffer((tile_points * kAxes + kRepeatLanes) * kLaneBytes)),
        extremes(Buffer(2 * kBlockBytes)) {}
  UbBuffer planes, ramp, points, extremes;
};

}  // namespace boxes
}  // namespace tao
