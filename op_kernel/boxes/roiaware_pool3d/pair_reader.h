// Reads back the pairs of one section that have a key in a given range, in input order.
#pragma once

#include "kernel_operator.h"

#include "workspace.h"

namespace tao {
namespace roiaware {

class PairReader {
 public:
  __aicore__ inline PairReader(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers,
                               const Workspace& workspace)
      : tiling_(tiling),
        workspace_(workspace),
        entries_(ReserveForStep<int64_t>(buffers.directory)),
        loaded_(ReserveForStep<int32_t>(buffers.loaded)),
        bits_(ReserveForStep<uint8_t>(buffers.wanted)),
        keys_(ReserveForStep<int32_t>(buffers.keys)),
        points_(ReserveForStep<int32_t>(buffers.points)) {}

  // The pairs of the last call must have been read to the end.
  __aicore__ inline void Start(int32_t section, const Range& keys) {
    range_ = keys;
    filter_ = kNoFilter;
    // A section with many voxels or channels is read many times. If one load held all its pairs,
    // they are still there.
    if (section == section_ && fits_one_load_) {
      loaded_count_ = first_loaded_;
      return;
    }
    section_ = section;
    tile_ = 0;
    Load();
    first_loaded_ = loaded_count_;
    fits_one_load_ = true;
  }

  // Each filter holds until the next Start. Its table has an entry for each key of the range, and
  // is read at every call to Next.

  // Leaves out each key whose entry has this value in its low half.
  __aicore__ inline void SkipKeys(const AscendC::LocalTensor<int64_t>& table, int32_t value) {
    filter_ = kByKey;
    filter_table_ = As<int32_t>(table);
    skipped_value_ = value;
  }

  // Leaves out each pair whose point is above its key's entry.
  __aicore__ inline void SkipPointsAfter(const AscendC::LocalTensor<int32_t>& table) {
    filter_ = kByPoint;
    filter_table_ = table;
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
    if (filter_ != kNoFilter) ApplyFilter();
    const int32_t count = Compact(keys_, loaded_, bits_, loaded_count_);
    if (count > 0) {
      AscendC::Adds(keys_, keys_, static_cast<int32_t>(-range_.begin), count);
      Compact(points_, loaded_[kReadPairs], bits_, loaded_count_);
    }
    Await<AscendC::HardEvent::V_MTE2>();
    Load();
    if (HasMore()) fits_one_load_ = false;
    return count;
  }

  // Of the pairs that Next counted. Keys are measured from the start of the range.
  __aicore__ inline const AscendC::LocalTensor<int32_t>& keys() const { return keys_; }
  __aicore__ inline const AscendC::LocalTensor<int32_t>& points() const { return points_; }

 private:
  enum Filter { kNoFilter, kByKey, kByPoint };

  static constexpr int32_t kEntryPitch = kPerBlock<int64_t>;
  static constexpr int32_t kNoKey = -1;
  static constexpr int32_t kRowBytes = kReadPairs / kByteBits;

  // Expects the clamped keys in `keys_`, which are all inside the table.
  __aicore__ inline void ApplyFilter() {
    const auto& offsets = points_;
    const auto& entries = keys_;
    const auto passed = bits_[kRowBytes];
    const int32_t compared = RoundUp(loaded_count_, kRepeatLanes);
    AscendC::Adds(offsets, keys_, static_cast<int32_t>(-range_.begin), loaded_count_);
    AscendC::Muls(offsets, offsets, filter_ == kByKey ? kEntryBytes : kLaneBytes, loaded_count_);
    AscendC::Gather(entries, filter_table_, As<uint32_t>(offsets), 0, loaded_count_);
    if (filter_ == kByKey) {
      AscendC::CompareScalar(passed, entries, skipped_value_, AscendC::CMPMODE::EQ, compared);
      AscendC::Not(As<uint16_t>(passed), As<uint16_t>(passed), kRowBytes / sizeof(uint16_t));
    } else {
      AscendC::Min(entries, entries, loaded_[kReadPairs], loaded_count_);
      AscendC::Compare(passed, entries, loaded_[kReadPairs], AscendC::CMPMODE::EQ, compared);
    }
    AndRows(bits_, 2, kRowBytes);
  }

  // Starts copying as many runs as fit. Each is padded to whole blocks with a key in no range.
  __aicore__ inline void Load() {
    loaded_count_ = 0;
    while (loaded_count_ < kReadPairs && (unread_ > 0 || FindRun())) {
      const int32_t count = Smaller(unread_, kReadPairs - loaded_count_);
      const Rows keys_and_points{2, count, tiling_.list_capacity, kReadPairs};
      CopyInAndPad(loaded_[loaded_count_], workspace_.lists[position_], keys_and_points, kNoKey);
      loaded_count_ += RoundUp(count, kBlockLanes);
      position_ += count;
      unread_ -= count;
    }
  }

  // Moves to the next tile that has pairs in the section.
  __aicore__ inline bool FindRun() {
    while (next_entry_ < entries_end_ || LoadEntries()) {
      const int64_t entry = entries_.GetValue(next_entry_);
      next_entry_ += kEntryPitch;
      if (entry == 0) continue;
      position_ = entry >> kRunLengthBits;
      unread_ = entry - (position_ << kRunLengthBits);
      return true;
    }
    return false;
  }

  __aicore__ inline bool LoadEntries() {
    const int32_t rows = Smaller(tiling_.tiles - tile_, kDirectoryTiles);
    if (rows == 0) return false;
    const int64_t job = int64_t{tile_} * tiling_.groups + section_ % tiling_.groups;
    const int64_t first = job * tiling_.group_sections + section_ / tiling_.groups;
    Await<AscendC::HardEvent::S_MTE2>();
    CopyIn(entries_, workspace_.directory[first],
           Rows{rows, 1, tiling_.groups * tiling_.group_sections, kEntryPitch});
    Await<AscendC::HardEvent::MTE2_S>();
    tile_ += rows;
    next_entry_ = 0;
    entries_end_ = rows * kEntryPitch;
    return true;
  }

  const RoiawarePool3dTiling& tiling_;
  const Workspace& workspace_;
  const AscendC::LocalTensor<int64_t> entries_;  // Of the directory, one in each block.
  const AscendC::LocalTensor<int32_t> loaded_;   // Keys, then points.
  const AscendC::LocalTensor<uint8_t> bits_;
  const AscendC::LocalTensor<int32_t> keys_;
  const AscendC::LocalTensor<int32_t> points_;
  Range range_{};
  int32_t section_ = -1;
  int32_t tile_ = 0;  // The first whose entry is not loaded yet.
  int32_t next_entry_ = 0;
  int32_t entries_end_ = 0;
  int64_t position_ = 0;  // In the lists, of the rest of the current run.
  int32_t unread_ = 0;
  int32_t loaded_count_ = 0;
  int32_t first_loaded_ = 0;
  bool fits_one_load_ = false;
  Filter filter_ = kNoFilter;
  AscendC::LocalTensor<int32_t> filter_table_;
  int32_t skipped_value_ = 0;
};

}  // namespace roiaware
}  // namespace tao
