// An index of the boxes for each scene, so that a point meets only those of its own.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "csrc/cpu/boxes/box_index.h"

namespace torch_ascend_ops::cpu::voxels {

using namespace boxes;

template <typename Real>
class SceneIndex {
 public:
  // `box_scenes` is null if there is a single scene.
  SceneIndex(const std::vector<Box<Real>>& boxes, const int64_t* box_scenes, int64_t points) {
    const auto scene_of = [&](int64_t box) { return box_scenes ? box_scenes[box] : 0; };
    std::vector<int64_t> by_scene(boxes.size());
    std::iota(by_scene.begin(), by_scene.end(), 0);
    if (box_scenes) std::ranges::sort(by_scene, {}, scene_of);
    for (const int64_t box : by_scene) {
      if (scenes_.empty() || scenes_.back() != scene_of(box)) scenes_.push_back(scene_of(box));
    }
    for (const int64_t scene : scenes_) {
      const auto members = std::ranges::equal_range(by_scene, scene, {}, scene_of);
      indices_.emplace_back(boxes, std::span(members.begin(), members.end()),
                            points / scenes_.size());
    }
  }

  // As BoxIndex's. `point_scenes` is null if there is a single scene.
  template <typename Visit>
  void for_each_candidate(const Real* pts, const int64_t* point_scenes, int count,
                          Visit visit) const {
    for (int first = 0, end; first < count; first = end) {
      const int64_t scene = point_scenes ? point_scenes[first] : 0;
      end = point_scenes ? first + 1 : count;
      while (end < count && point_scenes[end] == scene) ++end;
      const auto found = std::ranges::lower_bound(scenes_, scene);
      if (found == scenes_.end() || *found != scene) continue;
      indices_[found - scenes_.begin()].for_each_candidate(
          pts + first * kAxes, end - first,
          [&](int64_t box, int point) { visit(box, first + point); });
    }
  }

 private:
  std::vector<int64_t> scenes_;  // ascending
  std::vector<BoxIndex<Real>> indices_;
};

}  // namespace torch_ascend_ops::cpu::voxels
