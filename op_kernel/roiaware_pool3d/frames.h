// Step 1: turns each section's box into the numbers that the search needs.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "lanes.h"
#include "sincos.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

constexpr int32_t kX = 0;
constexpr int32_t kY = 1;
constexpr int32_t kZ = 2;
constexpr int32_t kPlaneAxes = 2;

// A row of `rois`.
constexpr int32_t kRoiOrigin = 0;
constexpr int32_t kRoiSize = kRoiOrigin + kAxes;
constexpr int32_t kRoiYaw = kRoiSize + kAxes;
constexpr int32_t kRoiFields = kRoiYaw + 1;

// A frame. In the box's own axes, measured from its origin, the box runs from low to low + size.
// Least and most bound it in the x and y of the points.
constexpr int32_t kOrigin = 0;
constexpr int32_t kLow = kOrigin + kAxes;
constexpr int32_t kSize = kLow + kAxes;
constexpr int32_t kLeast = kSize + kAxes;
constexpr int32_t kMost = kLeast + kPlaneAxes;
constexpr int32_t kSin = kMost + kPlaneAxes;
constexpr int32_t kCos = kSin + 1;
constexpr int32_t kSection = kCos + 1;  // Its number within the box, as an int32.
static_assert(kSection + 1 == kFrameFields);

__aicore__ inline float Magnitude(float value) { return value < 0 ? -value : value; }

__aicore__ inline void MakeFrame(const AscendC::LocalTensor<float>& frame,
                                 const AscendC::LocalTensor<float>& roi, bool origin_at_center) {
  float origin[kAxes];
  float half_size[kAxes];
  bool holds_points = Magnitude(roi.GetValue(kRoiYaw)) < kInfinity;
  for (int32_t axis = 0; axis < kAxes; ++axis) {
    const float size = roi.GetValue(kRoiSize + axis);
    origin[axis] = roi.GetValue(kRoiOrigin + axis);
    half_size[axis] = size * 0.5f;
    holds_points &= Magnitude(origin[axis]) < kInfinity && size > 0 && size < kInfinity;
    frame.SetValue(kOrigin + axis, origin[axis]);
    frame.SetValue(kLow + axis, axis == kZ && !origin_at_center ? 0.0f : -half_size[axis]);
    frame.SetValue(kSize + axis, size);
  }
  const SinCos yaw = SinCosOf(As<uint32_t>(roi).GetValue(kRoiYaw));
  frame.SetValue(kSin, yaw.sin);
  frame.SetValue(kCos, yaw.cos);

  // The slack is far above the exact test's rounding errors, so no point that passes is cut off.
  constexpr float kSlack = 1.0f / 65536;
  for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
    const float reach = half_size[axis] * (Magnitude(yaw.cos) + kSlack) +
                        half_size[kY - axis] * (Magnitude(yaw.sin) + kSlack);
    frame.SetValue(kLeast + axis, holds_points ? origin[axis] - reach : kInfinity);
    frame.SetValue(kMost + axis, holds_points ? origin[axis] + reach : -kInfinity);
  }
}

// Writes this core's share of the frames of `count` sections.
__aicore__ inline void WriteFrames(const RoiawarePool3dTiling& tiling,
                                   const AscendC::GlobalTensor<float>& rois, int64_t first_section,
                                   int32_t count, const Workspace& workspace) {
  const Range share = CoreShare(count);
  const int32_t sections = share.end - share.begin;
  if (sections == 0) return;
  const int64_t first = first_section + share.begin;
  const int64_t first_box = first / tiling.sections_per_box;
  const int32_t boxes = CeilDiv(first + sections, tiling.sections_per_box) - first_box;
  const auto local_rois = Reserve<float>(boxes * kRoiFields);
  const auto frames = Reserve<float>(sections * kFrameFields);
  CopyIn(local_rois, rois[first_box * kRoiFields], boxes * kRoiFields);
  for (int32_t i = 0; i < sections; ++i) {
    const int32_t box = (first + i) / tiling.sections_per_box - first_box;
    const auto frame = frames[i * kFrameFields];
    MakeFrame(frame, local_rois[box * kRoiFields], tiling.origin_at_center);
    As<int32_t>(frame).SetValue(kSection,
                                static_cast<int32_t>((first + i) % tiling.sections_per_box));
  }
  CopyOut(workspace.frames[share.begin * kFrameFields], frames, sections * kFrameFields);
}

}  // namespace roiaware
}  // namespace tao
