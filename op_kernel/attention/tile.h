// A core's tiles, and where their lanes lie in UB and in the tensors.
#pragma once

#include "kernel_operator.h"

#include "../common/arrays.h"
#include "../common/buffers.h"
#include "../common/convert.h"
#include "../common/copy.h"
#include "../common/cores.h"
#include "../common/element_casts.h"
#include "../common/spread.h"
#include "buffers.h"

namespace tao::attention {

constexpr int32_t kBlockLanes = kPerBlock<float>;

// And takes only lanes of 16 bits.
template <typename T>
__aicore__ inline AscendC::LocalTensor<uint16_t> Halves(const AscendC::LocalTensor<T>& lanes) {
  return As<uint16_t>(lanes);
}

// Returns the elements themselves if they are floats, and otherwise `room` with their values.
__aicore__ inline Floats AsFloats(const Floats& room, const Bytes& elements, Element element,
                                  int32_t count) {
  if (element == Element::kFloat) return As<float>(elements);
  PairsToFloats(room, elements, element, count);
  return room;
}

// Some of a tile's points, counted from its first.
struct Points {
  int32_t first;
  int32_t count;
};

// Walks a core's tiles. Their lanes are (point, run, query), so those of a level are adjacent.
class Tile {
 public:
  int64_t image;
  int64_t head;
  int64_t first_run;
  int32_t runs = 0;
  int64_t first_point;
  int32_t points;

  __aicore__ inline Tile(const Geometry& geometry, const Tiles& tiles)
      : geometry_(geometry),
        tiles_(tiles),
        all_points_(PointsOf(geometry)),
        share_(CoreShare(geometry.batch * geometry.heads * tiles.runs)) {}

  // Moves to the next runs, or at the start to the first. NextPoints then goes through their tiles.
  __aicore__ inline bool NextRuns() {
    share_.begin += runs;
    if (share_.begin == share_.end) return false;
    image = share_.begin / tiles_.runs;
    first_run = share_.begin - image * tiles_.runs;
    runs = Smaller(Smaller(share_.end - share_.begin, tiles_.runs - first_run), tiles_.tile_runs);
    batch_ = image / geometry_.heads;
    head = image - batch_ * geometry_.heads;
    Rewind();
    return true;
  }

  __aicore__ inline void Rewind() {
    first_point = all_points_.begin;
    points = 0;
  }

  __aicore__ inline bool NextPoints() {
    first_point += points;
    points = Smaller(all_points_.end - first_point, tiles_.tile_points);
    return points > 0;
  }

  __aicore__ inline bool has_first_point() const { return first_point == all_points_.begin; }
  __aicore__ inline bool has_last_point() const { return first_point + points == all_points_.end; }

  __aicore__ inline Points PointsIn(const Level& level) const {
    const int64_t begin = level.first_point - first_point;
    const int32_t first = Smaller(Larger(begin, 0), points);
    const int32_t end = Smaller(Larger(begin + level.points, 0), points);
    return {first, end - first};
  }

  __aicore__ inline int32_t StepOf(int32_t point, int32_t run = 0) const {
    return point * tiles_.tile_runs + run;
  }
  __aicore__ inline int32_t LaneOf(int32_t point, int32_t run = 0) const {
    return StepOf(point, run) * kRunLanes;
  }

  __aicore__ inline int64_t FirstQuery(int32_t run) const {
    return (first_run + run) * tiles_.run_length;
  }
  // Of `count` runs from this one.
  __aicore__ inline int32_t Queries(int32_t run, int32_t count = 1) const {
    return Smaller(geometry_.queries - FirstQuery(run), count * tiles_.run_length);
  }

  // The locations, the weights and the result all have a row for each (batch, query, head).
  __aicore__ inline int64_t FirstRow(int32_t run) const {
    return (batch_ * geometry_.queries + FirstQuery(run)) * geometry_.heads + head;
  }

  // In `value`, in bytes.
  __aicore__ inline int64_t ImageOffset() const {
    return batch_ * geometry_.strides.batch + head * geometry_.strides.head;
  }

 private:
  const Geometry& geometry_;
  const Tiles& tiles_;
  const Range all_points_;
  Range share_;  // The runs of all images that are this core's, from the present ones on.
  int64_t batch_;
};

// A run's channel group in a tensor that has the result's shape, in bytes.
struct GroupRows {
  int64_t offset;
  Rows rows;

  __aicore__ inline GroupRows(const Geometry& geometry, const Tile& tile, int32_t run,
                              int64_t group, int32_t element_bytes)
      : offset((tile.FirstRow(run) * geometry.channels + group * geometry.group_channels) *
               element_bytes),
        rows{tile.Queries(run), ChannelsOf(geometry, group) * element_bytes,
             geometry.heads * geometry.channels * element_bytes,
             geometry.group_channels * element_bytes} {}
};

}  // namespace tao::attention
