// Step 3, as far as both kernels share it: takes the pairs of a share to their voxels.
//
// A pass covers a range of keys and a channel group. The scalar unit routes each pair, but the
// features never go through it. DMA fetches one batch of rows while the vector unit adds the one
// before to its slots, all channels at once.
#pragma once

#include "kernel_operator.h"

#include "accumulators.h"
#include "features.h"
#include "pair_reader.h"
#include "shares.h"
#include "voxel_table.h"

namespace tao {
namespace roiaware {

class VoxelPass {
 public:
  __aicore__ inline VoxelPass(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers,
                              GM_ADDR features, const Workspace& workspace)
      : reader(tiling, buffers, workspace),
        table(tiling, buffers),
        accumulators(tiling, buffers),
        floats(ReserveForStep<float>(buffers.floats)),
        tiling_(tiling),
        features_(GlobalOf<uint8_t>(features)) {
    Reserve(*GetTPipePtr(), rows, buffers.rows);
  }

  // Calls writer.Run() for each pass, which is to call Accumulate or Count and write the results.
  template <typename Writer>
  __aicore__ inline void ForEachPass(int64_t first_section, const Share& share, Writer& writer) {
    share_ = share;
    // As many keys at a time as will probably find a slot, with a quarter of the slots to spare.
    const int64_t fitting = (int64_t{tiling_.slots} * 3 / 4 << tiling_.key_bits) / share.pairs;
    const int64_t most_keys = Smaller(Larger(fitting, tiling_.slots), kTableKeys);
    for (int64_t key = share.keys.begin; key < share.keys.end; key += most_keys) {
      keys_ = {key, Smaller(key + most_keys, share.keys.end)};
      for (channel_ = 0; channel_ < tiling_.channels; channel_ += tiling_.row_lanes) {
        table.Start(first_section + share.section, keys_);
        do {
          writer.Run();
        } while (table.NextPass());
      }
    }
  }

  // Reduces the features of each voxel in its slot. The writer sees each member in Keep(member),
  // and then each batch of them in KeepBatch(first, end).
  template <typename Writer>
  __aicore__ inline void Accumulate(Writer& writer) {
    accumulators.Clear(Smaller(Smaller(tiling_.slots, key_count()), share_.pairs));
    for (StartReading(); reader.HasMore();) {
      const int32_t count = reader.Next();
      for (int32_t first = 0; first < count; first += tiling_.batch_rows) {
        AccumulateBatch(first, Smaller(first + tiling_.batch_rows, count), writer);
      }
    }
  }

  // The same without the features and the batches.
  template <typename Writer>
  __aicore__ inline void Count(Writer& writer) {
    for (StartReading(); reader.HasMore();) {
      const int32_t count = reader.Next();
      Member member;
      for (int32_t pair = 0; pair < count; ++pair) {
        if (Admit(pair, member)) writer.Keep(member);
      }
    }
  }

  __aicore__ inline void StartReading() { reader.Start(share_.section, keys_); }
  __aicore__ inline int32_t key_count() const { return keys_.end - keys_.begin; }
  __aicore__ inline int64_t first_channel() const { return channel_; }
  __aicore__ inline int32_t channel_count() const {
    return Smaller(tiling_.channels - channel_, tiling_.row_lanes);
  }

  PairReader reader;
  VoxelTable table;
  Accumulators accumulators;
  const AscendC::LocalTensor<float> floats;          // A batch of half or bfloat16 rows, as float.
  AscendC::TQue<AscendC::TPosition::VECIN, 1> rows;  // Batches in the features' dtype.

 private:
  __aicore__ inline bool Admit(int32_t pair, Member& member) {
    member.key = reader.keys().GetValue(pair);
    if (table.Admit(member.key, member.entry)) {
      member.point = reader.points().GetValue(pair);
      return true;
    }
    // A full voxel may have a million more points, which the vector unit drops far sooner.
    reader.SkipKeys(table.entries(), table.cap());
    return false;
  }

  template <typename Writer>
  __aicore__ inline void AccumulateBatch(int32_t first_pair, int32_t end_pair, Writer& writer) {
    const auto features = features_[channel_ * tiling_.feature_bytes];
    const int64_t gm_pitch = tiling_.channels * tiling_.feature_bytes;
    const int32_t ub_pitch = tiling_.row_lanes * tiling_.feature_bytes;
    const int32_t row_bytes = channel_count() * tiling_.feature_bytes;
    Member members[kMaxBatchRows];
    Member* end = members;
    auto batch = rows.AllocTensor<uint8_t>();
    auto row = batch;
    for (int32_t pair = first_pair; pair < end_pair; ++pair) {
      if (!Admit(pair, *end)) continue;
      CopyIn(row, features[end->point * gm_pitch], row_bytes);
      row = row[ub_pitch];
      writer.Keep(*end++);
    }
    rows.EnQue(batch);
    batch = rows.DeQue<uint8_t>();
    if (end != members) {
      const int32_t lanes = (end - members) * tiling_.row_lanes;
      accumulators.Add(members, end, WidenFeatures(tiling_.feature_type, floats, batch, lanes));
      writer.KeepBatch(members, end);
    }
    rows.FreeTensor(batch);
  }

  const RoiawarePool3dTiling& tiling_;
  const AscendC::GlobalTensor<uint8_t> features_;
  Share share_{};
  Range keys_{};
  int64_t channel_ = 0;
};

}  // namespace roiaware
}  // namespace tao
