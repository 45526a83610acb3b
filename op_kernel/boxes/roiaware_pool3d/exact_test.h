// Decides whether candidates are in their boxes, and in which voxel. The candidates of many boxes
// are tested together, since most boxes have too few to pay for a hundred instructions of their
// own.
//
// Every product and sum is rounded to float32 by itself, in the order of the reference.
#pragma once

#include "kernel_operator.h"

#include "../../common/divide.h"
#include "../point_tile.h"
#include "buffers.h"

namespace tao {
namespace roiaware {

class ExactTest {
 public:
  __aicore__ inline ExactTest(const RoiawarePool3dTiling& tiling, const SearchBuffers& buffers,
                              const AscendC::LocalTensor<float>& frames, const PointTile& tile)
      : tiling_(tiling),
        frames_(frames),
        points_(tile.points()),
        ramp_(tile.ramp()),
        first_(ReserveForStep<float>(buffers.test_vectors)),
        second_(first_[kTestLanes]),
        third_(second_[kTestLanes]),
        fourth_(third_[kTestLanes]),
        block_frames_(ReserveForStep<int32_t>(buffers.block_frames)),
        block_values_(ReserveForStep<float>(buffers.block_values)),
        bits_(ReserveForStep<uint8_t>(buffers.conditions)) {
    for (int32_t axis = 0; axis < kAxes; ++axis) local_[axis] = fourth_[(1 + axis) * kTestLanes];
  }

  // `candidates` are points of the tile, and `frame_offsets` the byte offsets of their frames, the
  // same throughout a block. `count` is whole blocks. Returns their keys, which mean something
  // where hits() has a bit set. Both last until the next call.
  __aicore__ inline AscendC::LocalTensor<int32_t> Run(
      const AscendC::LocalTensor<int32_t>& candidates,
      const AscendC::LocalTensor<int32_t>& frame_offsets, int32_t count) {
    count_ = count;
    whole_repeats_ = RoundUp(count, kRepeatLanes);
    conditions_ = 0;
    AscendC::Muls(As<int32_t>(first_), ramp_, kBlockBytes, count / kBlockLanes);
    AscendC::Gather(block_frames_, frame_offsets, As<uint32_t>(first_), 0, count / kBlockLanes);

    ToBoxAxes(candidates);
    for (int32_t axis = 0; axis < kAxes; ++axis) ToCells(axis);
    const auto voxels = As<int32_t>(third_);
    Flatten(voxels, As<int32_t>(local_[kX]), As<int32_t>(local_[kY]), As<int32_t>(local_[kZ]));
    if (tiling_.sections_per_box > 1) KeepOwnSection(voxels);
    AndRows(bits_, conditions_, kRowBytes);

    // The shift drops all but the low bits of the product, and with them the section's number.
    const uint32_t unused_bits = kIntBits - tiling_.key_bits;
    AscendC::Muls(voxels, voxels, static_cast<int32_t>(tiling_.key_factor << unused_bits), count);
    AscendC::ShiftRight(As<uint32_t>(voxels), As<uint32_t>(voxels), unused_bits, count);
    return voxels;
  }

  __aicore__ inline const AscendC::LocalTensor<uint8_t>& hits() const { return bits_; }

 private:
  static constexpr int32_t kRowBytes = kTestLanes / kByteBits;

  __aicore__ inline AscendC::LocalTensor<uint8_t> NextCondition() {
    return bits_[conditions_++ * kRowBytes];
  }

  // Gives each candidate one field of its frame. Gather is slow, so it fetches one per block.
  __aicore__ inline void Spread(const AscendC::LocalTensor<float>& lanes, int32_t field) {
    AscendC::Gather(block_values_, frames_, As<uint32_t>(block_frames_), field * sizeof(float),
                    count_ / kBlockLanes);
    AscendC::Brcb(lanes, block_values_, whole_repeats_ / kRepeatLanes,
                  AscendC::BrcbRepeatParams(1, kBlocksPerRepeat));
  }

  __aicore__ inline void ToBoxAxes(const AscendC::LocalTensor<int32_t>& candidates) {
    AscendC::Muls(As<int32_t>(first_), candidates, static_cast<int32_t>(kAxes * sizeof(float)),
                  count_);
    for (int32_t axis = 0; axis < kAxes; ++axis) {
      AscendC::Gather(local_[axis], points_, As<uint32_t>(first_), axis * sizeof(float), count_);
      Spread(second_, kOrigin + axis);
      AscendC::Sub(local_[axis], local_[axis], second_, count_);
    }
    Spread(third_, kSin);
    AscendC::Mul(first_, local_[kX], third_, count_);
    AscendC::Mul(second_, local_[kY], third_, count_);
    Spread(third_, kCos);
    AscendC::Mul(local_[kX], local_[kX], third_, count_);
    AscendC::Mul(local_[kY], local_[kY], third_, count_);
    AscendC::Add(local_[kX], local_[kX], second_, count_);
    AscendC::Sub(local_[kY], local_[kY], first_, count_);
  }

  // Tests one coordinate against both faces, which NaN fails, and replaces it with its cell.
  __aicore__ inline void ToCells(int32_t axis) {
    const auto& coordinate = local_[axis];
    const auto& high = first_;
    const auto order = axis == kZ ? AscendC::CMPMODE::LE : AscendC::CMPMODE::LT;
    Spread(high, kHigh + axis);
    if (axis == kZ && !tiling_.origin_at_center) {
      AscendC::CompareScalar(NextCondition(), coordinate, 0.0f, AscendC::CMPMODE::GE,
                             whole_repeats_);
      AscendC::Compare(NextCondition(), coordinate, high, order, whole_repeats_);
    } else {
      AscendC::Abs(second_, coordinate, count_);
      AscendC::Compare(NextCondition(), second_, high, order, whole_repeats_);
      AscendC::Add(coordinate, coordinate, high, count_);
    }

    const int32_t cells = tiling_.out_size[axis];
    Spread(second_, kVoxelSize + axis);
    const auto spare_bits = bits_[(kMostConditions - 1) * kRowBytes];
    Divide(third_, coordinate, second_, {first_, fourth_, spare_bits}, count_);
    AscendC::Cast(As<int32_t>(coordinate), third_, AscendC::RoundMode::CAST_TRUNC, count_);
    AscendC::Mins(As<int32_t>(coordinate), As<int32_t>(coordinate), cells - 1, count_);
  }

  // In int32 this wraps, and gives the low 32 bits of the voxel's index.
  template <typename T>
  __aicore__ inline void Flatten(const AscendC::LocalTensor<T>& voxels,
                                 const AscendC::LocalTensor<T>& x, const AscendC::LocalTensor<T>& y,
                                 const AscendC::LocalTensor<T>& z) {
    AscendC::Muls(voxels, x, static_cast<T>(tiling_.out_size[kY]), count_);
    AscendC::Add(voxels, voxels, y, count_);
    AscendC::Muls(voxels, voxels, static_cast<T>(tiling_.out_size[kZ]), count_);
    AscendC::Add(voxels, voxels, z, count_);
  }

  // The low 32 bits of a voxel's index give its section modulo 2^12. The index in float is inexact,
  // but tells apart sections that are so far from each other.
  __aicore__ inline void KeepOwnSection(const AscendC::LocalTensor<int32_t>& voxels) {
    constexpr uint32_t kShift = kSectionBits;
    constexpr float kSectionVoxels = 1 << kSectionBits;
    constexpr float kHalfPeriod = 2147483648.0f;
    for (auto& cells : local_) {
      AscendC::Cast(cells, As<int32_t>(cells), AscendC::RoundMode::CAST_RINT, count_);
    }
    Flatten(first_, local_[kX], local_[kY], local_[kZ]);
    const auto section = As<int32_t>(second_);
    Spread(second_, kSection);
    AscendC::Cast(local_[kX], section, AscendC::RoundMode::CAST_RINT, count_);
    AscendC::Axpy(first_, local_[kX], -kSectionVoxels, count_);
    AscendC::Abs(first_, first_, count_);
    AscendC::CompareScalar(NextCondition(), first_, kHalfPeriod, AscendC::CMPMODE::LT,
                           whole_repeats_);

    AscendC::ShiftLeft(As<uint32_t>(section), As<uint32_t>(section), kShift, count_);
    AscendC::Sub(section, voxels, section, count_);
    AscendC::ShiftRight(As<uint32_t>(section), As<uint32_t>(section), kShift, count_);
    AscendC::CompareScalar(NextCondition(), section, 0, AscendC::CMPMODE::EQ, whole_repeats_);
  }

  const RoiawarePool3dTiling& tiling_;
  const AscendC::LocalTensor<float> frames_;
  const AscendC::LocalTensor<float> points_;
  const AscendC::LocalTensor<int32_t> ramp_;
  const AscendC::LocalTensor<float> first_;  // Four vectors of scratch.
  const AscendC::LocalTensor<float> second_;
  const AscendC::LocalTensor<float> third_;
  const AscendC::LocalTensor<float> fourth_;
  AscendC::LocalTensor<float> local_[kAxes];
  const AscendC::LocalTensor<int32_t> block_frames_;
  const AscendC::LocalTensor<float> block_values_;
  const AscendC::LocalTensor<uint8_t> bits_;  // One row for each condition.
  int32_t conditions_ = 0;
  int32_t count_ = 0;
  int32_t whole_repeats_ = 0;  // The count, rounded up for Compare and Brcb.
};

}  // namespace roiaware
}  // namespace tao
