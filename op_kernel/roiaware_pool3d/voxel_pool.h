// Step 3: pools the pairs of a share and writes the voxels that hold them.
//
// A2 cannot scatter, so the scalar unit routes each pair: it finds the voxel's slot in a table and
// applies the cap. The features never pass through it. DMA fetches one batch of rows while the
// vector unit adds the one before to its slots, all channels at once.
#pragma once

#include "kernel_operator.h"

#include "../common/convert.h"
#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "accumulators.h"
#include "lanes.h"
#include "pair_reader.h"
#include "shares.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

template <typename T>
class VoxelPool {
 public:
  __aicore__ inline VoxelPool(const RoiawarePool3dTiling& tiling, const PoolTensors<T>& tensors,
                              const Workspace& workspace)
      : tiling_(tiling),
        tensors_(tensors),
        cap_(Smaller(tiling.max_pts_per_voxel - 1, tiling.points)),
        reader_(tiling, workspace),
        accumulators_(tiling) {
    const int32_t batch_lanes = tiling.batch_rows * tiling.row_lanes + kRepeatLanes;
    table_ = Reserve<int64_t>(kTableKeys);
    floats_ = Reserve<float>(batch_lanes);
    members_ = Reserve<int32_t>(kMaxBatchRows * kBlockLanes);
    GetTPipePtr()->InitBuffer(rows_, 2, batch_lanes * sizeof(T));
    GetTPipePtr()->InitBuffer(results_, 2, batch_lanes * sizeof(T));
  }

  __aicore__ inline void Pool(int64_t first_section, const Share& share) {
    const int64_t section = first_section + share.section;
    first_voxel_ = section / tiling_.sections_per_box * tiling_.voxels +
                   (section % tiling_.sections_per_box << kSectionBits);

    // As many keys at a time as are likely to find a slot, with a quarter of the slots to spare.
    const int64_t likely = (int64_t{tiling_.slots} * 3 / 4 << tiling_.key_bits) / share.pairs;
    const int64_t most_keys = Smaller(Larger(likely, tiling_.slots), kTableKeys);
    for (int64_t key = share.keys.begin; key < share.keys.end; key += most_keys) {
      keys_ = {key, Smaller(key + most_keys, share.keys.end)};
      const int32_t key_count = keys_.end - keys_.begin;
      for (channel_ = 0; channel_ < tiling_.channels; channel_ += tiling_.row_lanes) {
        channel_count_ = Smaller(tiling_.channels - channel_, tiling_.row_lanes);
        with_members_ = tiling_.with_indices && channel_ == 0;
        AscendC::Duplicate(As<int32_t>(table_), 0, 2 * key_count);
        do {
          accumulators_.Clear(Smaller(Smaller(tiling_.slots, key_count), share.pairs));
          Accumulate(share.section);
          WriteVoxels();
        } while (ran_out_of_slots_);
      }
    }
  }

 private:
  // An entry of the table has a voxel's slot in its high half, and in its low half the number of
  // points kept so far. It is 0 for a voxel that has none.
  static constexpr int32_t kSlotShift = kIntBits;

  struct Pair {
    int32_t slot;
    int32_t point;
    int32_t place;  // In its voxel, from 1.
  };

  __aicore__ inline int64_t VoxelIn(int32_t slot) const {
    const uint32_t key = keys_.begin + slot_entries_[slot];
    return first_voxel_ + (key * tiling_.voxel_factor & ((1u << tiling_.key_bits) - 1));
  }

  // One pass over the pairs. Voxels that find no slot are left for another.
  __aicore__ inline void Accumulate(int32_t section) {
    slots_used_ = 0;
    ran_out_of_slots_ = false;
    for (reader_.Start(section, keys_); reader_.HasMore();) {
      const int32_t count = reader_.Next();
      for (int32_t first = 0; first < count; first += tiling_.batch_rows) {
        AccumulateBatch(first, Smaller(first + tiling_.batch_rows, count));
      }
    }
  }

  __aicore__ inline void AccumulateBatch(int32_t begin, int32_t end) {
    Pair kept[kMaxBatchRows];
    int32_t count = 0;
    auto rows = rows_.AllocTensor<T>();
    const auto features = tensors_.features[channel_];
    for (int32_t i = begin; i < end; ++i) {
      Pair& pair = kept[count];
      if (!Admit(reader_.key(i) - keys_.begin, pair)) continue;
      pair.point = reader_.point(i);
      CopyIn(rows[count++ * tiling_.row_lanes], features[pair.point * tiling_.channels],
             channel_count_);
    }
    rows_.EnQue(rows);
    rows = rows_.DeQue<T>();
    const auto floats = Widen(floats_, rows, count * tiling_.row_lanes);
    for (int32_t i = 0; i < count; ++i) {
      accumulators_.Add(kept[i].slot, floats[i * tiling_.row_lanes], kept[i].point);
    }
    rows_.FreeTensor(rows);

    if (!with_members_) return;
    for (int32_t i = 0; i < count; ++i) members_.SetValue(i * kBlockLanes, kept[i].point);
    for (int32_t i = 0; i < count; ++i) WriteMember(kept[i].slot, kept[i].place, i);
  }

  // Counts a point into its voxel, and gives its slot and place, unless the voxel cannot take it.
  __aicore__ inline bool Admit(int32_t table_index, Pair& pair) {
    int64_t entry = table_.GetValue(table_index);
    if (static_cast<int32_t>(entry) == cap_) {
      // A full voxel may have a million more points, which the vector unit drops far sooner.
      reader_.SkipKeys(table_, cap_);
      return false;
    }
    if (entry == 0) {
      if (slots_used_ == tiling_.slots) {
        ran_out_of_slots_ = true;
        return false;
      }
      slot_entries_[slots_used_] = table_index;
      entry = int64_t{slots_used_++} << kSlotShift;
    }
    table_.SetValue(table_index, ++entry);
    pair.slot = entry >> kSlotShift;
    pair.place = static_cast<int32_t>(entry);
    return true;
  }

  // Copies a value of `members_` to pts_idx_of_voxels.
  __aicore__ inline void WriteMember(int32_t slot, int32_t place, int32_t row) {
    CopyOut(tensors_.pts_idx_of_voxels[VoxelIn(slot) * tiling_.max_pts_per_voxel + place],
            members_[row * kBlockLanes], 1);
  }

  __aicore__ inline void WriteVoxels() {
    for (int32_t first = 0; first < slots_used_; first += tiling_.batch_rows) {
      WriteBatch(first, Smaller(slots_used_ - first, tiling_.batch_rows));
    }
    if (accumulators_.with_argmax()) Await<AscendC::HardEvent::MTE3_V>();
    if (!ran_out_of_slots_) return;
    // To the next pass these voxels look full.
    for (int32_t slot = 0; slot < slots_used_; ++slot) {
      table_.SetValue(slot_entries_[slot], int64_t{cap_});
    }
  }

  __aicore__ inline void WriteBatch(int32_t first_slot, int32_t slots) {
    int32_t counts[kMaxBatchRows];
    if (tiling_.average || with_members_) {
      for (int32_t i = 0; i < slots; ++i) {
        counts[i] = static_cast<int32_t>(table_.GetValue(slot_entries_[first_slot + i]));
      }
    }
    auto results = results_.AllocTensor<T>();
    const auto floats = FloatsFor(results, floats_);
    accumulators_.Finish(floats, first_slot, slots, counts);
    Narrow(results, floats, slots * tiling_.row_lanes);
    results_.EnQue(results);
    results = results_.DeQue<T>();
    for (int32_t i = 0; i < slots; ++i) {
      const int64_t offset = VoxelIn(first_slot + i) * tiling_.channels + channel_;
      CopyOut(tensors_.pooled[offset], results[i * tiling_.row_lanes], channel_count_);
      if (accumulators_.with_argmax()) {
        CopyOut(tensors_.argmax[offset], accumulators_.argmax(first_slot + i), channel_count_);
      }
    }
    results_.FreeTensor(results);

    if (!with_members_) return;
    for (int32_t i = 0; i < slots; ++i) members_.SetValue(i * kBlockLanes, counts[i]);
    for (int32_t i = 0; i < slots; ++i) WriteMember(first_slot + i, 0, i);
  }

  const RoiawarePool3dTiling& tiling_;
  const PoolTensors<T>& tensors_;
  const int32_t cap_;
  PairReader reader_;
  Accumulators accumulators_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> rows_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  AscendC::LocalTensor<float> floats_;     // A batch of half or bfloat16 rows, as float.
  AscendC::LocalTensor<int32_t> members_;  // One value in each block, where DMA can start.

  // The current pass.
  int64_t first_voxel_;
  Range keys_;
  int64_t channel_;
  int32_t channel_count_;
  bool with_members_;
  AscendC::LocalTensor<int64_t> table_;  // One entry for each of `keys_`.
  int16_t slot_entries_[kMaxSlots];      // The way back from a slot to the table.
  int32_t slots_used_;
  bool ran_out_of_slots_;
};

}  // namespace roiaware
}  // namespace tao
