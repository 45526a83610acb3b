// The point-in-box pairs of a cloud: found by point, then read by box.
//
// Overlapping boxes can have far more pairs than there are points. So the boxes are taken in
// rounds, as many at a time as have a few pairs for each point. One round is the usual number.
#pragma once

#include <ATen/Parallel.h>
#include <c10/util/FunctionRef.h>

#include <algorithm>
#include <atomic>
#include <compare>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "csrc/cpu/boxes/roiaware_pool3d/scene_index.h"
#include "csrc/ops/boxes/roiaware_pool3d.h"

namespace torch_ascend_ops::cpu::voxels {

// Fewer elements of input and output than this are not worth waking a thread for.
inline constexpr int64_t kElementsPerThread = 32768;

struct Pair {
  int64_t voxel;  // within its box
  int64_t point;

  auto operator<=>(const Pair&) const = default;
};

// Calls `visit(voxel, its pairs)` for each voxel that has any.
template <typename Visit>
void for_each_voxel(const std::vector<Pair>& sorted, Visit visit) {
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(),
                                  [&](const Pair& pair) { return pair.voxel != first->voxel; });
    visit(first->voxel, std::span(first, end));
    first = end;
  }
}

class Pairs {
 public:
  Pairs(const RoiawareInputs& inputs, const RoiawareOptions& options)
      : inputs_(inputs),
        options_(options),
        points_(inputs.pts.size(0)),
        shares_(std::min<int64_t>(at::get_num_threads(), at::divup(points_, kPointsPerThread))),
        share_points_(at::divup(points_, shares_.size())),
        room_(kRoomPerPoint * share_points_ + kLeastRoom),
        boxes_to_try_(inputs.rois.size(0)) {}

  // Finds the pairs of the next boxes, if there are any.
  bool next_round() {
    first_box_ += boxes_;
    if (first_box_ == inputs_.rois.size(0)) return false;
    while (true) {
      boxes_ = std::min(boxes_to_try_, inputs_.rois.size(0) - first_box_);
      const int64_t most =
          inputs_.pts.scalar_type() == at::kDouble ? find<double>() : find<float>();
      if (most <= room_) {
        if (3 * most < room_) boxes_to_try_ = 2 * boxes_;
        return true;
      }
      boxes_to_try_ = boxes_ / 2;  // not 0: the pairs of one box always fit
    }
  }

  int64_t first_box() const { return first_box_; }
  int64_t boxes() const { return boxes_; }

  // Calls `visit(box, pairs)` for each box of the round, from any thread, with the pairs that its
  // voxels keep, sorted by voxel and then by point. `elements` is the size of the whole op.
  void for_each_box(int64_t elements,
                    c10::function_ref<void(int64_t, const std::vector<Pair>&)> visit) const {
    // A few boxes hold most of the points, so a thread takes the next box when it is free.
    std::atomic<int64_t> next = 0;
    at::parallel_for(0, std::min(boxes_, at::divup(elements, kElementsPerThread)), 1,
                     [&](int64_t, int64_t) {
                       for (int64_t box = next++; box < boxes_; box = next++) {
                         visit(first_box_ + box, kept_in(box));
                       }
                     });
  }

 private:
  using ByBox = std::vector<std::vector<Pair>>;

  // The pairs that a share of the points may have in one round.
  static constexpr int64_t kRoomPerPoint = 8;
  static constexpr int64_t kLeastRoom = 1 << 16;
  // In a box with more voxels for each pair, a counter for every voxel costs more than comparing.
  static constexpr int64_t kVoxelsPerSortedPair = 32;

  static const int64_t* scenes_from(const at::Tensor& scenes, int64_t first) {
    return scenes.defined() ? scenes.const_data_ptr<int64_t>() + first : nullptr;
  }

  // Returns the most pairs that a share has, or some number above the room if they do not fit.
  template <typename Real>
  int64_t find() {
    const auto boxes = boxes_of(inputs_.rois.const_data_ptr<Real>() + first_box_ * kBoxValues,
                                boxes_, options_.origin, options_.out_size);
    const SceneIndex<Real> index(boxes, scenes_from(inputs_.rois_batch, first_box_), points_);
    std::vector<int64_t> counts(shares_.size());
    at::parallel_for(0, shares_.size(), 1, [&](int64_t first, int64_t end) {
      for (int64_t share = first; share < end; ++share) {
        counts[share] = find_in_share(boxes, index, share);
      }
    });
    return std::ranges::max(counts);
  }

  template <typename Real>
  int64_t find_in_share(const std::vector<Box<Real>>& boxes, const SceneIndex<Real>& index,
                        int64_t share) {
    ByBox& found = shares_[share] = ByBox(boxes.size());
    const int64_t end = std::min(points_, (share + 1) * share_points_);
    int64_t count = 0;
    for (int64_t first = share * share_points_; first < end && count <= room_;
         first += kTilePoints) {
      const Real* tile = inputs_.pts.const_data_ptr<Real>() + first * kAxes;
      const auto test = [&](int64_t box, int point) {
        const auto local = boxes[box].to_local(tile + point * kAxes);
        if (!boxes[box].holds(local) || ++count > room_) return;
        found[box].push_back({boxes[box].voxel(local, options_.out_size), first + point});
      };
      index.for_each_candidate(tile, scenes_from(inputs_.pts_batch, first),
                               std::min<int64_t>(kTilePoints, end - first), test);
    }
    return count;
  }

  int64_t voxels_per_box() const {
    return options_.out_size[0] * options_.out_size[1] * options_.out_size[2];
  }

  std::vector<Pair> kept_in(int64_t box) const {
    size_t count = 0;
    for (const ByBox& share : shares_) count += share[box].size();
    std::vector<Pair> pairs(count);
    if (count < static_cast<size_t>(voxels_per_box() / kVoxelsPerSortedPair)) {
      sort_by_comparing(box, pairs);
    } else {
      sort_by_counting(box, pairs);
    }
    size_t kept = 0;
    for (int64_t rank = 0, voxel = -1; const Pair pair : pairs) {
      rank = pair.voxel == std::exchange(voxel, pair.voxel) ? rank + 1 : 1;
      pairs[kept] = pair;
      kept += rank < options_.max_pts_per_voxel;
    }
    pairs.resize(kept);
    return pairs;
  }

  template <typename Visit>
  void for_each_pair(int64_t box, Visit visit) const {
    for (const ByBox& share : shares_) std::for_each(share[box].begin(), share[box].end(), visit);
  }

  void sort_by_comparing(int64_t box, std::vector<Pair>& sorted) const {
    auto next = sorted.begin();
    for_each_pair(box, [&](const Pair& pair) { *next++ = pair; });
    std::sort(sorted.begin(), sorted.end());
  }

  void sort_by_counting(int64_t box, std::vector<Pair>& sorted) const {
    std::vector<int64_t> next(voxels_per_box());
    for_each_pair(box, [&](const Pair& pair) { ++next[pair.voxel]; });
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for_each_pair(box, [&](const Pair& pair) { sorted[next[pair.voxel]++] = pair; });
  }

  const RoiawareInputs& inputs_;
  const RoiawareOptions options_;
  const int64_t points_;
  std::vector<ByBox> shares_;  // of consecutive points, in the points' order
  const int64_t share_points_;
  const int64_t room_;

  // The round. The private functions number boxes from its first.
  int64_t first_box_ = 0;
  int64_t boxes_ = 0;
  int64_t boxes_to_try_;
};

}  // namespace torch_ascend_ops::cpu::voxels
