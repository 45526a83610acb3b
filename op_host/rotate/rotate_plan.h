// The tile in which a plane is transposed.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "op_host/common/streaming.h"
#include "op_kernel/rotate/tiles.h"

namespace tao {

struct RotatePlan {
  RotateTiling tiling;
  int32_t used_cores;
};

namespace rotate_plan {

constexpr int32_t kListRows = 16;  // What one transposing instruction takes.
// No longer rows move faster, and these keep within an instruction's limits on repeats and bursts.
constexpr int32_t kMaxSide = 768;

// Ranks tile shapes by the busiest core's work, in bytes moved or their equivalent in time.
inline double Cost(const RotateTiling& tiling, const Platform& platform) {
  constexpr int32_t kListCost = 4800;
  constexpr int32_t kTileCost = 16384;
  const RotateShape& shape = tiling.shape;
  const RotateTiles tiles(tiling);
  const double height = static_cast<double>(shape.height) / tiling.tiles_down;
  const double width = static_cast<double>(shape.width) / tiling.tiles_across;
  const auto burst_cost = [&](int64_t pitch, int32_t pixels) {
    const bool aligned = (pitch | pixels * shape.pixel_bytes) % kSectorBytes == 0;
    return aligned ? kBlockBytes : kSectorBytes;
  };
  const double moving = 2 * height * width * shape.pixel_bytes +
                        height * burst_cost(tiles.input_pitch(), tiling.tile_width) +
                        width * burst_cost(tiles.output_pitch(), tiling.tile_height);
  const int32_t listed_columns = std::min(kListRows, kBlockBytes / shape.pixel_bytes);
  const double lists = shape.clockwise ? height / kListRows : width / listed_columns;
  // DMA and the scalar unit work at once, so mostly the slower one counts.
  const double cost = std::hypot(moving, kTileCost + kListCost * lists);
  // The first tile's load and the last one's store overlap with nothing.
  return cost * (CeilDiv(tiles.count(), platform.core_count) + 1);
}

}  // namespace rotate_plan

// No size of `shape` is 0.
inline RotatePlan PlanRotate(const RotateShape& shape, const Platform& platform) {
  using namespace rotate_plan;
  const int32_t step = std::max(kListRows, kBlockBytes / shape.pixel_bytes);
  RotateTiling best{};
  double least_cost = std::numeric_limits<double>::infinity();
  for (int32_t height = step; height < shape.height + step && height <= kMaxSide; height += step) {
    for (int32_t width = step; width < shape.width + step && width <= kMaxSide; width += step) {
      const RotateTiling tiling{shape, CeilDiv(shape.height, height), CeilDiv(shape.width, width),
                                height, width};
      if (RotateBuffers(tiling).bytes() > platform.ub_bytes) break;
      if (const double cost = Cost(tiling, platform); cost < least_cost) {
        least_cost = cost;
        best = tiling;
      }
    }
  }
  return {best, static_cast<int32_t>(Smaller(RotateTiles(best).count(), platform.core_count))};
}

}  // namespace tao
