// The fill of constant padding. Taps outside the image read 0, so that copies and packing need not
// know of it, and it is added to the result by the share of the weights that those taps have.
#pragma once

#include "kernel_operator.h"

#include "../../common/gm.h"
#include "../locate/corners.h"
#include "../locate/filter.h"

namespace tao::sampling {

class FillValues {
 public:
  __aicore__ inline FillValues(const Fill& fill, GM_ADDR tensor) : fill_(fill) {
    if (fill.is_used && fill.period == 0) tensor_ = GlobalOf<float>(tensor);
  }

  __aicore__ inline bool is_used() const { return fill_.is_used; }

  __aicore__ inline float Of(int64_t channel) const {
    return fill_.period == 0 ? tensor_.GetValue(channel) : fill_.values[channel % fill_.period];
  }

 private:
  const Fill& fill_;
  AscendC::GlobalTensor<float> tensor_;
};

template <int32_t kRank>
class Filler {
 public:
  __aicore__ inline Filler(AscendC::TPipe& pipe, const Fill& fill, GM_ADDR fills,
                           const Tiles& tiles, const Corners<kRank>& corners,
                           const Scratch& scratch)
      : geometry_(corners.geometry()), values_(fill, fills), corners_(corners), scratch_(scratch) {
    const FillBuffers buffers(fill, tiles);
    shares_ = Reserve<float>(pipe, buffers.shares);
    misses_ = Reserve<float>(pipe, buffers.misses);
    inside_ = Reserve<uint8_t>(pipe, buffers.inside);
  }

  __aicore__ inline bool is_used() const { return values_.is_used(); }
  __aicore__ inline float ValueOf(int64_t channel) const {
    return is_used() ? values_.Of(channel) : 0;
  }

  // Finds the fill's share in each of these lanes.
  __aicore__ inline void Weigh(const Weights<kRank>& weights, Lanes lanes) const {
    const int32_t count = lanes.count;
    const Floats misses = misses_[lanes.first];
    corners_.CountMisses(misses, lanes);
    if (geometry_.taps == 1) return;

    const Floats share = shares_[lanes.first];
    const Floats along = scratch_.first;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      SumInside(axis == 0 ? share : along, weights, axis, lanes);
      if (axis > 0) AscendC::Mul(share, share, along, count);
    }
    SubtractFrom(share, 1.0f, share, count);
    AscendC::Mul(misses, misses, share, count);  // Taps without weight do not count as missed.
  }

  // Chooses the lanes that Add works on, among those that have been weighed.
  __aicore__ inline void Choose(Lanes lanes) {
    lanes_ = lanes;
    AscendC::CompareScalar(inside_, misses_[lanes.first], 0.0f, AscendC::CMPMODE::EQ,
                           RoundUp(lanes.count, kRepeatLanes));
  }

  // Points inside keep their bits, even beside a fill of NaN.
  __aicore__ inline void Add(const Floats& sums, int64_t channel) const {
    const int32_t count = lanes_.count;
    if (geometry_.taps == 1) return KeepOr(sums, inside_, sums, values_.Of(channel), count);
    const Floats filled = scratch_.first;
    AscendC::Muls(filled, shares_[lanes_.first], values_.Of(channel), count);
    AscendC::Add(filled, filled, sums, count);
    KeepOr(sums, inside_, sums, filled, count);
  }

 private:
  // The weights of the taps that are in the image along one axis: exactly 0 if there is none.
  __aicore__ inline void SumInside(const Floats& sum, const Weights<kRank>& weights, int32_t axis,
                                   Lanes lanes) const {
    const int32_t count = lanes.count;
    const Floats corners = corners_[axis][lanes.first];
    const Bits bits = scratch_.bits;
    for (int32_t tap = 0; tap < geometry_.taps; ++tap) {
      const Floats weight = tap == 0 ? sum : scratch_.second;
      const float end = FloatOf(geometry_.axes[axis].size - tap);
      AscendC::CompareScalar(bits, corners, static_cast<float>(-tap), AscendC::CMPMODE::GE, count);
      KeepOr(weight, bits, weights.Of(axis, tap)[lanes.first], 0.0f, count);
      AscendC::CompareScalar(bits, corners, end, AscendC::CMPMODE::LT, count);
      KeepOr(weight, bits, weight, 0.0f, count);
      if (tap > 0) AscendC::Add(sum, sum, weight, count);
    }
  }

  const Geometry& geometry_;
  const FillValues values_;
  const Corners<kRank>& corners_;
  const Scratch& scratch_;
  Floats shares_;
  Floats misses_;
  Bits inside_;
  Lanes lanes_ = {};
};

}  // namespace tao::sampling
