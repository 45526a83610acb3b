// A tile of the grid, and the normalised coordinates of the point that each lane belongs to.
//
// A tile is a run of the grid as it lies in memory: part of a row, some rows, or some planes. So
// the lanes hold the components of a point in turn, and nothing has to be interleaved.
#pragma once

#include "kernel_operator.h"

#include "../../common/copy.h"
#include "../../common/offsets.h"
#include "../affine_grid_tiling.h"
#include "../arrays.h"

namespace tao::affine_grid {

using sampling::kMaxAxes;

constexpr uint8_t kPatternBlocks = kPatternLanes / kPerBlock<float>;

struct Tile {
  int64_t image;
  int64_t start[kMaxAxes];
  int64_t first;  // Element of the grid.
  int32_t count;
};

__aicore__ inline Tile TileAt(const AffineGridTiling& tiling, int64_t index) {
  Tile tile;
  tile.first = 0;
  tile.count = tiling.rank;
  int64_t stride = tiling.rank;
  for (int32_t axis = 0; axis < tiling.rank; ++axis) {
    const AffineGridTiling::Axis& along = tiling.axes[axis];
    const int64_t start = TakeDigit(index, along.tile_count) * along.tile_size;
    tile.start[axis] = Smaller(start, along.size - along.least);
    tile.count *= CutBefore(start + along.tile_size, along.size, along.least) - tile.start[axis];
    tile.first += tile.start[axis] * stride;
    stride *= along.size;
  }
  tile.image = index;
  tile.first += index * stride;
  return tile;
}

class Coordinates {
 public:
  __aicore__ inline Coordinates(AscendC::TPipe& pipe, const AffineGridTiling& tiling,
                                const Buffers& buffers)
      : tiling_(tiling),
        steps_{Reserve<float>(pipe, buffers.steps), buffers.pitch},
        coordinates_{Reserve<float>(pipe, buffers.coordinates), buffers.pitch},
        scratch_{Reserve<float>(pipe, buffers.scratch), buffers.pitch} {
    int32_t stride = tiling.rank;
    for (int32_t axis = 0; axis < tiling.rank; ++axis) {
      const int32_t size = tiling.axes[axis].tile_size;
      const OffsetTable table(As<uint32_t>(coordinates_[axis]), tiling.lanes, 0, scratch_[0],
                              scratch_[1]);
      table.AddTerm(2, stride);
      table.AddTerm(-2 * size, stride * size);
      AscendC::Cast(steps_[axis], As<int32_t>(coordinates_[axis]), AscendC::RoundMode::CAST_NONE,
                    tiling.lanes);
      stride *= size;
    }
  }

  __aicore__ inline Floats operator[](int32_t axis) const { return coordinates_[axis]; }
  // Two arrays that hold nothing between calls.
  __aicore__ inline Floats scratch(int32_t which) const { return scratch_[which]; }

  __aicore__ inline void MoveTo(const Tile& tile) {
    for (int32_t axis = 0; axis < tiling_.rank; ++axis) {
      if (tile.start[axis] == start_[axis]) continue;
      start_[axis] = tile.start[axis];
      const AffineGridTiling::Axis& along = tiling_.axes[axis];
      AscendC::Adds(scratch_[0], steps_[axis], sampling::FloatOf(2 * start_[axis] + 1 - along.size),
                    tiling_.lanes);
      AscendC::Muls(coordinates_[axis], scratch_[0], along.coarse, tiling_.lanes);
      AscendC::Axpy(coordinates_[axis], scratch_[0], along.fine, tiling_.lanes);
    }
  }

 private:
  const AffineGridTiling& tiling_;
  const Arrays steps_;  // Twice each lane's place in the tile.
  const Arrays coordinates_;
  const Arrays scratch_;
  int64_t start_[kMaxAxes] = {-1, -1, -1};
};

}  // namespace tao::affine_grid
