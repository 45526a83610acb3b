// The point-in-box pairs of a cloud: found by point, then read by box.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <compare>
#include <numeric>
#include <utility>
#include <vector>

#include "csrc/cpu/roiaware_pool3d/box_index.h"

namespace torch_ascend_ops::cpu::voxels {

struct Pair {
  int64_t voxel;  // within its box
  int64_t point;

  auto operator<=>(const Pair&) const = default;
};

class Pairs {
 public:
  Pairs(const at::Tensor& rois, const at::Tensor& pts, const Voxelization& voxelization)
      : voxelization_(voxelization) {
    pts.scalar_type() == at::kDouble ? find<double>(rois, pts) : find<float>(rois, pts);
  }

  int64_t voxels_per_box() const {
    return voxelization_.out_size[0] * voxelization_.out_size[1] * voxelization_.out_size[2];
  }

  // The pairs that the voxels of a box keep, sorted by voxel and then by point.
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
      kept += rank < voxelization_.max_pts_per_voxel;
    }
    pairs.resize(kept);
    return pairs;
  }

 private:
  using ByBox = std::vector<std::vector<Pair>>;

  // Fewer points than this are not worth waking a thread for.
  static constexpr int64_t kPointsPerThread = 4096;
  // In a box with more voxels for each pair, a counter for every voxel costs more than comparing.
  static constexpr int64_t kVoxelsPerSortedPair = 32;

  template <typename Real>
  void find(const at::Tensor& rois, const at::Tensor& pts) {
    std::vector<Box<Real>> boxes;
    boxes.reserve(rois.size(0));
    for (int64_t box = 0; box < rois.size(0); ++box) {
      boxes.emplace_back(rois.const_data_ptr<Real>() + box * kBoxValues, voxelization_);
    }
    const int64_t points = pts.size(0);
    const BoxIndex<Real> index(boxes, points);
    const int64_t shares =
        std::min<int64_t>(at::get_num_threads(), at::divup(points, kPointsPerThread));
    const int64_t share_points = at::divup(points, shares);
    shares_.resize(shares);
    at::parallel_for(0, shares, 1, [&](int64_t first_share, int64_t end_share) {
      for (int64_t share = first_share; share < end_share; ++share) {
        shares_[share].resize(boxes.size());
        const int64_t end = std::min(points, (share + 1) * share_points);
        for (int64_t first = share * share_points; first < end; first += kBlockPoints) {
          find_in_block(boxes, index, pts.const_data_ptr<Real>(), first,
                        std::min<int64_t>(kBlockPoints, end - first), shares_[share]);
        }
      }
    });
  }

  template <typename Real>
  void find_in_block(const std::vector<Box<Real>>& boxes, const BoxIndex<Real>& index,
                     const Real* pts, int64_t first, int count, ByBox& found) const {
    const Real* block = pts + first * kAxes;
    index.for_each_candidate(block, count, [&](int64_t box, int point) {
      const auto local = boxes[box].to_local(block + point * kAxes);
      if (!boxes[box].holds(local)) return;
      found[box].push_back({boxes[box].voxel(local, voxelization_.out_size), first + point});
    });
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

  Voxelization voxelization_;
  std::vector<ByBox> shares_;  // of consecutive points, in the points' order
};

}  // namespace torch_ascend_ops::cpu::voxels
