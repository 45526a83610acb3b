// Finds the records of the points that have a tap in a region, in the order in which they lie.
#pragma once

#include "kernel_operator.h"

#include "recorder.h"

namespace tao::attention {

struct Region {
  const Level& level;
  int64_t image;
  int64_t group;
  int32_t left;
  int32_t top;
  int32_t width;
  int32_t height;
};

class Search {
 public:
  __aicore__ inline Search(AscendC::TPipe& pipe, const DeformableAttentionBackwardTiling& tiling,
                           GM_ADDR workspace)
      : tiling_(tiling),
        records_(RecordsIn(workspace, tiling.geometry)),
        loaded_{Reserve<float>(pipe, buffers_.loaded), kSearchedLanes},
        found_{Reserve<float>(pipe, buffers_.found), kMostFound},
        bits_(Reserve<uint8_t>(pipe, buffers_.bits)),
        reaching_(Reserve<uint16_t>(pipe, buffers_.reaching)) {}

  // An array for each RecordField. Among the records are some that only fill up a block: those lie
  // left of the level and far below it.
  __aicore__ inline const Arrays& found() const { return found_; }
  // Two more such arrays, which are the caller's until it calls Next again.
  __aicore__ inline Arrays spare() const { return {loaded_[0], kMostFound}; }

  __aicore__ inline void Begin(const Region& region) {
    row_ = RecordRow(tiling_.geometry, region.image, region.level.first_point);
    step_ = 0;
    steps_ = region.level.points * tiling_.tiles.runs;
    x_ = Reach(region.left, region.width);
    y_ = Reach(region.top, region.height);
    uses_bounds_ = tiling_.records.bound_floats > 0 && region.height < region.level.height;
  }

  // Returns how many more it has found, which is 0 only at the end.
  __aicore__ inline int32_t Next() {
    int32_t count = 0;
    for (; count <= kEnoughFound && step_ < steps_; step_ += kSearchedSteps) {
      if (!uses_bounds_ || MayReach()) count += Find(count);
    }
    return count;
  }

 private:
  // first - 1 <= position < first + size, also where a float cannot hold those two.
  struct Reach {
    float low;
    float high;
    AscendC::CMPMODE above;
    AscendC::CMPMODE below;

    __aicore__ inline Reach() {}
    __aicore__ inline Reach(int32_t first, int32_t size)
        : low(static_cast<float>(first - 1)),
          high(static_cast<float>(first + size)),
          above(static_cast<int32_t>(low) < first - 1 ? AscendC::CMPMODE::GT
                                                      : AscendC::CMPMODE::GE),
          below(static_cast<int32_t>(high) < first + size ? AscendC::CMPMODE::LE
                                                          : AscendC::CMPMODE::LT) {}
  };

  __aicore__ inline void Load(const AscendC::GlobalTensor<float>& first, const Rows& rows) const {
    Await<AscendC::HardEvent::V_MTE2>();
    CopyIn(loaded_[0], first, rows);
    Await<AscendC::HardEvent::MTE2_V>();
  }

  // Whether any of the next steps has points in the region's rows. Where neighbouring queries look
  // at neighbouring pixels, as an encoder's do, few have.
  __aicore__ inline bool MayReach() const {
    const int32_t place = step_ % kBoundedSteps;
    if (place == 0) {
      const Records& records = tiling_.records;
      const int32_t count = Smaller(steps_ - step_, kBoundedSteps);
      Load(records_[kRecordFields * records.field_floats + row_ * tiling_.tiles.runs + step_],
           Rows{2, count, records.bound_floats, kBoundedSteps});
      constexpr int32_t kBytes = kBoundedSteps / kByteBits;
      AscendC::CompareScalar(bits_, loaded_[0], y_.high, y_.below, kBoundedSteps);
      AscendC::CompareScalar(bits_[kBytes], loaded_[0][kBoundedSteps], y_.low, y_.above,
                             kBoundedSteps);
      AscendC::And(reaching_, Halves(bits_), Halves(bits_[kBytes]), kBytes / 2);
      Await<AscendC::HardEvent::V_S>();
    }
    return reaching_.GetValue(place / kSearchedSteps) != 0;
  }

  __aicore__ inline int64_t FirstRecord(int64_t step) const {
    const Tiles& tiles = tiling_.tiles;
    return (row_ + step / tiles.runs) * tiling_.geometry.queries +
           step % tiles.runs * tiles.run_length;
  }

  // Appends those of the next steps at `at`, and returns their number in whole blocks.
  __aicore__ inline int32_t Find(int32_t at) const {
    const int64_t first = FirstRecord(step_);
    const int32_t count = FirstRecord(Smaller(step_ + kSearchedSteps, steps_)) - first;
    Load(records_[first], Rows{kRecordFields, count, tiling_.records.field_floats, kSearchedLanes});

    constexpr int32_t kBytes = kSearchedLanes / kByteBits;
    const int32_t lanes = RoundUp(count, kRunLanes);
    AscendC::CompareScalar(bits_, loaded_[kRecordX], x_.low, x_.above, lanes);
    AscendC::CompareScalar(bits_[kBytes], loaded_[kRecordX], x_.high, x_.below, lanes);
    AscendC::CompareScalar(bits_[2 * kBytes], loaded_[kRecordY], y_.low, y_.above, lanes);
    AscendC::CompareScalar(bits_[3 * kBytes], loaded_[kRecordY], y_.high, y_.below, lanes);
    AscendC::And(Halves(bits_), Halves(bits_), Halves(bits_[2 * kBytes]), kBytes);
    AscendC::And(Halves(bits_), Halves(bits_), Halves(bits_[kBytes]), kBytes / 2);

    uint64_t kept = 0;
    for (int32_t field = 0; field < kRecordFields; ++field) {
      AscendC::GatherMask(found_[field][at], loaded_[field], As<uint32_t>(bits_), true, count,
                          AscendC::GatherMaskParams(1, 1, 0, 0), kept);
      if (kept == 0) return 0;
    }
    return FillUpBlock(at + kept) - at;
  }

  __aicore__ inline int32_t FillUpBlock(int32_t end) const {
    const int32_t used = end % kBlockLanes;
    if (used == 0) return end;
    const int32_t block = end - used;
    uint64_t rest[2] = {(uint64_t{1} << kBlockLanes) - (uint64_t{1} << used), 0};
    AscendC::Duplicate(found_[kRecordX][block], kOutside, rest, 1, 1, 0);
    AscendC::Duplicate(found_[kRecordY][block], kFarOutside, rest, 1, 1, 0);
    // Any query would do, but cores would queue for one that they all read.
    const int32_t query = step_ % tiling_.tiles.runs * tiling_.tiles.run_length;
    AscendC::Duplicate(found_.AsInts(kRecordQuery)[block], query, rest, 1, 1, 0);
    return block + kBlockLanes;
  }

  const DeformableAttentionBackwardTiling& tiling_;
  const AscendC::GlobalTensor<float> records_;
  const SearchBuffers buffers_;
  const Arrays loaded_;
  const Arrays found_;
  const Bits bits_;
  const AscendC::LocalTensor<uint16_t> reaching_;  // A bit for each step.
  int64_t row_ = 0;                                // The level's first in the workspace.
  int64_t step_ = 0;                               // Of the level's, by point and then by run.
  int64_t steps_ = 0;
  Reach x_;
  Reach y_;
  bool uses_bounds_ = false;
};

}  // namespace tao::attention
