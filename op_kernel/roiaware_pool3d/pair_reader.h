// Reads back the pairs of one section that have a key in a given range, in input order.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "lanes.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

class PairReader {
 public:
  __aicore__ inline PairReader(const RoiawarePool3dTiling& tiling, const Workspace& workspace)
      : tiling_(tiling), workspace_(workspace) {
    loaded_ = Reserve<int32_t>(2 * kReadPairs);
    keys_ = Reserve<int32_t>(kReadPairs);
    points_ = Reserve<int32_t>(kReadPairs);
    bits_ = Reserve<uint8_t>(2 * kRowBytes);
    entries_ = Reserve<int64_t>(kDirectoryTiles * kEntryPitch);
  }

  __aicore__ inline void Start(int32_t section, const Range& keys) {
    range_ = keys;
    skipping_ = false;
    // A section with many voxels or channels is read many times. If one load held all its pairs,
    // they are still there.
    if (section == section_ && fits_one_load_) {
      loaded_count_ = first_loaded_;
      return;
    }
    section_ = section;
    tile_ = 0;
    unread_ = 0;
    Load();
    first_loaded_ = loaded_count_;
    fits_one_load_ = true;
  }

  // Until the next Start, leaves out each key whose entry has this value in its low half at the
  // time of the call to Next. The table has one entry for each key of the range.
  __aicore__ inline void SkipKeys(const AscendC::LocalTensor<int64_t>& table, int32_t value) {
    skipping_ = true;
    skip_table_ = As<int32_t>(table);
    skip_value_ = value;
  }

  __aicore__ inline bool HasMore() const { return loaded_count_ > 0; }

  // Moves on to the next pairs and returns their number, which may be 0. Those after them are
  // loaded while the caller works.
  __aicore__ inline int32_t Next() {
    Await<AscendC::HardEvent::MTE2_V>();
    // Integers can only be compared for equality, but a key is in range if clamping leaves it.
    AscendC::Maxs(keys_, loaded_, static_cast<int32_t>(range_.begin), loaded_count_);
    AscendC::Mins(keys_, keys_, static_cast<int32_t>(range_.end - 1), loaded_count_);
    AscendC::Compare(bits_, keys_, loaded_, AscendC::CMPMODE::EQ,
                     RoundUp(loaded_count_, kRepeatLanes));
    if (skipping_) UnmarkSkippedKeys();
    Compact(keys_, loaded_, bits_, loaded_count_);
    const int32_t count = Compact(points_, loaded_[kReadPairs], bits_, loaded_count_);
    Await<AscendC::HardEvent::V_MTE2>();
    Load();
    if (HasMore()) fits_one_load_ = false;
    return count;
  }

  __aicore__ inline int32_t key(int32_t pair) const { return keys_.GetValue(pair); }
  __aicore__ inline int32_t point(int32_t pair) const { return points_.GetValue(pair); }

 private:
  static constexpr int32_t kEntryPitch = kPerBlock<int64_t>;
  static constexpr int32_t kNoKey = -1;
  static constexpr int32_t kRowBytes = kReadPairs / kByteBits;

  // Expects the clamped keys in `keys_`, which are all inside the table.
  __aicore__ inline void UnmarkSkippedKeys() {
    const auto offsets = points_;
    const auto skipped = bits_[kRowBytes];
    AscendC::Adds(offsets, keys_, static_cast<int32_t>(-range_.begin), loaded_count_);
    AscendC::Muls(offsets, offsets, static_cast<int32_t>(sizeof(int64_t)), loaded_count_);
    AscendC::Gather(keys_, skip_table_, As<uint32_t>(offsets), 0, loaded_count_);
    AscendC::CompareScalar(skipped, keys_, skip_value_, AscendC::CMPMODE::EQ,
                           RoundUp(loaded_count_, kRepeatLanes));
    AscendC::Not(As<uint16_t>(skipped), As<uint16_t>(skipped), kRowBytes / sizeof(uint16_t));
    AndRows(bits_, 2, kRowBytes);
  }

  // Starts copying as many runs as fit. Each is padded to whole blocks with a key in no range.
  __aicore__ inline void Load() {
    loaded_count_ = 0;
    while (loaded_count_ < kReadPairs && (unread_ > 0 || FindRun())) {
      const int32_t count = Smaller(unread_, kReadPairs - loaded_count_);
      const int32_t padded = RoundUp(count, kBlockLanes);
      const AscendC::DataCopyExtParams keys_and_points(
          2, count * sizeof(int32_t), (tiling_.list_capacity - count) * sizeof(int32_t),
          (kReadPairs - padded) / kBlockLanes, 0);
      AscendC::DataCopyPad(loaded_[loaded_count_], workspace_.lists[position_], keys_and_points,
                           AscendC::DataCopyPadExtParams<int32_t>(true, 0, padded - count, kNoKey));
      loaded_count_ += padded;
      position_ += count;
      unread_ -= count;
    }
  }

  // Moves to the next tile that has pairs in the section.
  __aicore__ inline bool FindRun() {
    while (tile_ < tiling_.tiles) {
      const int32_t row = tile_ % kDirectoryTiles;
      if (row == 0) {
        const int32_t rows = Smaller(tiling_.tiles - tile_, kDirectoryTiles);
        CopyIn(entries_, workspace_.directory[int64_t{tile_} * kRoundSections + section_],
               Rows{rows, 1, kRoundSections, kEntryPitch});
      }
      ++tile_;
      const int64_t entry = entries_.GetValue(row * kEntryPitch);
      if (entry == 0) continue;
      position_ = entry >> kRunLengthBits;
      unread_ = entry - (position_ << kRunLengthBits);
      return true;
    }
    return false;
  }

  const RoiawarePool3dTiling& tiling_;
  const Workspace& workspace_;
  AscendC::LocalTensor<int64_t> entries_;
  AscendC::LocalTensor<int32_t> loaded_;  // Keys, then points.
  AscendC::LocalTensor<uint8_t> bits_;
  AscendC::LocalTensor<int32_t> keys_;
  AscendC::LocalTensor<int32_t> points_;
  Range range_;
  int32_t section_ = -1;
  int32_t tile_;      // The next one to look up.
  int64_t position_;  // In the lists, of the rest of the current run.
  int32_t unread_;
  int32_t loaded_count_;
  int32_t first_loaded_;
  bool fits_one_load_;
  bool skipping_;
  AscendC::LocalTensor<int32_t> skip_table_;
  int32_t skip_value_;
};

}  // namespace roiaware
}  // namespace tao
