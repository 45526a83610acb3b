// Cuts the sampler's output into tiles, and those into tasks.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "op_host/common/platform.h"
#include "op_host/sampling/sampling_problem.h"
#include "op_kernel/sampling/buffers.h"

namespace tao::sampling {

// A tile's rows grow by this much, so that their bursts fill a sector of 128 bytes.
constexpr int32_t kUsualRowStep = 32;

struct TileRules {
  int32_t most_lanes;
  int32_t overhead_lanes;  // The fixed cost of a task, and of each of its channel units.
  int64_t channel_unit;    // A task has a multiple of this many channels.
  std::function<bool(const Tiles&)> fits = [](const Tiles&) { return true; };
  // What the op's kernel can take: see Tiles.
  bool merges_transforms = false;
  bool stacks_images = false;
};

inline int32_t PointsOf(const Tiles& tiles) {
  return tiles.size[0] * tiles.size[1] * tiles.size[2];
}

// So many lanes fill whole blocks, of pixels and of coordinates.
inline int32_t RowLaneUnit(const Call& call) {
  const int32_t coordinate = call.locations.has_points ? BytesOf(call.locations.coordinate) : 4;
  return kBlockBytes / Smaller(BytesOf(call.geometry.pixel), coordinate);
}

// The output as one row, for ways that gain nothing from a point's neighbours. A transform needs
// each lane's place in the output.
inline Extents AsList(const Call& call, const Extents& output_size) {
  return call.locations.source == Source::kTransform ? output_size : Extents{call.points, 1, 1};
}

// Whether a task for each image would be mostly overhead.
inline bool CanStack(const Call& call, const Platform& platform) {
  constexpr int64_t kMostPoints = 512;
  return call.locations.source != Source::kTransform && call.points <= kMostPoints &&
         call.batch > platform.core_count;
}

// Tiles of at most this size, and as even as rows of a multiple of `row_unit` points can be.
inline Tiles TilesOf(const Call& call, const Extents& grid, Extents size, int64_t row_unit) {
  Tiles tiles{};
  for (int32_t axis = 0; axis < kMaxAxes; ++axis) {
    tiles.grid_size[axis] = grid[axis];
    tiles.count[axis] = CeilDiv(grid[axis], size[axis]);
    const int64_t even = CeilDiv(grid[axis], tiles.count[axis]);
    size[axis] = axis == 0 ? Smaller(RoundUp(even, row_unit), grid[0]) : even;
    tiles.size[axis] = static_cast<int32_t>(size[axis]);
  }
  tiles.row_pitch = Larger(grid[0], call.least_row);
  tiles.least_owned = call.least_row;
  tiles.channels = call.channels;
  tiles.row_lanes = RoundUp(tiles.size[0], RowLaneUnit(call));
  tiles.lanes = RoundUp(tiles.row_lanes * tiles.size[1] * tiles.size[2], kRepeatLanes);
  tiles.array_lanes =
      RoundUp(tiles.lanes, call.interleaves_output ? kInterleavingUnit : kArrayLaneUnit);
  return tiles;
}

// As many images as fit in `most_lanes`, and at least one.
inline Tiles CutStack(const Call& call, int32_t most_lanes) {
  const int64_t fit = most_lanes / RoundUp(call.points, RowLaneUnit(call));
  const Extents size{call.points, Larger(Smaller(fit, kMostStacked), 1), 1};
  Tiles tiles = TilesOf(call, {call.points, call.batch, 1}, size, 1);
  tiles.row_pitch = call.stored_points * (call.interleaves_output ? 1 : call.channels);
  tiles.stacks_images = true;
  return tiles;
}

// The output's dims as tiles see them.
struct Grid {
  Extents size;
  int64_t merged_width = 1;     // How many points of a row make one step across the output.
  bool has_whole_rows = false;  // A tile must not cut the rows that were merged.
};

// Short rows are merged, to fill the lanes.
inline Grid GridOf(const Call& call, const Extents& output_size, const TileRules& rules) {
  const int64_t width = output_size[0];
  if (call.locations.source == Source::kTransform) {
    const bool is_wasteful =
        width < call.least_row || 8 * (RoundUp(width, RowLaneUnit(call)) - width) > width;
    if (!rules.merges_transforms || width >= 2 * kUsualRowStep || !is_wasteful)
      return {output_size};
    return {{width * output_size[1], output_size[2], 1}, width, true};
  }
  Grid grid{{1, 1, 1}};
  int32_t rank = 0;
  for (const int64_t extent : output_size) {
    if (rank == 1 && grid.size[0] < kUsualRowStep) {
      grid.merged_width = grid.size[0];
      grid.size[0] *= extent;
    } else if (rank == 0 || extent > 1) {
      grid.size[rank++] = extent;
    }
  }
  return grid;
}

// The usual step, and if that leaves much of the last tile of a row unused, others.
inline std::vector<int64_t> RowSteps(const Call& call, const Grid& grid) {
  if (grid.has_whole_rows) return {RoundUp(int64_t{kUsualRowStep}, grid.merged_width)};
  std::vector<int64_t> steps{kUsualRowStep};
  const int64_t width = grid.size[0];
  if (16 * (RoundUp(width, kUsualRowStep) - width) <= width) return steps;
  for (const int64_t step : {40, 24, 48}) {
    if (step % RowLaneUnit(call) == 0 && width > kUsualRowStep) steps.push_back(step);
  }
  return steps;
}

// Whether the tiles can start so that each owns `least_owned` points of its rows.
inline bool OwnLongRows(const Tiles& tiles) {
  const int64_t others = tiles.count[0] - 1;
  return others == 0 || (tiles.size[0] >= tiles.least_owned &&
                         tiles.grid_size[0] - tiles.size[0] >= others * tiles.least_owned);
}

// A step with which they always can.
inline int64_t LongRowStep(const Call& call, const Grid& grid) {
  const int64_t unit =
      grid.has_whole_rows ? RoundUp(int64_t{call.least_row}, grid.merged_width) : RowLaneUnit(call);
  return grid.size[0] < 4 * unit ? grid.size[0] : 2 * unit;
}

// Tiles of at most `most_lanes`, as near to cubes as their rows allow, since a cube has the
// smallest box under any rotation.
inline Tiles CutGrid(const Call& call, const Grid& grid, int64_t row_step, int32_t most_lanes) {
  const int32_t lane_unit = RowLaneUnit(call);
  Extents size{Smaller(grid.size[0], row_step), 1, 1};
  while (true) {
    Extents best = size;
    int64_t shortest = std::numeric_limits<int64_t>::max();
    for (int32_t axis = 0; axis < kMaxAxes; ++axis) {
      Extents grown = size;
      grown[axis] = Smaller(size[axis] + (axis == 0 ? row_step : 1), grid.size[axis]);
      const int64_t lanes = RoundUp(grown[0], lane_unit) * grown[1] * grown[2];
      const int64_t length = axis == 0 ? size[0] / grid.merged_width : size[axis];
      if (grown != size && lanes <= most_lanes && length < shortest) {
        best = grown;
        shortest = length;
      }
    }
    if (best == size) break;
    size = best;
  }
  Tiles tiles = TilesOf(call, grid.size, size, grid.has_whole_rows ? grid.merged_width : lane_unit);
  if (grid.has_whole_rows) {
    tiles.merged_width = static_cast<int32_t>(grid.merged_width);
    if (tiles.count[0] > 1) tiles.least_owned = RoundUp(call.least_row, tiles.merged_width);
  }
  return tiles;
}

// Tries tiles of several sizes, with the channels shared among tasks or not, and keeps the cut
// that leaves its busiest core the least to do. A task pays once for locating its points and once
// for each channel unit. There are no tasks if nothing fits.
inline Tiles PlanTiles(const Call& call, const Extents& output_size, const TileRules& rules,
                       int32_t core_count) {
  constexpr int64_t kEnoughTasksPerCore = 8;
  constexpr double kGatheringCost = 0.3;  // Of the points, beside that of a channel.
  constexpr double kUnusualRowCost = 1.04;
  const int64_t units = CeilDiv(call.channels, rules.channel_unit);
  Tiles best{};
  double least_cost = INFINITY;
  const auto consider = [&](Tiles tiles, double factor) {
    if (!OwnLongRows(tiles) || !rules.fits(tiles)) return;
    const double locating = GathersPoints(call.locations, tiles) ? 1 + kGatheringCost : 1;
    const int64_t tile_count =
        (tiles.stacks_images ? 1 : call.batch) * tiles.count[0] * tiles.count[1] * tiles.count[2];
    const int64_t most_tasks =
        Smaller(units, CeilDiv(kEnoughTasksPerCore * core_count, tile_count));
    for (int64_t tasks = 1; tasks <= most_tasks; ++tasks) {
      const int64_t units_per_task = CeilDiv(units, tasks);
      tiles.channels_per_task = units_per_task * rules.channel_unit;
      tiles.tasks_per_tile = CeilDiv(units, units_per_task);
      tiles.task_count = tile_count * tiles.tasks_per_tile;
      const double cost = factor * CeilDiv(tiles.task_count, core_count) *
                          (locating + units_per_task) * (tiles.lanes + rules.overhead_lanes);
      if (cost < least_cost) {
        best = tiles;
        least_cost = cost;
      }
    }
  };
  const Grid grid = GridOf(call, output_size, rules);
  std::vector<int64_t> row_steps = RowSteps(call, grid);
  if (!OwnLongRows(CutGrid(call, grid, row_steps[0], kRepeatLanes))) {
    row_steps.push_back(LongRowStep(call, grid));
  }
  for (int32_t lanes = rules.most_lanes; lanes >= kRepeatLanes;
       lanes -= Larger(RoundDown(lanes / 12, kRepeatLanes), kRepeatLanes)) {
    if (rules.stacks_images) {
      consider(CutStack(call, lanes), 1);
      continue;
    }
    for (const int64_t step : row_steps) {
      consider(CutGrid(call, grid, step, lanes), step == row_steps[0] ? 1 : kUnusualRowCost);
    }
  }
  return best;
}

// Shortens the tiles of a list until its last round of tasks has one for nearly every core. That
// pays where a task's time goes by its points, and not by its lanes.
inline void EvenOutList(const Call& call, Tiles& tiles, int32_t core_count) {
  if (call.locations.source == Source::kTransform) return;
  const int64_t others = tiles.task_count / tiles.count[0];
  const int64_t size = CeilDiv(call.points, RoundUp(tiles.task_count, core_count) / others);
  if (size < kRepeatLanes) return;
  const int32_t unit = Larger(kRowLanes, RowLaneUnit(call));
  Tiles even = TilesOf(call, {call.points, 1, 1}, {RoundUp(size, unit), 1, 1}, unit);
  even.channels_per_task = tiles.channels_per_task;
  even.tasks_per_tile = tiles.tasks_per_tile;
  even.task_count = others * even.count[0];
  if (OwnLongRows(even)) tiles = even;
}

}  // namespace tao::sampling
