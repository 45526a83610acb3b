// The corners of a tile's points in one image: for each axis an array with each point's first tap,
// a whole number in or just outside the image. Any op that has positions in pixels starts here.
#pragma once

#include "kernel_operator.h"

#include "padding.h"

namespace tao::sampling {

// The least and greatest of some corners.
template <int32_t kRank>
struct Reach {
  float least[kRank];
  float greatest[kRank];
};

// Whether the padding is constant, and these corners have no tap in the image.
template <int32_t kRank>
__aicore__ inline bool IsLost(const Geometry& geometry, const Reach<kRank>& reach) {
  bool is_lost = false;
  for (int32_t axis = 0; axis < kRank; ++axis) {
    is_lost |= IntegerOf(reach.greatest[axis]) + geometry.taps <= 0 ||
               IntegerOf(reach.least[axis]) >= geometry.axes[axis].size;
  }
  return is_lost && geometry.axes[0].padding == Padding::kConstant;
}

// Of the linear filter's two rows of taps, at most one is in such an image.
__aicore__ inline bool HasOneRow(const Geometry& geometry) {
  return geometry.rank == 2 && geometry.axes[1].size == 1 && geometry.taps == 2 &&
         geometry.zero_outside;
}

// It only borrows its arrays, so an op can make one for each geometry.
template <int32_t kRank>
class Corners {
 public:
  __aicore__ inline Corners(const Geometry& geometry, const Arrays& arrays, int32_t lanes,
                            const Scratch& scratch)
      : geometry_(geometry), arrays_(arrays), lanes_(lanes), scratch_(scratch) {}

  __aicore__ inline const Geometry& geometry() const { return geometry_; }
  __aicore__ inline const Arrays& arrays() const { return arrays_; }
  __aicore__ inline Floats operator[](int32_t axis) const { return arrays_[axis]; }

  // The scalar unit must first wait for the vector pipe.
  __aicore__ inline int64_t At(int32_t lane, int32_t axis) const {
    return IntegerOf(arrays_[axis].GetValue(lane));
  }

  // Pads the positions, an array for each axis, and leaves their fractions in their place.
  __aicore__ inline void Find(const Arrays& positions) const {
    for (int32_t axis = 0; axis < kRank; ++axis) PadderOf<false>(axis, positions, {}).Run();
  }

  // The same, with the derivative of each fraction by its coordinate.
  __aicore__ inline void FindWithSlopes(const Arrays& positions, const Arrays& slopes) const {
    for (int32_t axis = 0; axis < kRank; ++axis)
      PadderOf<true>(axis, positions, slopes[axis]).Run();
  }

  // The same for finite positions that need no padding. Their corners may be far outside.
  __aicore__ inline void FindUnpadded(const Arrays& positions) const {
    for (int32_t axis = 0; axis < kRank; ++axis) {
      PadderOf<false>(axis, positions, {}).SplitOffCorners();
    }
  }

  // If the image HasOneRow: makes that row each point's first, so that the second can be skipped.
  __aicore__ inline void StartAtTheRow(const Arrays& fractions) const {
    AscendC::CompareScalar(scratch_.bits, arrays_[1], -1.0f, AscendC::CMPMODE::NE, lanes_);
    SubtractFrom(scratch_.first, 1.0f, fractions[1], lanes_);
    KeepOr(fractions[1], scratch_.bits, fractions[1], scratch_.first, lanes_);
    KeepOr(arrays_[1], scratch_.bits, arrays_[1], 0.0f, lanes_);
  }

  // Minus the most taps that a lane has outside the image along one axis. So it is 0 for a point
  // well inside, and -taps or less for one that is lost. Of the scratch, it takes the second array.
  __aicore__ inline void CountMisses(const Floats& misses, Lanes lanes) const {
    const Floats to_last = scratch_.second;
    AscendC::Duplicate(misses, 0.0f, lanes.count);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats corner = arrays_[axis][lanes.first];
      SubtractFrom(to_last, FloatOf(geometry_.axes[axis].size - geometry_.taps), corner,
                   lanes.count);
      AscendC::Min(misses, misses, to_last, lanes.count);
      AscendC::Min(misses, misses, corner, lanes.count);
    }
  }

 private:
  template <bool kSlopes>
  __aicore__ inline AxisPadder<kSlopes> PadderOf(int32_t axis, const Arrays& positions,
                                                 const Floats& slopes) const {
    return {geometry_, geometry_.axes[axis], positions[axis], arrays_[axis], slopes, scratch_,
            lanes_};
  }

  const Geometry& geometry_;
  const Arrays arrays_;
  const int32_t lanes_;
  const Scratch& scratch_;
};

}  // namespace tao::sampling
