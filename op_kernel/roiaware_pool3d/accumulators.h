// The running maxima or sums of the voxels being pooled: one row of channels in each slot.
#pragma once

#include "kernel_operator.h"

#include "../common/convert.h"
#include "../roiaware_pool3d_tiling.h"
#include "lanes.h"

namespace tao {
namespace roiaware {

class Accumulators {
 public:
  __aicore__ inline explicit Accumulators(const RoiawarePool3dTiling& tiling)
      : lanes_(tiling.row_lanes),
        compared_lanes_(RoundUp(lanes_, kRepeatLanes)),
        average_(tiling.average),
        with_argmax_(tiling.with_indices && !tiling.average),
        // The first mode is cheaper, but has bits for one repeat only.
        select_mode_(lanes_ <= kRepeatLanes ? AscendC::SELMODE::VSEL_CMPMASK_SPR
                                            : AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE) {
    values_ = Reserve<float>(tiling.slots * lanes_ + kRepeatLanes);
    if (with_argmax_) argmax_ = Reserve<int32_t>(tiling.slots * lanes_);
    scratch_ = Reserve<float>(tiling.batch_rows * lanes_);
    bits_ = Reserve<uint8_t>(BitBytes(tiling.batch_rows * lanes_));
  }

  __aicore__ inline bool with_argmax() const { return with_argmax_; }
  __aicore__ inline AscendC::LocalTensor<int32_t> argmax(int32_t slot) const {
    return argmax_[slot * lanes_];
  }

  __aicore__ inline void Clear(int32_t slots) {
    AscendC::Duplicate(values_, average_ ? 0.0f : -kInfinity, slots * lanes_);
    if (with_argmax_) AscendC::Duplicate(argmax_, -1, slots * lanes_);
  }

  // Up to a repeat past the end of `row` is read, and ignored.
  __aicore__ inline void Add(int32_t slot, const AscendC::LocalTensor<float>& row, int32_t point) {
    const auto value = values_[slot * lanes_];
    if (average_) return AscendC::Add(value, value, row, lanes_);
    // Unlike Max, a strict comparison skips NaN and lets the first of two zeros win.
    AscendC::Compare(bits_, row, value, AscendC::CMPMODE::GT, compared_lanes_);
    AscendC::Select(value, bits_, row, value, select_mode_, lanes_);
    if (!with_argmax_) return;
    const auto winner = As<float>(argmax(slot));  // Select takes only floats, and moves their bits.
    AscendC::Duplicate(As<int32_t>(scratch_), point, lanes_);
    AscendC::Select(winner, bits_, scratch_, winner, select_mode_, lanes_);
  }

  // The results of up to a batch of slots, given the number of points in each.
  __aicore__ inline void Finish(const AscendC::LocalTensor<float>& results, int32_t first_slot,
                                int32_t slots, const int32_t* counts) {
    const auto values = values_[first_slot * lanes_];
    const int32_t lanes = slots * lanes_;
    if (average_) {
      for (int32_t i = 0; i < slots; ++i) {
        AscendC::Duplicate(scratch_[i * lanes_], static_cast<float>(counts[i]), lanes_);
      }
      AscendC::Div(results, values, scratch_, lanes);
    } else {
      AscendC::CompareScalar(bits_, values, -kInfinity, AscendC::CMPMODE::GT,
                             RoundUp(lanes, kRepeatLanes));
      AscendC::Select(results, bits_, values, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                      lanes);
    }
  }

 private:
  const int32_t lanes_;
  const int32_t compared_lanes_;
  const bool average_;
  const bool with_argmax_;
  const AscendC::SELMODE select_mode_;
  AscendC::LocalTensor<float> values_;
  AscendC::LocalTensor<int32_t> argmax_;
  AscendC::LocalTensor<float> scratch_;
  AscendC::LocalTensor<uint8_t> bits_;
};

}  // namespace roiaware
}  // namespace tao
