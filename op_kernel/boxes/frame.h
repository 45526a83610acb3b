// Turns a box into its frame (sizes.h), on the scalar unit.
#pragma once

#include "kernel_operator.h"

#include "lanes.h"
#include "sincos.h"

namespace tao {
namespace boxes {

__aicore__ inline float Magnitude(float value) { return value < 0 ? -value : value; }

// A box that can hold no point gets bounds that hold none, and a top that none is below.
__aicore__ inline void MakeFrame(const AscendC::LocalTensor<float>& frame,
                                 const AscendC::LocalTensor<float>& box, bool origin_at_center) {
  float origin[kAxes];
  float half_size[kAxes];
  bool holds_points = Magnitude(box.GetValue(kBoxYaw)) < kInfinity;
  for (int32_t axis = 0; axis < kAxes; ++axis) {
    const float size = box.GetValue(kBoxSize + axis);
    origin[axis] = box.GetValue(kBoxOrigin + axis);
    half_size[axis] = size * 0.5f;
    holds_points &= Magnitude(origin[axis]) < kInfinity && size > 0 && size < kInfinity;
    frame.SetValue(kOrigin + axis, origin[axis]);
    const bool from_floor = axis == kZ && !origin_at_center;
    frame.SetValue(kHigh + axis, !holds_points ? -kInfinity : from_floor ? size : half_size[axis]);
  }
  const SinCos yaw = SinCosOf(As<uint32_t>(box).GetValue(kBoxYaw));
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

// A rectangle in the x and y of the points.
struct Bounds {
  float least[kPlaneAxes];
  float most[kPlaneAxes];

  // Whether it touches the four numbers at `index`, which are a frame's from kLeast on. NaN touches
  // everything. They are read into `other` only as far as needed.
  __aicore__ inline bool Meets(const AscendC::LocalTensor<float>& frames, int32_t index,
                               Bounds& other) const {
    return MeetsAlong(kX, frames, index, other) && MeetsAlong(kY, frames, index, other);
  }

  __aicore__ inline bool MeetsAlong(int32_t axis, const AscendC::LocalTensor<float>& frames,
                                    int32_t index, Bounds& other) const {
    other.least[axis] = frames.GetValue(index + axis);
    if (other.least[axis] > most[axis]) return false;
    other.most[axis] = frames.GetValue(index + kPlaneAxes + axis);
    return !(other.most[axis] < least[axis]);
  }
};

}  // namespace boxes
}  // namespace tao
