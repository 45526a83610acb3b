// Stores a tile's gradients of the locations or the weights, which have a row for each query.
#pragma once

#include "kernel_operator.h"

#include "../../common/transpose.h"
#include "../tile.h"
#include "buffers.h"

namespace tao::attention {

// Turns `kPerPoint` arrays of (point, run, lane) into rows of (point, array).
template <int32_t kPerPoint>
class PointWriter {
 public:
  // `spare` holds the rows as floats, if the tensor has 16 bits.
  __aicore__ inline PointWriter(AscendC::TPipe& pipe,
                                const DeformableAttentionBackwardTiling& tiling,
                                const Arrays& arrays, const Floats& spare, GM_ADDR tensor)
      : geometry_(tiling.geometry),
        tensor_(GlobalOf<uint8_t>(tensor)),
        buffers_(geometry_, tiling.tiles, kPerPoint),
        staged_(Reserve<uint8_t>(pipe, buffers_.staged)),
        floats_(geometry_.coordinate == Element::kFloat ? As<float>(staged_) : spare) {
    const Tiles& tiles = tiling.tiles;
    for (int32_t column = 0; column < buffers_.pitch; ++column) {
      const int32_t point = Smaller(column / kPerPoint, tiles.tile_points - 1);
      const int32_t list = column / kStagedUnit;
      const int32_t i = column % kStagedUnit;
      from_[list][i] = AddressOf(arrays[column % kPerPoint][point * tiles.tile_runs * kRunLanes]);
      to_[list][i] =
          AddressOf(floats_[i / 2 * buffers_.pitch + list * kStagedUnit + i % 2 * kBlockLanes]);
    }
  }

  // The copies of the tile before must have left.
  __aicore__ inline void Write(const Tile& tile) {
    const int32_t pitch = buffers_.pitch;
    const int32_t length = tile.points * kPerPoint;
    AscendC::PipeBarrier<PIPE_V>();
    for (int32_t list = 0; list * kStagedUnit < length; ++list) {
      TransposeBlocks<float>(to_[list], from_[list], {tile.runs * kBlocksPerRepeat, pitch, 1});
    }
    AscendC::PipeBarrier<PIPE_V>();
    FromFloats(staged_, floats_, geometry_.coordinate, tile.runs * kRunLanes * pitch);
    Await<AscendC::HardEvent::V_MTE3>();

    const int32_t bytes = BytesOf(geometry_.coordinate);
    const int32_t point_bytes = kPerPoint * bytes;
    for (int32_t run = 0; run < tile.runs; ++run) {
      CopyOut(tensor_[(tile.FirstRow(run) * geometry_.points + tile.first_point) * point_bytes],
              staged_[run * kRunLanes * pitch * bytes],
              Rows{tile.Queries(run), length * bytes,
                   geometry_.heads * geometry_.points * point_bytes, pitch * bytes});
    }
  }

 private:
  static constexpr int32_t kLists = kMostTileSteps * kPerPoint / kStagedUnit;

  const Geometry& geometry_;
  const AscendC::GlobalTensor<uint8_t> tensor_;
  const PointWriterBuffers buffers_;
  const Bytes staged_;
  const Floats floats_;
  BlockList from_[kLists];
  BlockList to_[kLists];
};

}  // namespace tao::attention
