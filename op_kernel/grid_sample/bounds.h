// The least and greatest cell of any run of whole groups of a tile.
#pragma once

#include "kernel_operator.h"

#include "points.h"

namespace tao::grid_sample {

template <int32_t kRank>
struct CellRange {
  int64_t least[kRank];
  int64_t greatest[kRank];
};

template <int32_t kRank>
class Bounds {
 public:
  __aicore__ inline Bounds(AscendC::TPipe& pipe, int32_t array_lanes)
      : groups_(array_lanes / kGroupLanes),
        least_(Reserve<float>(pipe, kRank * groups_)),
        greatest_(Reserve<float>(pipe, kRank * groups_)),
        result_(Reserve<float>(pipe, 2 * kBlock)) {}

  // Reduces the cells, whose arrays follow one another, to one value for each group and axis.
  __aicore__ inline void Summarise(const Floats& cells, const Floats& scratch) {
    const int32_t repeats = kRank * groups_;
    AscendC::BlockReduceMin(scratch, cells, repeats, kGroupLanes, 1, 1, kBlocksPerRepeat);
    AscendC::BlockReduceMin(least_, scratch, repeats / kBlock, kGroupLanes, 1, 1, kBlocksPerRepeat);
    AscendC::BlockReduceMax(scratch, cells, repeats, kGroupLanes, 1, 1, kBlocksPerRepeat);
    AscendC::BlockReduceMax(greatest_, scratch, repeats / kBlock, kGroupLanes, 1, 1,
                            kBlocksPerRepeat);
  }

  __aicore__ inline CellRange<kRank> Of(Lanes lanes) {
    const uint64_t chosen = (uint64_t{1} << lanes.count / kGroupLanes) - 1;
    const uint64_t mask[2] = {chosen << lanes.first / kGroupLanes, 0};
    constexpr AscendC::ReduceOrder kValue = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
    AscendC::WholeReduceMin(result_, least_, mask, kRank, 1, 1, groups_ / kBlock, kValue);
    AscendC::WholeReduceMax(result_[kBlock], greatest_, mask, kRank, 1, 1, groups_ / kBlock,
                            kValue);
    Await<AscendC::HardEvent::V_S>();
    CellRange<kRank> range;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      range.least[axis] = static_cast<int64_t>(result_.GetValue(axis));
      range.greatest[axis] = static_cast<int64_t>(result_.GetValue(kBlock + axis));
    }
    return range;
  }

 private:
  static constexpr int32_t kBlock = kPerBlock<float>;

  const int32_t groups_;  // Fewer than 64, so that a mask can choose among them.
  const Floats least_;
  const Floats greatest_;
  const Floats result_;
};

}  // namespace tao::grid_sample
