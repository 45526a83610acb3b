// The end of step 3 in the backward kernel: hands each voxel's upstream gradient to its points.
//
// Once the voxels know their counts, or the points of their maxima, their slots take the upstream
// rows. The pairs are then read a second time. The vector unit makes a row of gradients for each,
// and an atomic copy adds it to its point's row of the float32 sums.
#pragma once

#include "kernel_operator.h"

#include "../../common/gm_fill.h"
#include "../../common/offsets.h"
#include "voxel_pass.h"

namespace tao {
namespace roiaware {

class GradientWriter {
 public:
  struct Tensors {
    GM_ADDR upstream;
    GM_ADDR rois_gradient;
    GM_ADDR pts_gradient;
    GM_ADDR sums;
  };

  __aicore__ static inline void Fill(const RoiawarePool3dTiling& tiling, const Tensors& tensors,
                                     const GmFill& filler) {
    filler.FillShare(tensors.sums, tiling.points * tiling.channels * kLaneBytes);
    filler.FillShare(tensors.rois_gradient, tiling.rois_gradient_bytes);
    filler.FillShare(tensors.pts_gradient, tiling.pts_gradient_bytes);
  }

  __aicore__ inline GradientWriter(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers,
                                   const Tensors& tensors, VoxelPass& pass)
      : tiling_(tiling),
        pass_(pass),
        upstream_(GlobalOf<uint8_t>(tensors.upstream)),
        sums_(GlobalOf<float>(tensors.sums)),
        row_blocks_(tiling.row_lanes / kBlockLanes),
        last_points_(ReserveForStep<int32_t>(buffers.last_points)),
        pair_of_block_(ReserveForStep<uint32_t>(buffers.block_vectors)),
        place_of_block_(pair_of_block_[kBatchBlocks]),
        block_keys_(As<int32_t>(place_of_block_[kBatchBlocks])),
        block_points_(block_keys_[kBatchBlocks]),
        block_offsets_(block_points_[kBatchBlocks]) {
    Reserve(*GetTPipePtr(), results_, buffers.results);
    const auto spare = As<float>(block_keys_);
    const auto other_spare = As<float>(block_points_);
    OffsetTable(pair_of_block_, kBatchBlocks, 0, spare, other_spare)
        .AddTerm(kLaneBytes, row_blocks_);
    const OffsetTable places(place_of_block_, kBatchBlocks, 0, spare, other_spare);
    places.AddTerm(kBlockBytes, 1);
    places.AddTerm(-kBlockBytes * row_blocks_, row_blocks_);
  }

  __aicore__ inline void Run() {
    AscendC::Duplicate(last_points_, -1, pass_.key_count());
    if (tiling_.average) {
      pass_.Count(*this);
    } else {
      pass_.Accumulate(*this);
    }
    const int32_t slots = pass_.table.slots_used();
    if (slots == 0) return;
    for (int32_t first = 0; first < slots; first += tiling_.batch_rows) {
      LoadUpstream(first, Smaller(first + tiling_.batch_rows, slots));
    }

    pass_.StartReading();
    pass_.reader.SkipPointsAfter(last_points_);
    AscendC::SetAtomicAdd<float>();
    while (pass_.reader.HasMore()) {
      const int32_t count = pass_.reader.Next();
      for (int32_t first = 0; first < count; first += tiling_.batch_rows) {
        AddToPoints(first, Smaller(first + tiling_.batch_rows, count));
      }
    }
    AscendC::SetAtomicNone();
  }

  __aicore__ inline void Keep(const Member& member) const {
    last_points_.SetValue(member.key, member.point);
  }

  __aicore__ inline void KeepBatch(const Member*, const Member*) const {}

 private:
  static constexpr int32_t kBatchBlocks = VoxelBuffers::kBatchBlocks;

  // Replaces the slots' values with what each of their points may get.
  __aicore__ inline void LoadUpstream(int32_t first_slot, int32_t end_slot) {
    const auto upstream = upstream_[pass_.first_channel() * tiling_.feature_bytes];
    const int64_t gm_pitch = tiling_.channels * tiling_.feature_bytes;
    const int32_t ub_pitch = tiling_.row_lanes * tiling_.feature_bytes;
    const int32_t row_bytes = pass_.channel_count() * tiling_.feature_bytes;
    auto batch = pass_.rows.AllocTensor<uint8_t>();
    auto row = batch;
    for (int32_t slot = first_slot; slot < end_slot; ++slot, row = row[ub_pitch]) {
      CopyIn(row, upstream[pass_.table.VoxelIn(slot) * gm_pitch], row_bytes);
    }
    pass_.rows.EnQue(batch);
    batch = pass_.rows.DeQue<uint8_t>();

    const int32_t slots = end_slot - first_slot;
    const int32_t lanes = slots * tiling_.row_lanes;
    const auto floats = WidenFeatures(tiling_.feature_type, pass_.floats, batch, lanes);
    const auto values = pass_.accumulators.values()[first_slot * tiling_.row_lanes];
    if (tiling_.average) {
      pass_.accumulators.DivideByCounts(values, floats, pass_.table, first_slot, slots);
    } else {
      AscendC::DataCopy(values, floats, lanes);
    }
    pass_.rows.FreeTensor(batch);
  }

  __aicore__ inline void AddToPoints(int32_t first_pair, int32_t end_pair) {
    auto results = results_.AllocTensor<float>();
    MakeRows(results, first_pair, end_pair - first_pair);
    results_.EnQue(results);
    results = results_.DeQue<float>();

    const auto group = sums_[pass_.first_channel()];
    const int32_t channels = pass_.channel_count();
    const int64_t gm_pitch = tiling_.channels;
    const int32_t ub_pitch = tiling_.row_lanes;
    const auto points = pass_.reader.points();
    auto row = results;
    for (int32_t pair = first_pair; pair < end_pair; ++pair, row = row[ub_pitch]) {
      CopyOut(group[points.GetValue(pair) * gm_pitch], row, channels);
    }
    results_.FreeTensor(results);
  }

  // Gatherb fetches whole blocks, so everything here has one lane for each block of the rows.
  __aicore__ inline void MakeRows(const AscendC::LocalTensor<float>& results, int32_t first_pair,
                                  int32_t pairs) const {
    const int32_t blocks = pairs * row_blocks_;
    const int32_t repeats = CeilDiv(blocks, kBlocksPerRepeat);
    const uint32_t first_byte = first_pair * kLaneBytes;
    AscendC::Gather(block_keys_, pass_.reader.keys(), pair_of_block_, first_byte, blocks);
    AscendC::Muls(block_keys_, block_keys_, kEntryBytes, blocks);
    AscendC::Duplicate(block_offsets_, 0, repeats * kBlocksPerRepeat);
    constexpr uint32_t kHighHalf = kLaneBytes;
    AscendC::Gather(block_offsets_, As<int32_t>(pass_.table.entries()), As<uint32_t>(block_keys_),
                    kHighHalf, blocks);
    AscendC::Muls(block_offsets_, block_offsets_, kLaneBytes, blocks);
    AscendC::Add(block_offsets_, block_offsets_, As<int32_t>(place_of_block_), blocks);
    FetchFromSlots(As<uint32_t>(results), As<uint32_t>(pass_.accumulators.values()), repeats);
    if (tiling_.average) return;

    const auto points = As<int32_t>(pass_.accumulators.scratch());
    const auto winners = As<int32_t>(pass_.floats);
    const auto& wins = pass_.accumulators.bits();
    AscendC::Gather(block_points_, pass_.reader.points(), pair_of_block_, first_byte, blocks);
    AscendC::Brcb(points, block_points_, repeats, AscendC::BrcbRepeatParams(1, kBlocksPerRepeat));
    FetchFromSlots(As<uint32_t>(winners), As<uint32_t>(pass_.accumulators.argmax()), repeats);
    AscendC::Compare(wins, points, winners, AscendC::CMPMODE::EQ, repeats * kRepeatLanes);
    AscendC::Select(results, wins, results, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                    blocks * kBlockLanes);
  }

  __aicore__ inline void FetchFromSlots(const AscendC::LocalTensor<uint32_t>& rows,
                                        const AscendC::LocalTensor<uint32_t>& slots,
                                        int32_t repeats) const {
    AscendC::Gatherb(rows, slots, As<uint32_t>(block_offsets_), repeats,
                     AscendC::GatherRepeatParams(1, kBlocksPerRepeat));
  }

  const RoiawarePool3dTiling& tiling_;
  VoxelPass& pass_;
  const AscendC::GlobalTensor<uint8_t> upstream_;
  const AscendC::GlobalTensor<float> sums_;
  const int32_t row_blocks_;
  // For each key, the last point that its voxel kept in this pass, or -1.
  const AscendC::LocalTensor<int32_t> last_points_;
  // Byte offsets for each block of a batch: of its pair among the reader's, and within its row.
  const AscendC::LocalTensor<uint32_t> pair_of_block_;
  const AscendC::LocalTensor<uint32_t> place_of_block_;
  const AscendC::LocalTensor<int32_t> block_keys_;
  const AscendC::LocalTensor<int32_t> block_points_;
  const AscendC::LocalTensor<int32_t> block_offsets_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

}  // namespace roiaware
}  // namespace tao
