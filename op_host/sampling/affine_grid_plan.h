// Plans affine_grid and its gradient. The tiles do not depend on the number of cores.
#pragma once

#include <cmath>
#include <cstdint>

#include "op_host/common/platform.h"
#include "op_host/sampling/sampling_problem.h"
#include "op_kernel/sampling/affine_grid_tiling.h"

namespace tao::affine_grid {

// Every size is 1 or more.
struct Problem {
  int32_t rank;
  int64_t batch;
  sampling::Extents size;
  Element element;
  bool align_corners;
};

struct Plan {
  AffineGridTiling tiling;
  int64_t used_cores;
  int64_t backward_used_cores;
  int64_t backward_workspace_bytes;
};

inline void PlanScale(AffineGridTiling::Axis& axis, bool align_corners) {
  constexpr int32_t kCoarseBits = 11;
  const int64_t span = align_corners ? axis.size - 1 : axis.size;
  const double scale = span > 0 ? 1.0 / span : 0.0;
  int exponent = 0;
  const double digits = std::round(std::ldexp(std::frexp(scale, &exponent), kCoarseBits));
  axis.coarse = static_cast<float>(std::ldexp(digits, exponent - kCoarseBits));
  axis.fine = static_cast<float>(scale - axis.coarse);
}

inline Plan MakePlan(const Problem& problem, const Platform& platform) {
  // DMA reaches its full rate with these, and every chip has room for them.
  constexpr int32_t kMostLanes = 92 * kPatternLanes;
  Plan plan{};
  AffineGridTiling& tiling = plan.tiling;
  tiling.batch = problem.batch;
  tiling.rank = problem.rank;
  tiling.element = problem.element;
  tiling.tiles_per_image = 1;
  const int32_t bytes = BytesOf(problem.element);
  int64_t lanes = problem.rank;
  for (int32_t index = 0; index < problem.rank; ++index) {
    AffineGridTiling::Axis& axis = tiling.axes[index];
    axis.size = problem.size[index];
    // A tile is contiguous, so it is one pixel thick beyond the first axis that it cuts.
    const int64_t most = tiling.tiles_per_image == 1 ? kMostLanes / lanes : 1;
    axis.tile_count = CeilDiv(axis.size, most);
    axis.tile_size = static_cast<int32_t>(CeilDiv(axis.size, axis.tile_count));
    axis.least = Smaller(LeastCopied(platform.chip, lanes * bytes), axis.tile_size);
    PlanScale(axis, problem.align_corners);
    lanes *= axis.tile_size;
    tiling.tiles_per_image *= axis.tile_count;
  }
  tiling.lanes = static_cast<int32_t>(RoundUp(lanes, kPatternLanes));
  tiling.tiles_per_sum = CeilDiv(tiling.tiles_per_image, CeilDiv(int64_t{kMostSums}, tiling.batch));
  tiling.sums_per_image = CeilDiv(tiling.tiles_per_image, tiling.tiles_per_sum);

  const int64_t sums = tiling.batch * tiling.sums_per_image;
  const bool can_share = lanes >= LeastCopied(platform.chip, bytes);
  plan.used_cores =
      can_share ? Smaller(tiling.batch * tiling.tiles_per_image, platform.core_count) : 1;
  plan.backward_used_cores = Smaller(sums, platform.core_count);
  plan.backward_workspace_bytes = sums * kThetaLanes * sampling::kFloatBytes;
  return plan;
}

}  // namespace tao::affine_grid
