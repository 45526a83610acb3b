// A tile of output points: its lanes in UB, and where they lie in a tensor of the output's size.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "arrays.h"

namespace tao::sampling {

// All tiles have one shape: the last along an axis is moved back to end with the output, and the
// one before it owns only the points that are not shared.
struct Task {
  int64_t index;
  int64_t image;  // The first, of a stack.
  int64_t first_channel;
  int64_t channels;
  int64_t first_point;
  int64_t first_stored;  // The same in the output, whose rows may be padded.
  int64_t start[kMaxAxes];
  int32_t owned[kMaxAxes];
};

// For a chip that cannot store short rows. The last tiles along x start early, so that each owns
// enough of a row, and a task owns the padding of rows that are too short.
__aicore__ inline void LengthenRows(Task& task, const Tiles& tiles, int64_t column) {
  const int64_t size = tiles.size[0];
  const int64_t least = tiles.least_owned;
  const int64_t after = tiles.count[0] - 1 - column;
  const int64_t latest = tiles.grid_size[0] - size - after * least;
  const int64_t start = Smaller(column * size, latest);
  task.first_point += start - task.start[0];
  task.start[0] = start;
  task.owned[0] =
      after == 0 ? Larger(size, least) : Smaller((column + 1) * size, latest + least) - start;
  const int64_t row = task.start[2] * tiles.grid_size[1] + task.start[1];
  task.first_stored = tiles.stacks_images ? 0 : row * tiles.row_pitch + start;
}

__aicore__ inline Task TaskAt(const Tiles& tiles, int64_t index) {
  Task task;
  task.index = index;
  task.first_point = 0;
  int64_t stride = 1;
  TAO_UNROLLED
  for (int32_t axis = 0; axis < kMaxAxes; ++axis) {
    const int64_t size = tiles.size[axis];
    const int64_t last_start = tiles.grid_size[axis] - size;
    const int64_t start = Smaller(TakeDigit(index, tiles.count[axis]) * size, last_start);
    task.start[axis] = start;
    task.owned[axis] = start == last_start ? size : Smaller(size, last_start - start);
    task.first_point += start * stride;
    stride *= tiles.grid_size[axis];
  }
  task.first_channel = TakeDigit(index, tiles.tasks_per_tile) * tiles.channels_per_task;
  task.channels = Smaller(tiles.channels_per_task, tiles.channels - task.first_channel);
  task.image = index;
  if (tiles.stacks_images) {
    task.image = task.start[1];
    task.first_point = 0;
  }
  task.first_stored = task.first_point;
  if constexpr (!kChip.has_padded_copy) LengthenRows(task, tiles, task.index % tiles.count[0]);
  return task;
}

// The lanes up to the last one that the task owns.
__aicore__ inline int32_t OwnedSpan(const Tiles& tiles, const Task& task) {
  const int32_t rows = (task.owned[2] - 1) * tiles.size[1] + task.owned[1] - 1;
  return rows * tiles.row_lanes + task.owned[0];
}

// Walks the points that a task owns among some lanes, in rectangles: `rows` of `length` points,
// which are `row_lanes` apart in UB and `row_pitch` in memory.
class Runs {
 public:
  int32_t lane;   // Counted from the first of the lanes.
  int64_t point;  // In a channel.
  int32_t length;
  int32_t rows;

  __aicore__ inline Runs(const Tiles& tiles, const Task& task, Lanes lanes)
      : tiles_(tiles), task_(task), count_(lanes.count) {
    x_ = lanes.first % tiles.row_lanes;
    y_ = lanes.first / tiles.row_lanes % tiles.size[1];
    z_ = lanes.first / tiles.row_lanes / tiles.size[1];
  }

  // Moves to the next rectangle, or at the start to the first.
  __aicore__ inline bool Next() {
    while (done_ < count_ && z_ < task_.owned[2]) {
      const int32_t left = count_ - done_;
      const int32_t width = Smaller(tiles_.row_lanes - x_, left);
      const int32_t height = x_ == 0 ? Smaller(left / width, tiles_.size[1] - y_) : 1;
      lane = done_;
      point = task_.first_stored + (z_ * tiles_.grid_size[1] + y_) * tiles_.row_pitch + x_;
      length = Smaller(width, task_.owned[0] - x_);
      rows = Smaller(height, task_.owned[1] - y_);
      done_ += height * width;
      x_ = 0;
      y_ += height;
      if (y_ == tiles_.size[1]) {
        y_ = 0;
        ++z_;
      }
      if (length > 0 && rows > 0) return true;
    }
    return false;
  }

 private:
  const Tiles& tiles_;
  const Task& task_;
  const int32_t count_;
  int32_t done_ = 0;
  int32_t x_, y_, z_;
};

// Copies the same rows of the tile's first slices, in or out. Unlike a loop over CopyIn or CopyOut,
// it works out their bursts only once.
template <bool kIn, typename Gm>
__aicore__ inline void CopySlices(Bytes ub, Gm gm, const Rows& rows, int32_t slices,
                                  const Tiles& tiles) {
  const int64_t gm_pitch = tiles.grid_size[1] * rows.gm_pitch;
  const int32_t ub_pitch = tiles.size[1] * rows.ub_pitch;
  if (!CanStep<uint8_t>(rows)) {
    for (; slices > 0; --slices, ub = ub[ub_pitch], gm = gm[gm_pitch]) {
      if constexpr (kIn) CopyIn(ub, gm, rows);
      if constexpr (!kIn) CopyOut(gm, ub, rows);
    }
    return;
  }
  const Either<kIn, RowLoader<uint8_t>, RowStorer<uint8_t>> copier(rows);
  for (; slices > 0; --slices, ub = ub[ub_pitch], gm = gm[gm_pitch]) {
    if constexpr (kIn) copier.Issue(ub, gm);
    if constexpr (!kIn) copier.Issue(gm, ub);
  }
}

// Writes the owned points among `lanes` to one channel. `values` starts with the first of them.
__aicore__ inline void StoreLanes(const AscendC::GlobalTensor<uint8_t>& channel,
                                  const Bytes& values, int32_t element_bytes, const Tiles& tiles,
                                  const Task& task, Lanes lanes) {
  const int64_t gm_pitch = tiles.row_pitch * element_bytes;
  const int32_t ub_pitch = tiles.row_lanes * element_bytes;
  if (lanes.count == tiles.lanes) {
    const Rows rows{task.owned[1], task.owned[0] * element_bytes, gm_pitch, ub_pitch};
    return CopySlices<false>(values, channel[task.first_stored * element_bytes], rows,
                             task.owned[2], tiles);
  }
  for (Runs run(tiles, task, lanes); run.Next();) {
    CopyOutEnds(channel[run.point * element_bytes], values[run.lane * element_bytes],
                Rows{run.rows, run.length * element_bytes, gm_pitch, ub_pitch});
  }
}

// 0, 1, 2, ...
__aicore__ inline void FillLaneNumbers(const Floats& numbers, int32_t count) {
  AscendC::CreateVecIndex(numbers, 0.0f, Smaller(count, kRepeatLanes));
  for (int32_t done = kRepeatLanes; done < count; done *= 2) {
    AscendC::Adds(numbers[done], numbers, static_cast<float>(done), Smaller(done, count - done));
  }
}

// (values, quotients) = (values % radix, values / radix), for small whole numbers.
__aicore__ inline void SplitDigit(const Floats& values, const Floats& quotients, int32_t radix,
                                  int32_t count) {
  AscendC::Adds(quotients, values, 0.5f, count);  // Keeps the inexact quotient off whole numbers.
  AscendC::Muls(quotients, quotients, 1.0f / static_cast<float>(radix), count);
  Floor(quotients, quotients, count);
  AscendC::Axpy(values, quotients, static_cast<float>(-radix), count);
}

// Gives each lane its x, y and z within the tile; in 2-D there is no z. Lanes that pad a row or the
// tile repeat a real point, so that they do not widen its box.
template <int32_t kRank>
__aicore__ inline void FillLaneCoordinates(const Arrays& coordinates, const Tiles& tiles) {
  const int32_t count = tiles.lanes;
  FillLaneNumbers(coordinates[0], count);
  for (int32_t axis = 0; axis < kRank; ++axis) {
    const Floats index = coordinates[axis];
    if (axis + 1 < kRank) {
      SplitDigit(index, coordinates[axis + 1], axis == 0 ? tiles.row_lanes : tiles.size[axis],
                 count);
    }
    AscendC::Mins(index, index, static_cast<float>(tiles.size[axis] - 1), count);
  }
}

}  // namespace tao::sampling
