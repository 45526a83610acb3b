// Sizes the tiles of the points_in_boxes kernel.
#pragma once

#include <algorithm>
#include <cstdint>

#include "op_host/common/platform.h"
#include "op_kernel/boxes/points_in_boxes_tiling.h"

namespace tao {

// Every size is 1 or more.
struct PointsInBoxesProblem {
  int64_t scenes;
  int64_t points;
  int32_t boxes;
  bool origin_at_center;
  bool every_box;
};

struct PointsInBoxesPlan {
  PointsInBoxesTiling tiling;
  int32_t used_cores;
  int64_t workspace_bytes;
};

inline PointsInBoxesPlan PlanPointsInBoxes(const PointsInBoxesProblem& problem,
                                           const Platform& platform) {
  using namespace boxes;
  const int32_t longest = LargestThatFits(kTileUnit, kMostTilePoints, platform.ub_bytes,
                                          [](int32_t points) { return LocatorBuffers(points); });
  // As many tiles as give every core the same number.
  const int64_t cores_per_scene = std::max<int64_t>(1, platform.core_count / problem.scenes);
  const int64_t even_tiles = RoundUp(CeilDiv(problem.points, longest), cores_per_scene);
  const int32_t tile_points = RoundUp(CeilDiv(problem.points, even_tiles), kTileUnit);
  const int64_t tiles = CeilDiv(problem.points, tile_points);

  const int64_t all_boxes = problem.scenes * problem.boxes;
  const int32_t cores =
      std::min<int64_t>(platform.core_count, std::max(problem.scenes * tiles, all_boxes));
  return {{problem.scenes, problem.points, tiles, problem.boxes, tile_points,
           problem.origin_at_center, problem.every_box},
          cores,
          all_boxes * kFrameFields * kLaneBytes};
}

}  // namespace tao
