// Writes the records of each located tile to the workspace, where those of a level lie together.
#pragma once

#include "kernel_operator.h"

#include "../locator.h"
#include "buffers.h"

namespace tao::attention {

__aicore__ inline AscendC::GlobalTensor<float> RecordsIn(GM_ADDR workspace,
                                                         const Geometry& geometry) {
  return GlobalOf<float>(workspace)[AscendC::GetBlockNum() * CopyBytes(geometry) / kFloatBytes];
}

// They have a row for each point of each image.
__aicore__ inline int64_t RecordRow(const Geometry& geometry, int64_t image, int64_t point) {
  const Range points = PointsOf(geometry);
  return image * (points.end - points.begin) + point - points.begin;
}

class Recorder {
 public:
  __aicore__ inline Recorder(AscendC::TPipe& pipe, const DeformableAttentionBackwardTiling& tiling,
                             const Locator& locator, GM_ADDR workspace)
      : tiling_(tiling),
        locator_(locator),
        point_lanes_(tiling.tiles.tile_runs * kRunLanes),
        records_(RecordsIn(workspace, tiling.geometry)),
        buffers_(tiling.tiles),
        counting_(Reserve<int32_t>(pipe, buffers_.counting)),
        queries_(Reserve<int32_t>(pipe, buffers_.queries)),
        bounds_(Reserve<float>(pipe, buffers_.bounds)) {
    AscendC::CreateVecIndex(counting_, 0, kRunLanes);
  }

  // The copies of the tile before must have left.
  __aicore__ inline void Write(const Tile& tile) const {
    locator_.Place();
    const int64_t row = RecordRow(tiling_.geometry, tile.image, tile.first_point);
    for (int32_t run = 0; run < tile.runs; ++run) {
      WriteFields(tile, run, row);
      if (tiling_.records.bound_floats > 0) WriteBounds(tile, run, row);
    }
  }

 private:
  __aicore__ inline void WriteFields(const Tile& tile, int32_t run, int64_t row) const {
    const int32_t lane = tile.LaneOf(0, run);
    const int32_t first_query = tile.FirstQuery(run);
    AscendC::Adds(queries_[lane], counting_, first_query, kRunLanes, tile.points,
                  AscendC::UnaryRepeatParams(1, 1, point_lanes_ / kBlockLanes, 0));
    Await<AscendC::HardEvent::V_MTE3>();

    const int64_t queries = tiling_.geometry.queries;
    const int64_t field = tiling_.records.field_floats;
    const AscendC::GlobalTensor<float> first = records_[row * queries + first_query];
    const Rows rows{tile.points, tile.Queries(run), queries, point_lanes_};
    CopyOut(first[kRecordWeight * field], locator_.weights()[lane], rows);
    CopyOut(first[kRecordX * field], locator_.positions()[0][lane], rows);
    CopyOut(first[kRecordY * field], locator_.positions()[1][lane], rows);
    CopyOut(first[kRecordQuery * field], As<float>(queries_[lane]), rows);
  }

  __aicore__ inline void WriteBounds(const Tile& tile, int32_t run, int64_t row) const {
    constexpr AscendC::ReduceOrder kValue = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
    const Floats y = locator_.positions()[1][tile.LaneOf(0, run)];
    const Floats least = bounds_[2 * run * tile.points * kBlockLanes];
    const Floats greatest = least[tile.points * kBlockLanes];
    const int32_t point_blocks = point_lanes_ / kBlockLanes;
    AscendC::WholeReduceMin(least, y, tile.Queries(run), tile.points, kBlockLanes, 1, point_blocks,
                            kValue);
    AscendC::WholeReduceMax(greatest, y, tile.Queries(run), tile.points, kBlockLanes, 1,
                            point_blocks, kValue);
    Await<AscendC::HardEvent::V_MTE3>();

    const Records& records = tiling_.records;
    const int64_t runs = tiling_.tiles.runs;
    const AscendC::GlobalTensor<float> first =
        records_[kRecordFields * records.field_floats + row * runs + tile.first_run + run];
    const Rows rows{tile.points, 1, runs, kBlockLanes};
    CopyOut(first, least, rows);
    CopyOut(first[records.bound_floats], greatest, rows);
  }

  const DeformableAttentionBackwardTiling& tiling_;
  const Locator& locator_;
  const int32_t point_lanes_;
  const AscendC::GlobalTensor<float> records_;
  const RecorderBuffers buffers_;
  const Ints counting_;  // 0, 1, 2...
  const Ints queries_;
  const Floats bounds_;  // A block for each.
};

}  // namespace tao::attention
