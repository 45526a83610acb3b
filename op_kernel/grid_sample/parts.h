// Divides a tile into parts whose corners lie in a box that is worth loading.
#pragma once

#include "kernel_operator.h"

#include "image.h"

namespace tao::grid_sample {

template <int32_t kRank>
struct Part {
  Lanes lanes;
  Box<kRank> box;
  bool has_box;
  bool omits_lost;  // The box leaves out the points that have no corner in the image.
  int32_t cycles;   // Roughly what fetching one channel takes.
};

template <typename E, typename G, int32_t kRank>
class Parts {
 public:
  __aicore__ inline Parts(AscendC::TPipe& pipe, const GridSampleTiling& tiling,
                          const Image<E, kRank>& image, Points<G, kRank>& points)
      : tiling_(tiling),
        image_(image),
        points_(points),
        lanes_(tiling.planar.tiles.lanes),
        groups_(tiling.planar.tiles.array_lanes / kGroupLanes),
        least_(Reserve<float>(pipe, kBoundsBytes / sizeof(float))),
        greatest_(least_[kRank * groups_]),
        range_(greatest_[kRank * groups_]) {}

  // Starts on the tile whose points have just been located.
  __aicore__ inline void Begin() {
    first_ = 0;
    part_lanes_ = lanes_;
    omits_lost_ = false;
    BoundGroups();
  }

  __aicore__ inline bool done() const { return first_ == lanes_; }

  __aicore__ inline Part<kRank> Next() {
    Part<kRank> part;
    while (true) {
      part.lanes = {first_, Smaller(part_lanes_, lanes_ - first_)};
      part.omits_lost = omits_lost_;
      const CellRange range = RangeOf(part.lanes);
      part.has_box = FitBox(range, part);
      if (part.has_box) break;
      if (!omits_lost_ && HasLostPoints(range)) {
        // Grids mark invalid points with NaN or a value far outside, which stretches the box.
        omits_lost_ = true;
        BoundGroups();
      } else if (part.lanes.count > kSmallestPart) {
        part_lanes_ = RoundUp(part.lanes.count / 2, kGroupLanes);
      } else {
        part.lanes.count = lanes_ - first_;
        part.cycles = PatchCycles(part.lanes);
        break;
      }
    }
    first_ += part.lanes.count;
    return part;
  }

 private:
  static constexpr int32_t kBlock = kPerBlock<float>;
  static constexpr int32_t kMostGroups = kMostPlanarLanes / kGroupLanes;
  static_assert(kMostGroups < kPerRepeat<float>, "one mask chooses among the groups");
  static_assert(2 * (kRank * kMostGroups + kBlock) * sizeof(float) <= kBoundsBytes);
  // Below this, the fixed cost of a part's instructions is more than patches would take.
  static constexpr int32_t kSmallestPart = 2 * kGroupLanes;

  struct CellRange {
    int64_t least[kRank];
    int64_t greatest[kRank];
  };

  __aicore__ inline int32_t PatchCycles(Lanes lanes) const {
    return lanes.count * (kRank == 3 ? tiling_.taps : 1) * kCopyCycles;
  }

  // Reduces the cells to their least and greatest in each group, by way of those in each block.
  __aicore__ inline void BoundGroups() {
    const Bits live = omits_lost_ ? points_.MarkLive({0, lanes_}) : Bits();
    const Floats lows = points_.scratch(1);
    const Floats highs = lows[kRank * groups_ * kBlock];
    const int32_t repeats = lanes_ / kGroupLanes;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const int32_t at = axis * groups_ * kBlock;
      AscendC::BlockReduceMin(lows[at], Cells(axis, live, tiling_.axes[axis].highest), repeats,
                              kGroupLanes, 1, 1, kBlocksPerRepeat);
      AscendC::BlockReduceMax(highs[at], Cells(axis, live, tiling_.axes[axis].lowest), repeats,
                              kGroupLanes, 1, 1, kBlocksPerRepeat);
    }
    const int32_t blocks = kRank * groups_ / kBlock;
    AscendC::BlockReduceMin(least_, lows, blocks, kGroupLanes, 1, 1, kBlocksPerRepeat);
    AscendC::BlockReduceMax(greatest_, highs, blocks, kGroupLanes, 1, 1, kBlocksPerRepeat);
  }

  __aicore__ inline Floats Cells(int32_t axis, const Bits& live, float in_place_of_lost) const {
    if (!omits_lost_) return points_.cells(axis);
    AscendC::Select(points_.scratch(0), live, points_.cells(axis), in_place_of_lost,
                    AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, lanes_);
    return points_.scratch(0);
  }

  __aicore__ inline CellRange RangeOf(Lanes lanes) const {
    const uint64_t chosen = (uint64_t{1} << (lanes.count / kGroupLanes)) - 1;
    const uint64_t mask[2] = {chosen << (lanes.first / kGroupLanes), 0};
    constexpr AscendC::ReduceOrder kValue = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
    AscendC::WholeReduceMin(range_, least_, mask, kRank, 1, 1, groups_ / kBlock, kValue);
    AscendC::WholeReduceMax(range_[kBlock], greatest_, mask, kRank, 1, 1, groups_ / kBlock, kValue);
    Await<AscendC::HardEvent::V_S>();
    CellRange range;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      range.least[axis] = static_cast<int64_t>(range_.GetValue(axis));
      // The two cross if every point is omitted.
      range.greatest[axis] =
          Larger(range.least[axis], static_cast<int64_t>(range_.GetValue(kBlock + axis)));
    }
    return range;
  }

  __aicore__ inline bool HasLostPoints(const CellRange& range) const {
    bool any = false;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      any |= range.least[axis] <= -tiling_.taps || range.greatest[axis] >= tiling_.axes[axis].size;
    }
    return any && tiling_.has_32_bit_addresses;
  }

  // Whether the range's box fits UB and is quicker to load than the part's patches.
  __aicore__ inline bool FitBox(const CellRange& range, Part<kRank>& part) const {
    int64_t bytes = sizeof(E);
    int64_t rows = 1;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const int64_t extent = range.greatest[axis] - range.least[axis] + tiling_.taps;
      bytes = axis == 0 ? RoundUp(bytes * extent, kBlockBytes) : bytes * extent;
      if (bytes > tiling_.planar.arena_bytes) return false;
      if (axis > 0) rows *= extent;
      part.box.low[axis] = range.least[axis];
      part.box.extent[axis] = extent;
    }
    if (rows > kMaxBursts) return false;
    image_.LayOut(part.box);
    part.cycles = kLatencyCycles + Larger(rows * kBurstCycles, bytes / kL2BytesPerCycle);
    return part.cycles <= PatchCycles(part.lanes);
  }

  const GridSampleTiling& tiling_;
  const Image<E, kRank>& image_;
  Points<G, kRank>& points_;
  const int32_t lanes_;
  const int32_t groups_;
  const Floats least_;
  const Floats greatest_;
  const Floats range_;
  int32_t first_;
  int32_t part_lanes_;
  bool omits_lost_;
};

}  // namespace tao::grid_sample
