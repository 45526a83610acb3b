// Where a task's points lie in the grid and in the output.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../grid_sample_tiling.h"

namespace tao::grid_sample {

// All tiles have one shape: the last along an axis is moved back to end with the grid, and the one
// before it writes only the points that are not shared.
struct Task {
  int64_t image;
  int64_t first_channel;
  int64_t first_point;
  int32_t owned[kMaxRank];
};

// A run of a tile's lanes.
struct Lanes {
  int32_t first;
  int32_t count;
};

__aicore__ inline Task TaskAt(const Tiles& tiles, int64_t index) {
  Task task;
  task.first_point = 0;
  int64_t stride = 1;
  for (int32_t axis = 0; axis < kMaxRank; ++axis) {
    const int64_t size = tiles.size[axis];
    const int64_t position = index % tiles.count[axis];
    const int64_t last_start = tiles.grid_size[axis] - size;
    const int64_t start = Smaller(position * size, last_start);
    task.owned[axis] = start == last_start ? size : Smaller(size, last_start - start);
    task.first_point += start * stride;
    stride *= tiles.grid_size[axis];
    index /= tiles.count[axis];
  }
  task.first_channel = index % tiles.channel_groups * tiles.channels_per_task;
  task.image = index / tiles.channel_groups;
  return task;
}

// Writes the owned points among `lanes` to one channel. `values` starts with the first of them.
template <typename T>
__aicore__ inline void StoreLanes(const AscendC::GlobalTensor<T>& channel,
                                  const AscendC::LocalTensor<T>& values, const Tiles& tiles,
                                  const Task& task, Lanes lanes) {
  for (int32_t done = 0; done < lanes.count;) {
    const int32_t left = lanes.count - done;
    const int32_t x = (lanes.first + done) % tiles.row_lanes;
    const int32_t row = (lanes.first + done) / tiles.row_lanes;
    const int32_t y = row % tiles.size[1];
    const int32_t z = row / tiles.size[1];
    const int32_t length = Smaller(tiles.row_lanes - x, left);
    const int32_t rows = x == 0 ? Smaller(left / length, tiles.size[1] - y) : 1;
    if (x < task.owned[0] && y < task.owned[1] && z < task.owned[2]) {
      const int64_t point = (z * tiles.grid_size[1] + y) * tiles.grid_size[0] + x;
      CopyOut(channel[task.first_point + point], values[done],
              Rows{Smaller(rows, task.owned[1] - y), Smaller(length, task.owned[0] - x),
                   tiles.grid_size[0], tiles.row_lanes});
    }
    done += rows * length;
  }
}

}  // namespace tao::grid_sample
