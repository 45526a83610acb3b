// A run of points in UB: as they are in GM, split by axis, and their bounds.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "frame.h"
#include "lanes.h"

namespace tao {
namespace boxes {

class PointTile {
 public:
  // The first `plane_count` axes get a vector of their own.
  __aicore__ inline PointTile(const PointTileBuffers& buffers, int32_t capacity,
                              int32_t plane_count)
      : capacity_(capacity),
        plane_count_(plane_count),
        planes_(ReserveForStep<float>(buffers.planes)),
        ramp_(ReserveForStep<int32_t>(buffers.ramp)),
        points_(ReserveForStep<float>(buffers.points)),
        extremes_(ReserveForStep<float>(buffers.extremes)) {
    // CreateVecIndex would take an instruction for each further repeat.
    AscendC::CreateVecIndex(ramp_, 0, kRepeatLanes);
    for (int32_t done = kRepeatLanes; done < capacity; done *= 2) {
      AscendC::Adds(ramp_[done], ramp_, done, Smaller(done, capacity - done));
    }
  }

  // `scratch` has a lane for each point.
  __aicore__ inline void Load(const AscendC::GlobalTensor<float>& points, int32_t count,
                              const AscendC::LocalTensor<int32_t>& scratch) {
    count_ = count;
    Await<AscendC::HardEvent::V_MTE2>();
    CopyIn(points_, points, count * kAxes);
    AscendC::Muls(scratch, ramp_, kAxes * kLaneBytes, count);
    Await<AscendC::HardEvent::MTE2_V>();
    for (int32_t axis = 0; axis < plane_count_; ++axis) {
      AscendC::Gather(plane(axis), points_, As<uint32_t>(scratch), axis * kLaneBytes, count);
    }
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      FindExtremes(plane(axis), count, As<float>(scratch), bounds_.least[axis], bounds_.most[axis]);
    }
  }

  // Both are NaN if any value is.
  __aicore__ inline void FindExtremes(const AscendC::LocalTensor<float>& values, int32_t count,
                                      const AscendC::LocalTensor<float>& scratch, float& least,
                                      float& most) const {
    AscendC::ReduceMin(extremes_, values, scratch, count);
    AscendC::ReduceMax(extremes_[kBlockLanes], values, scratch, count);
    least = extremes_.GetValue(0);
    most = extremes_.GetValue(kBlockLanes);
  }

  __aicore__ inline int32_t count() const { return count_; }
  __aicore__ inline const Bounds& bounds() const { return bounds_; }
  __aicore__ inline const AscendC::LocalTensor<float>& points() const { return points_; }
  __aicore__ inline const AscendC::LocalTensor<int32_t>& ramp() const {
    return ramp_;
  }  // 0, 1, ...
  __aicore__ inline AscendC::LocalTensor<float> plane(int32_t axis) const {
    return planes_[axis * capacity_];
  }

 private:
  const int32_t capacity_;
  const int32_t plane_count_;
  const AscendC::LocalTensor<float> planes_;
  const AscendC::LocalTensor<int32_t> ramp_;
  const AscendC::LocalTensor<float> points_;
  const AscendC::LocalTensor<float> extremes_;
  int32_t count_ = 0;
  Bounds bounds_;
};

}  // namespace boxes
}  // namespace tao
