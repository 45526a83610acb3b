// points_in_boxes on the CPU. The threads share out the points. An index of a scene's boxes names
// the few that a point may be in, and only those are tested.
#include "csrc/ops/boxes/points_in_boxes.h"

#include <ATen/Parallel.h>

#include <cstring>
#include <numeric>

#include "csrc/cpu/boxes/box_index.h"
#include "csrc/cpu/core/memory.h"

namespace torch_ascend_ops::cpu {
namespace {

using namespace boxes;

// Fills the result's rows for `count` consecutive points of one scene.
template <typename Real>
void locate(const Real* points, int64_t count, const std::vector<Box<Real>>& boxes, bool every_box,
            void* result) {
  const int64_t box_count = boxes.size();
  std::vector<int64_t> all(box_count);
  std::iota(all.begin(), all.end(), 0);
  const BoxIndex<Real> index(boxes, all, count);
  for (int64_t first = 0; first < count; first += kTilePoints) {
    const Real* tile = points + first * kAxes;
    const int length = std::min<int64_t>(kTilePoints, count - first);
    const auto holds = [&](int64_t box, int point) {
      return boxes[box].holds(boxes[box].to_local(tile + point * kAxes));
    };
    if (every_box) {
      bool* rows = static_cast<bool*>(result) + first * box_count;
      std::memset(rows, 0, length * box_count);
      index.for_each_candidate(tile, length, [&](int64_t box, int point) {
        rows[point * box_count + box] = holds(box, point);
      });
    } else {
      // The index gives the boxes in an order of its own. Read as unsigned, -1 is above them all.
      uint32_t* lowest = static_cast<uint32_t*>(result) + first;
      std::fill_n(lowest, length, -1);
      index.for_each_candidate(tile, length, [&](int64_t box, int point) {
        if (box > lowest[point]) return;
        lowest[point] = holds(box, point) ? box : lowest[point];
      });
    }
  }
}

template <typename Real>
void locate_in_scenes(const at::Tensor& points, const at::Tensor& boxes, BoxOrigin origin,
                      const at::Tensor& result) {
  const int64_t scene_points = points.size(1), scene_boxes = boxes.size(1);
  const int64_t total = points.size(0) * scene_points, row_bytes = result.nbytes() / total;
  const bool every_box = result.scalar_type() == at::kBool;
  char* rows = static_cast<char*>(result.mutable_data_ptr());
  at::parallel_for(0, total, kPointsPerThread, [&](int64_t first, int64_t end) {
    while (first < end) {
      const int64_t scene = first / scene_points;
      const int64_t count = std::min(end, (scene + 1) * scene_points) - first;
      const Real* values = boxes.const_data_ptr<Real>() + scene * scene_boxes * kBoxValues;
      locate(points.const_data_ptr<Real>() + first * kAxes, count,
             boxes_of(values, scene_boxes, origin), every_box, rows + first * row_bytes);
      first += count;
    }
  });
}

void points_in_boxes(const at::Tensor& points, const at::Tensor& boxes, BoxOrigin origin,
                     const at::Tensor& result) {
  prefer_huge_pages(result);
  const bool is_double = points.scalar_type() == at::kDouble;
  (is_double ? locate_in_scenes<double> : locate_in_scenes<float>)(points, boxes, origin, result);
}

const SlotFiller filler(points_in_boxes_slot, at::kCPU, points_in_boxes);

}  // namespace
}  // namespace torch_ascend_ops::cpu
