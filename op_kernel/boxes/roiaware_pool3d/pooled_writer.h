// The end of step 3 in the forward kernel: writes the voxels that hold a point.
#pragma once

#include "kernel_operator.h"

#include "../../common/gm_fill.h"
#include "voxel_pass.h"

namespace tao {
namespace roiaware {

class PooledWriter {
 public:
  struct Tensors {
    GM_ADDR pooled;
    GM_ADDR argmax;
    GM_ADDR pts_idx_of_voxels;
  };

  // Gives every element the value that it has in an empty voxel.
  __aicore__ static inline void Fill(const RoiawarePool3dTiling& tiling, const Tensors& tensors,
                                     const GmFill& filler) {
    const int64_t voxels = tiling.boxes * tiling.voxels;
    filler.FillShare(tensors.pooled, voxels * tiling.channels * tiling.feature_bytes);
    if (!tiling.with_indices) return;
    filler.FillShare(tensors.pts_idx_of_voxels, voxels * tiling.max_pts_per_voxel * kLaneBytes);
    if (tiling.with_argmax) filler.TurnToOnes();
    filler.FillShare(tensors.argmax, voxels * tiling.channels * kLaneBytes);
  }

  __aicore__ inline PooledWriter(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers,
                                 const Tensors& tensors, VoxelPass& pass)
      : tiling_(tiling),
        pass_(pass),
        pooled_(GlobalOf<uint8_t>(tensors.pooled)),
        argmax_(GlobalOf<int32_t>(tensors.argmax)),
        lists_(GlobalOf<int32_t>(tensors.pts_idx_of_voxels)),
        members_(ReserveForStep<int32_t>(buffers.members)) {
    Reserve(*GetTPipePtr(), results_, buffers.results);
  }

  __aicore__ inline void Run() {
    pass_.Accumulate(*this);
    const int32_t slots = pass_.table.slots_used();
    for (int32_t first = 0; first < slots; first += tiling_.batch_rows) {
      const int32_t end = Smaller(first + tiling_.batch_rows, slots);
      WriteResults(first, end);
      if (tiling_.with_argmax) WriteArgmax(first, end);
      if (ListsMembers()) WriteCounts(first, end);
    }
    if (tiling_.with_argmax) Await<AscendC::HardEvent::MTE3_V>();
  }

  __aicore__ inline void Keep(const Member&) const {}

  __aicore__ inline void KeepBatch(const Member* members, const Member* end) const {
    if (!ListsMembers()) return;
    const int32_t count = end - members;
    Await<AscendC::HardEvent::MTE3_S>();
    for (int32_t i = 0; i < count; ++i) members_.SetValue(i * kBlockLanes, members[i].point);
    Await<AscendC::HardEvent::S_MTE3>();
    for (int32_t i = 0; i < count; ++i) {
      WriteListItem(pass_.table.VoxelOf(members[i].key), VoxelTable::CountOf(members[i].entry), i);
    }
  }

 private:
  __aicore__ inline bool ListsMembers() const {
    return tiling_.with_indices && pass_.first_channel() == 0;
  }

  __aicore__ inline void WriteResults(int32_t first_slot, int32_t end_slot) {
    const int32_t slots = end_slot - first_slot;
    auto results = results_.AllocTensor<uint8_t>();
    const auto floats = FloatsForFeatures(tiling_.feature_type, results, pass_.floats);
    pass_.accumulators.Finish(floats, pass_.table, first_slot, slots);
    FromFloats(results, floats, tiling_.feature_type, slots * tiling_.row_lanes);
    results_.EnQue(results);
    results = results_.DeQue<uint8_t>();

    const auto pooled = pooled_[pass_.first_channel() * tiling_.feature_bytes];
    const int64_t gm_pitch = tiling_.channels * tiling_.feature_bytes;
    const int32_t ub_pitch = tiling_.row_lanes * tiling_.feature_bytes;
    const int32_t row_bytes = pass_.channel_count() * tiling_.feature_bytes;
    auto row = results;
    for (int32_t slot = first_slot; slot < end_slot; ++slot, row = row[ub_pitch]) {
      CopyOut(pooled[pass_.table.VoxelIn(slot) * gm_pitch], row, row_bytes);
    }
    results_.FreeTensor(results);
  }

  // After WriteResults, whose queue has waited for the vector unit.
  __aicore__ inline void WriteArgmax(int32_t first_slot, int32_t end_slot) const {
    const int32_t channels = pass_.channel_count();
    for (int32_t slot = first_slot; slot < end_slot; ++slot) {
      CopyOut(argmax_[pass_.table.VoxelIn(slot) * tiling_.channels + pass_.first_channel()],
              pass_.accumulators.argmax()[slot * tiling_.row_lanes], channels);
    }
  }

  __aicore__ inline void WriteCounts(int32_t first_slot, int32_t end_slot) const {
    const int32_t slots = end_slot - first_slot;
    Await<AscendC::HardEvent::MTE3_S>();
    for (int32_t i = 0; i < slots; ++i) {
      members_.SetValue(i * kBlockLanes, pass_.table.CountIn(first_slot + i));
    }
    Await<AscendC::HardEvent::S_MTE3>();
    for (int32_t i = 0; i < slots; ++i) WriteListItem(pass_.table.VoxelIn(first_slot + i), 0, i);
  }

  // Copies a value of `members_` to pts_idx_of_voxels.
  __aicore__ inline void WriteListItem(int64_t voxel, int32_t place, int32_t row) const {
    CopyOut(lists_[voxel * tiling_.max_pts_per_voxel + place], members_[row * kBlockLanes], 1);
  }

  const RoiawarePool3dTiling& tiling_;
  VoxelPass& pass_;
  const AscendC::GlobalTensor<uint8_t> pooled_;
  const AscendC::GlobalTensor<int32_t> argmax_;
  const AscendC::GlobalTensor<int32_t> lists_;
  const AscendC::LocalTensor<int32_t> members_;  // One value in each block, where DMA can start.
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

}  // namespace roiaware
}  // namespace tao
