// roiaware_pool3d on the CPU.
//
// First the threads share out the points. An index of the boxes (box_index.h) names the few that a
// point may be in, and only those are tested. Then they share out the boxes: a box's pairs are
// sorted by voxel, and each voxel is pooled in registers, with vectors across channels. Most voxels
// are empty, so the time goes into clearing the result.
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <c10/util/FunctionRef.h>

#include <atomic>
#include <cstring>
#include <span>

#include "csrc/cpu/memory.h"
#include "csrc/cpu/reals.h"
#include "csrc/cpu/roiaware_pool3d/pairs.h"
#include "csrc/roiaware_pool3d.h"

namespace torch_ascend_ops::cpu {
namespace voxels {
namespace {

// Fewer elements of input and output than this are not worth waking a thread for.
constexpr int64_t kElementsPerThread = 32768;

// A few boxes hold most of the points, so a thread takes the next box when it is free.
void for_each_box(int64_t boxes, int64_t elements, c10::function_ref<void(int64_t)> visit) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::min(boxes, at::divup(elements, kElementsPerThread)), 1,
                   [&](int64_t, int64_t) {
                     for (int64_t box = next++; box < boxes; box = next++) visit(box);
                   });
}

template <typename Visit>
void for_each_voxel(const std::vector<Pair>& sorted, Visit visit) {
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(),
                                  [&](const Pair& pair) { return pair.voxel != first->voxel; });
    visit(first->voxel, std::span(first, end));
    first = end;
  }
}

// Sets every byte of one box's part of an output, and returns that part.
template <typename T>
T* fill_box(const at::Tensor& output, int64_t box, int byte) {
  const int64_t elements = output.numel() / output.size(0);
  void* part = output.mutable_data_ptr<T>() + box * elements;
  return static_cast<T*>(std::memset(part, byte, elements * sizeof(T)));
}

// The features of one voxel's points.
template <typename T>
struct Members {
  using Real = at::opmath_type<T>;
  static constexpr Real kLowest = -std::numeric_limits<Real>::infinity();

  const T* features;
  int64_t channels;
  std::span<const Pair> pairs;

  Reals<T> values(const Pair& pair, int64_t channel) const {
    return load_reals(features + pair.point * channels + channel, channels - channel);
  }

  Reals<T> average(int64_t channel) const {
    Reals<T> sum{};
    for (const Pair& pair : pairs) sum += values(pair, channel);
    return sum / static_cast<Real>(pairs.size());
  }

  Reals<T> maximum(int64_t channel) const {
    auto best = splat<Reals<T>>(kLowest);
    for (const Pair& pair : pairs) {
      const Reals<T> next = values(pair, channel);
      best = next > best ? next : best;
    }
    return best > kLowest ? best : 0;
  }

  void write_argmax(int64_t channel, int32_t* argmax) const {
    auto best = splat<Reals<T>>(kLowest);
    auto winner = best == best;  // -1 in every lane
    for (const Pair& pair : pairs) {
      const Reals<T> next = values(pair, channel);
      winner = next > best ? static_cast<int32_t>(pair.point) : winner;
      best = next > best ? next : best;
    }
    for (int lane = 0; lane < kWidth<T>; ++lane) {
      if (channel + lane < channels) argmax[channel + lane] = winner[lane];
    }
  }
};

template <typename T>
void pool_box(int64_t box, const std::vector<Pair>& sorted, const at::Tensor& pts_feature,
              Pooling pooling, const RoiawareOutputs& outputs) {
  const T* features = pts_feature.const_data_ptr<T>();
  const int64_t channels = pts_feature.size(1);
  const bool is_max = pooling == Pooling::kMax;
  T* pooled = fill_box<T>(outputs.pooled, box, 0);
  int32_t* argmax =
      outputs.argmax.defined() ? fill_box<int32_t>(outputs.argmax, box, is_max ? -1 : 0) : nullptr;
  // In voxel order the points are scattered, so their features are asked for well ahead.
  constexpr int64_t kPairsAhead = 24;
  size_t prefetched = 0;
  for_each_voxel(sorted, [&](int64_t voxel, std::span<const Pair> pairs) {
    const size_t wanted = pairs.data() - sorted.data() + pairs.size() + kPairsAhead;
    for (; prefetched < std::min(wanted, sorted.size()); ++prefetched) {
      __builtin_prefetch(features + sorted[prefetched].point * channels);
    }
    const Members<T> members{features, channels, pairs};
    for (int64_t channel = 0; channel < channels; channel += kWidth<T>) {
      store_reals(pooled + voxel * channels + channel,
                  is_max ? members.maximum(channel) : members.average(channel), channels - channel);
      if (argmax && is_max) members.write_argmax(channel, argmax + voxel * channels);
    }
  });
}

void list_members(int64_t box, const std::vector<Pair>& sorted, const at::Tensor& lists) {
  int32_t* first_list = fill_box<int32_t>(lists, box, 0);
  const int64_t slots = lists.size(-1);
  for_each_voxel(sorted, [&](int64_t voxel, std::span<const Pair> pairs) {
    int32_t* slot = first_list + voxel * slots;
    *slot = pairs.size();
    for (const Pair& pair : pairs) *++slot = pair.point;
  });
}

}  // namespace
}  // namespace voxels

static void roiaware_pool3d(const at::Tensor& rois, const at::Tensor& pts,
                            const at::Tensor& pts_feature, const Voxelization& voxelization,
                            Pooling pooling, const RoiawareOutputs& outputs) {
  using namespace voxels;
  int64_t elements = pts_feature.numel();
  for (const at::Tensor& output : {outputs.pooled, outputs.argmax, outputs.pts_idx_of_voxels}) {
    if (!output.defined()) continue;
    prefer_huge_pages(output);
    elements += output.numel();
  }
  const auto pool =
      AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, pts_feature.scalar_type(),
                                      "roiaware_pool3d", [] { return &pool_box<scalar_t>; });
  const Pairs pairs(rois, pts, voxelization);
  for_each_box(rois.size(0), elements, [&](int64_t box) {
    const std::vector<Pair> sorted = pairs.kept_in(box);
    pool(box, sorted, pts_feature, pooling, outputs);
    if (outputs.pts_idx_of_voxels.defined()) list_members(box, sorted, outputs.pts_idx_of_voxels);
  });
}

static at::Tensor roiaware_pairs(const at::Tensor& rois, const at::Tensor& pts,
                                 const Voxelization& voxelization) {
  using namespace voxels;
  const Pairs pairs(rois, pts, voxelization);
  std::vector<std::vector<Pair>> kept(rois.size(0));
  for_each_box(rois.size(0), pts.numel(), [&](int64_t box) { kept[box] = pairs.kept_in(box); });

  int64_t count = 0;
  for (const auto& of_box : kept) count += of_box.size();
  at::Tensor result = pts.new_empty({2, count}, at::kLong);
  int64_t* voxel = result.mutable_data_ptr<int64_t>();
  int64_t* point = voxel + count;
  for (int64_t box = 0; box < rois.size(0); ++box) {
    for (const Pair& pair : kept[box]) {
      *voxel++ = box * pairs.voxels_per_box() + pair.voxel;
      *point++ = pair.point;
    }
  }
  return result;
}

const SlotFiller pool_filler(roiaware_pool3d_slot, at::kCPU, roiaware_pool3d);
const SlotFiller pairs_filler(roiaware_pairs_slot, at::kCPU, roiaware_pairs);

}  // namespace torch_ascend_ops::cpu
