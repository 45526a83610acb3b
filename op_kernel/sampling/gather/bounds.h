// The least and greatest corners among some lanes, which the vector pipe finds for the scalar unit.
#pragma once

#include "kernel_operator.h"

#include "../locate/corners.h"

namespace tao::sampling {

// A reduction gives the extreme of each repeat, and then its index.
constexpr int32_t kReducedFloats = 2;

// It can bound two sets of lanes at once.
template <int32_t kRank>
class Bounds {
 public:
  __aicore__ inline explicit Bounds(const Floats& buffer)
      : least_(buffer),
        greatest_(buffer[kSets * kRank * kRepeatLanes]),
        results_(greatest_[kSets * kRank * kRepeatLanes]) {}

  // As set 0.
  __aicore__ inline void Find(const Corners<kRank>& corners, Lanes lanes) {
    Begin(1);
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis)
      Add(0, axis, corners[axis][lanes.first], lanes.count);
    End();
  }

  __aicore__ inline void Begin(int32_t sets) {
    repeats_ = sets * kRank;
    AscendC::Duplicate(least_, kInfinity, repeats_ * kRepeatLanes);
    AscendC::Duplicate(greatest_, -kInfinity, repeats_ * kRepeatLanes);
  }

  // A running minimum in one repeat starts much sooner than a reduction does.
  __aicore__ inline void Add(int32_t set, int32_t axis, const Floats& corners,
                             int32_t count) const {
    const AscendC::BinaryRepeatParams running(1, 1, 1, 0, kBlocksPerRepeat, 0);
    const int32_t at = (set * kRank + axis) * kRepeatLanes;
    const uint64_t mask = kRepeatLanes;
    const uint8_t repeats = static_cast<uint32_t>(count) / kRepeatLanes;
    AscendC::Min(least_[at], corners, least_[at], mask, repeats, running);
    AscendC::Max(greatest_[at], corners, greatest_[at], mask, repeats, running);
  }

  // Waits for the result. A flag to the scalar pipe must not be held across other work, since the
  // compiler's own events use the same ids.
  __aicore__ inline void End() const {
    AscendC::WholeReduceMin(results_, least_, kRepeatLanes, repeats_, 1, 1, kBlocksPerRepeat);
    AscendC::WholeReduceMax(results_[kResults], greatest_, kRepeatLanes, repeats_, 1, 1,
                            kBlocksPerRepeat);
    Await<AscendC::HardEvent::V_S>();
  }

  __aicore__ inline float Least(int32_t set, int32_t axis) const {
    return results_.GetValue((set * kRank + axis) * kReducedFloats);
  }
  __aicore__ inline float Greatest(int32_t set, int32_t axis) const {
    return results_.GetValue(kResults + (set * kRank + axis) * kReducedFloats);
  }
  __aicore__ inline Reach<kRank> Of(int32_t set) const {
    Reach<kRank> reach;
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      reach.least[axis] = Least(set, axis);
      reach.greatest[axis] = Greatest(set, axis);
    }
    return reach;
  }

 private:
  static constexpr int32_t kSets = 2;
  static constexpr int32_t kResults = RoundUp(kSets * kRank * kReducedFloats, kPerBlock<float>);

  const Floats least_;
  const Floats greatest_;
  const Floats results_;
  int32_t repeats_ = 0;
};

}  // namespace tao::sampling
