// Writes one box's part of the outputs. Most voxels are empty, so the time goes into clearing them.
#pragma once

#include <cstring>

#include "csrc/cpu/boxes/roiaware_pool3d/members.h"

namespace torch_ascend_ops::cpu::voxels {

// Sets every byte of one box's part of an output, and returns that part.
template <typename T>
T* fill_box(const at::Tensor& output, int64_t box, int byte) {
  const int64_t elements = output.numel() / output.size(0);
  void* part = output.mutable_data_ptr<T>() + box * elements;
  return static_cast<T*>(std::memset(part, byte, elements * sizeof(T)));
}

template <typename T>
void pool_box(int64_t box, const std::vector<Pair>& sorted, const at::Tensor& pts_feature,
              Pooling pooling, const RoiawareOutputs& outputs) {
  const int64_t channels = pts_feature.size(1);
  const bool is_max = pooling == Pooling::kMax;
  T* pooled = fill_box<T>(outputs.pooled, box, 0);
  int32_t* argmax =
      outputs.argmax.defined() ? fill_box<int32_t>(outputs.argmax, box, is_max ? -1 : 0) : nullptr;
  for_members_of_each_voxel<T>(sorted, pts_feature, [&](int64_t voxel, const Members<T>& members) {
    for (int64_t channel = 0; channel < channels; channel += kWidth<T>) {
      store_reals(pooled + voxel * channels + channel,
                  is_max ? members.maximum(channel) : members.average(channel), channels - channel);
      if (!argmax || !is_max) continue;
      const auto winners = members.winners(channel);
      for (int lane = 0; lane < kWidth<T> && channel + lane < channels; ++lane) {
        if (winners[lane] < 0) continue;
        argmax[voxel * channels + channel + lane] = members.pairs[winners[lane]].point;
      }
    }
  });
}

inline void list_members(int64_t box, const std::vector<Pair>& sorted, const at::Tensor& lists) {
  int32_t* first_list = fill_box<int32_t>(lists, box, 0);
  const int64_t slots = lists.size(-1);
  for_each_voxel(sorted, [&](int64_t voxel, std::span<const Pair> pairs) {
    int32_t* slot = first_list + voxel * slots;
    *slot = pairs.size();
    for (const Pair& pair : pairs) *++slot = pair.point;
  });
}

}  // namespace torch_ascend_ops::cpu::voxels
