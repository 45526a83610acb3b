// Padding: brings a position, however wild, to where its taps are in the image or just outside it.
//
// Under constant padding they are then at most 4 pixels outside. Under the others at least one is
// inside, and so is the pixel that each of the rest stands for, except across the seam of wrap.
#pragma once

#include "kernel_operator.h"

#include "../arrays.h"

namespace tao::sampling {

// The pixel that a tap stands for. Not for constant padding.
__aicore__ inline int64_t PadIndex(int64_t tap, const Axis& axis) {
  const int64_t last = axis.size - 1;
  const int64_t repeats_edge = axis.padding == Padding::kSymmetric ? 1 : 0;
  if (tap >= 0 && tap <= last) return tap;
  if (axis.padding == Padding::kBorder) return tap < 0 ? 0 : last;
  if (axis.padding == Padding::kWrap) return tap - axis.size;  // Its taps are never negative.
  return tap < 0 ? -repeats_edge - tap : 2 * last + repeats_edge - tap;
}

// Adds the period to the whole numbers that are below 0.
__aicore__ inline void LiftNegatives(const Floats& values, const Floats& spare, float period,
                                     int32_t count) {
  AscendC::Mins(spare, values, 0.0f, count);
  AscendC::Maxs(spare, spare, -1.0f, count);
  AscendC::Axpy(values, spare, -period, count);
}

// One axis of some lanes. With kSlopes it also finds the derivative of each fraction by the
// coordinate that the position came from.
template <bool kSlopes>
struct AxisPadder {
  const Geometry& geometry;
  const Axis& axis;
  const Floats x;  // Comes as the position, and leaves as the fraction beyond the tap before it.
  const Floats corners;
  const Floats slopes;
  const Scratch& scratch;
  const int32_t count;

  __aicore__ inline void Run() const {
    const bool folds = axis.padding != Padding::kConstant && axis.padding != Padding::kBorder;
    if constexpr (kSlopes) AscendC::Duplicate(slopes, axis.scale, count);
    if (folds && !geometry.pads_positions) {
      ReplaceNonFinite();
      SplitOffCorners();
      FoldCorners();
    } else {
      if (folds) MirrorPositions();
      Clamp();
      SplitOffCorners();
    }
  }

  // All that there is to do for a position which needs no padding.
  __aicore__ inline void SplitOffCorners() const {
    if (geometry.taps == 1) return Round(corners, x, scratch.first, count);
    Floor(corners, x, scratch.first, count);
    AscendC::Sub(x, x, corners, count);
    if (geometry.taps == 4) AscendC::Adds(corners, corners, -1.0f, count);
  }

 private:
  // Where the scratch bit is clear.
  __aicore__ inline void Replace(float position) const {
    KeepOr(x, scratch.bits, x, position, count);
    if constexpr (kSlopes) KeepOr(slopes, scratch.bits, slopes, 0.0f, count);
  }

  // NaN fails every comparison. Under a mirror, infinity has become NaN by now.
  __aicore__ inline void Clamp() const {
    const bool home_is_lowest = axis.home == axis.lowest;
    if (home_is_lowest) {
      AscendC::CompareScalar(scratch.bits, x, axis.lowest, AscendC::CMPMODE::GT, count);
    } else {
      AscendC::CompareScalar(scratch.bits, x, -kInfinity, AscendC::CMPMODE::GE, count);
    }
    Replace(axis.home);
    if constexpr (kSlopes) {
      if (!home_is_lowest) {
        AscendC::CompareScalar(scratch.bits, x, axis.lowest, AscendC::CMPMODE::GT, count);
        Replace(axis.lowest);
      }
      AscendC::CompareScalar(scratch.bits, x, axis.highest, AscendC::CMPMODE::LT, count);
      Replace(axis.highest);
    } else {
      if (!home_is_lowest) AscendC::Maxs(x, x, axis.lowest, count);
      AscendC::Mins(x, x, axis.highest, count);
    }
  }

  __aicore__ inline void ReplaceNonFinite() const {
    constexpr float kFar = 1e15f;  // Beyond any image, and folding it cannot overflow.
    AscendC::Abs(scratch.first, x, count);
    AscendC::CompareScalar(scratch.bits, scratch.first, kFar, AscendC::CMPMODE::LT, count);
    Replace(axis.home);
  }

  // Takes whole periods off the values, which leaves them within half a period of the centre.
  __aicore__ inline void DropPeriods(const Floats& values) const {
    AscendC::Adds(scratch.first, values, -axis.centre, count);
    AscendC::Muls(scratch.first, scratch.first, axis.inverse_period, count);
    Round(scratch.first, scratch.first, scratch.second, count);
    AscendC::Axpy(values, scratch.first, -axis.period, count);
  }

  // Turns the values that are below the centre about it. If `marks`, the rest get their bit set.
  __aicore__ inline void Mirror(const Floats& values, bool marks) const {
    if (marks)
      AscendC::CompareScalar(scratch.bits, values, axis.centre, AscendC::CMPMODE::GE, count);
    SubtractFrom(scratch.first, 2 * axis.centre, values, count);
    AscendC::Max(values, values, scratch.first, count);
    if constexpr (kSlopes) {
      AscendC::Muls(scratch.first, slopes, -1.0f, count);
      KeepOr(slopes, scratch.bits, slopes, scratch.first, count);
    }
  }

  __aicore__ inline void MirrorPositions() const {
    DropPeriods(x);
    Mirror(x, kSlopes);
  }

  // Folding the corner, and not the position, keeps the fraction exact and a tie on its side.
  __aicore__ inline void FoldCorners() const {
    DropPeriods(corners);
    if (axis.padding != Padding::kWrap) {
      Mirror(corners, kSlopes || geometry.taps > 1);
      if (geometry.taps > 1) {
        SubtractFrom(scratch.first, 1.0f, x, count);
        KeepOr(x, scratch.bits, x, scratch.first, count);
      }
    }
    // Only for positions of many millions, which floats fold inexactly.
    AscendC::Maxs(corners, corners, axis.lowest, count);
    AscendC::Mins(corners, corners, axis.highest, count);
  }
};

}  // namespace tao::sampling
