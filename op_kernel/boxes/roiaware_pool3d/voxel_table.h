// Gives the voxels of a range of keys their slots, and applies the cap. A2 cannot scatter, so this
// is the scalar unit's work, once for each pair.
//
// There may be fewer slots than voxels. Those that find none are left for another pass.
#pragma once

#include "kernel_operator.h"

#include "../lanes.h"
#include "buffers.h"

namespace tao {
namespace roiaware {

class VoxelTable {
 public:
  // An entry has the first lane of its voxel's slot in the high half, and in the low half the
  // number of points kept so far. It is 0 for a voxel that has none.
  __aicore__ static inline int32_t LaneOf(int64_t entry) { return entry >> kIntBits; }
  __aicore__ static inline int32_t CountOf(int64_t entry) { return static_cast<int32_t>(entry); }

  __aicore__ inline VoxelTable(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers)
      : tiling_(tiling),
        cap_(Smaller(tiling.max_pts_per_voxel - 1, tiling.points)),
        entries_(ReserveForStep<int64_t>(buffers.table)) {}

  __aicore__ inline void Start(int64_t section, const Range& keys) {
    first_voxel_ = section / tiling_.sections_per_box * tiling_.voxels +
                   (section % tiling_.sections_per_box << kSectionBits);
    first_key_ = keys.begin;
    AscendC::Duplicate(As<int32_t>(entries_), 0, 2 * (keys.end - keys.begin));
    slots_used_ = 0;
  }

  // Counts a point into the voxel of this key, which is measured from the start of the range, and
  // updates its `entry`. Returns false if the voxel is full, or has no slot in this pass.
  __aicore__ inline bool Admit(int32_t key, int64_t& entry) {
    entry = entries_.GetValue(key);
    if (CountOf(entry) == cap_) return false;
    if (entry == 0) {
      if (slots_used_ == tiling_.slots) {
        ran_out_of_slots_ = true;
        return false;
      }
      slot_keys_[slots_used_] = key;
      entry = int64_t{slots_used_++ * tiling_.row_lanes} << kIntBits;
    }
    entries_.SetValue(key, ++entry);
    return true;
  }

  // Frees the slots for the voxels that found none, if there were any.
  __aicore__ inline bool NextPass() {
    if (!ran_out_of_slots_) return false;
    // To the next pass these voxels look full.
    for (int32_t slot = 0; slot < slots_used_; ++slot) {
      entries_.SetValue(slot_keys_[slot], int64_t{cap_});
    }
    slots_used_ = 0;
    ran_out_of_slots_ = false;
    return true;
  }

  // Flat in (box, x, y, z).
  __aicore__ inline int64_t VoxelOf(int32_t key) const {
    const uint32_t mask = (1u << tiling_.key_bits) - 1;
    return first_voxel_ + ((first_key_ + key) * tiling_.voxel_factor & mask);
  }

  __aicore__ inline int64_t VoxelIn(int32_t slot) const { return VoxelOf(slot_keys_[slot]); }
  __aicore__ inline int32_t CountIn(int32_t slot) const {
    return CountOf(entries_.GetValue(slot_keys_[slot]));
  }
  __aicore__ inline int32_t slots_used() const { return slots_used_; }
  __aicore__ inline int32_t cap() const { return cap_; }
  __aicore__ inline const AscendC::LocalTensor<int64_t>& entries() const { return entries_; }

 private:
  const RoiawarePool3dTiling& tiling_;
  const int32_t cap_;
  const AscendC::LocalTensor<int64_t> entries_;  // One for each key of the range.
  int64_t first_voxel_ = 0;
  uint32_t first_key_ = 0;
  int16_t slot_keys_[kMaxSlots];
  int32_t slots_used_ = 0;
  bool ran_out_of_slots_ = false;
};

}  // namespace roiaware
}  // namespace tao
