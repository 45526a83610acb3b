// The running maxima or sums of the voxels being pooled: one row of channels in each slot.
#pragma once

#include "kernel_operator.h"

#include "../../common/divide.h"
#include "voxel_table.h"

namespace tao {
namespace roiaware {

// A point that its voxel keeps.
struct Member {
  int64_t entry;  // The voxel's in the table, just after it took this point.
  int32_t key;
  int32_t point;
};

class Accumulators {
 public:
  __aicore__ inline Accumulators(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers)
      : tiling_(tiling),
        lanes_(tiling.row_lanes),
        compared_lanes_(RoundUp(lanes_, kRepeatLanes)),
        // The first mode is cheaper, but has bits for one repeat only.
        select_mode_(lanes_ <= kRepeatLanes ? AscendC::SELMODE::VSEL_CMPMASK_SPR
                                            : AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE),
        values_(ReserveForStep<float>(buffers.values)),
        companions_(ReserveForStep<float>(buffers.companions)),
        scratch_(ReserveForStep<float>(buffers.scratch)),
        division_(ReserveForStep<float>(buffers.division)),
        bits_(ReserveForStep<uint8_t>(buffers.bits)) {}

  __aicore__ inline const AscendC::LocalTensor<float>& values() const { return values_; }
  __aicore__ inline AscendC::LocalTensor<int32_t> argmax() const {
    return As<int32_t>(companions_);
  }
  // Room for a batch, which any call may overwrite.
  __aicore__ inline const AscendC::LocalTensor<float>& scratch() const { return scratch_; }
  __aicore__ inline const AscendC::LocalTensor<uint8_t>& bits() const { return bits_; }

  __aicore__ inline void Clear(int32_t slots) {
    AscendC::Duplicate(values_, tiling_.average ? 0.0f : -kInfinity, slots * lanes_);
    if (tiling_.with_argmax) AscendC::Duplicate(argmax(), -1, slots * lanes_);
    if (tiling_.with_compensation) AscendC::Duplicate(companions_, 0.0f, slots * lanes_);
  }

  // Takes a row for each member, and may overwrite it. Up to a repeat past the last is read, and
  // ignored. Each case has its own loop, since the scalar unit's time in them bounds the kernel.
  __aicore__ inline void Add(const Member* first, const Member* end,
                             AscendC::LocalTensor<float> row) {
    const int32_t pitch = lanes_;
    if (tiling_.with_compensation) {
      for (; first != end; ++first, row = row[pitch]) AddWithCompensation(*first, row);
    } else if (tiling_.average) {
      for (; first != end; ++first, row = row[pitch]) AddPlainly(*first, row);
    } else if (tiling_.with_argmax) {
      for (; first != end; ++first, row = row[pitch]) KeepHigherAndItsPoint(*first, row);
    } else {
      for (; first != end; ++first, row = row[pitch]) KeepHigher(*first, row);
    }
  }

  // The results of up to a batch of slots, whose rows are then spent.
  __aicore__ inline void Finish(const AscendC::LocalTensor<float>& results, const VoxelTable& table,
                                int32_t first_slot, int32_t slots) {
    const auto values = values_[first_slot * lanes_];
    if (tiling_.average) return DivideByCounts(results, values, table, first_slot, slots);
    const int32_t lanes = slots * lanes_;
    AscendC::CompareScalar(bits_, values, -kInfinity, AscendC::CMPMODE::GT,
                           RoundUp(lanes, kRepeatLanes));
    AscendC::Select(results, bits_, values, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, lanes);
  }

  // Divides a row for each of up to a batch of slots by its number of points. `rows` are spent.
  __aicore__ inline void DivideByCounts(const AscendC::LocalTensor<float>& results,
                                        const AscendC::LocalTensor<float>& rows,
                                        const VoxelTable& table, int32_t first_slot,
                                        int32_t slots) {
    for (int32_t i = 0; i < slots; ++i) {
      const float count = static_cast<float>(table.CountIn(first_slot + i));
      AscendC::Duplicate(scratch_[i * lanes_], count, lanes_);
    }
    const auto second = division_[VoxelBuffers::kBatchBytes / kLaneBytes];
    Divide(results, rows, scratch_, {division_, second, bits_}, slots * lanes_);
  }

 private:
  __aicore__ inline void AddPlainly(const Member& member, const AscendC::LocalTensor<float>& row) {
    const auto sum = values_[VoxelTable::LaneOf(member.entry)];
    AscendC::Add(sum, sum, row, lanes_);
  }

  // A plain sum of millions of terms is off by percents. So after the first few, each term makes up
  // for the rounding error of the one before (Kahan's summation).
  __aicore__ inline void AddWithCompensation(const Member& member,
                                             const AscendC::LocalTensor<float>& row) {
    if (VoxelTable::CountOf(member.entry) <= kPlainTerms) return AddPlainly(member, row);
    const auto sum = values_[VoxelTable::LaneOf(member.entry)];
    const auto excess = companions_[VoxelTable::LaneOf(member.entry)];
    AscendC::Sub(row, row, excess, lanes_);
    AscendC::Add(excess, sum, row, lanes_);
    AscendC::Sub(excess, excess, sum, lanes_);
    AscendC::Add(sum, sum, row, lanes_);
    AscendC::Sub(excess, excess, row, lanes_);
    // An infinite sum has no error to make up for.
    AscendC::Abs(scratch_, excess, lanes_);
    AscendC::CompareScalar(bits_, scratch_, kInfinity, AscendC::CMPMODE::LT, compared_lanes_);
    AscendC::Select(excess, bits_, excess, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, lanes_);
  }

  // Unlike Max, a strict comparison skips NaN and lets the first of two zeros win.
  __aicore__ inline void KeepHigher(const Member& member, const AscendC::LocalTensor<float>& row) {
    const auto highest = values_[VoxelTable::LaneOf(member.entry)];
    AscendC::Compare(bits_, row, highest, AscendC::CMPMODE::GT, compared_lanes_);
    AscendC::Select(highest, bits_, row, highest, select_mode_, lanes_);
  }

  // Select takes only floats, and moves their bits.
  __aicore__ inline void KeepHigherAndItsPoint(const Member& member,
                                               const AscendC::LocalTensor<float>& row) {
    const auto winner = companions_[VoxelTable::LaneOf(member.entry)];
    KeepHigher(member, row);
    AscendC::Duplicate(As<int32_t>(scratch_), member.point, lanes_);
    AscendC::Select(winner, bits_, scratch_, winner, select_mode_, lanes_);
  }

  const RoiawarePool3dTiling& tiling_;
  const int32_t lanes_;
  const int32_t compared_lanes_;
  const AscendC::SELMODE select_mode_;
  const AscendC::LocalTensor<float> values_;
  const AscendC::LocalTensor<float> companions_;  // The points of maxima, or the errors of sums.
  const AscendC::LocalTensor<float> scratch_;
  const AscendC::LocalTensor<float> division_;
  const AscendC::LocalTensor<uint8_t> bits_;
};

}  // namespace roiaware
}  // namespace tao
