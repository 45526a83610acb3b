// Plans grid_sample: the coordinate mapping, the tiles, and whether to pack the input first.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "op_host/common/platform.h"
#include "op_kernel/common/integers.h"
#include "op_kernel/grid_sample_tiling.h"
#include "op_kernel/sampling/modes.h"

namespace tao::grid_sample {

using sampling::Filter;
using sampling::Padding;

using Extents = std::array<int64_t, kMaxRank>;  // x, y, z; z is 1 in 2-D

// Every size is 1 or more.
struct Problem {
  int32_t rank;
  int64_t batch;
  int64_t channels;
  Extents input_size;
  Extents grid_size;
  Filter interpolation;
  Padding padding;
  bool align_corners;
  bool channels_last;
};

struct Plan {
  GridSampleTiling tiling;
  int64_t block_count;
  int64_t workspace_bytes;
};

constexpr int32_t kFloatBytes = sizeof(float);
constexpr int32_t kMaxSlabChannels = kPerRepeat<float>;
// A tile's rows are at least this long, so that their bursts fill a sector of 128 bytes.
constexpr int32_t kLeastRowPoints = 32;

inline int64_t Product(const Extents& extents) { return extents[0] * extents[1] * extents[2]; }

inline int32_t TapsOf(const Problem& problem) {
  return problem.interpolation == Filter::kLinear ? 2 : 1;
}

inline int32_t CornersOf(const Problem& problem) {
  return TapsOf(problem) == 1 ? 1 : 1 << problem.rank;
}

inline int32_t CopiesPerPatch(const Problem& problem) {
  return problem.rank == 3 ? TapsOf(problem) : 1;
}

// Above 2^24, not every size is a float.
inline float FloatAtMost(int64_t value) {
  const float nearest = static_cast<float>(value);
  return static_cast<int64_t>(nearest) <= value ? nearest : std::nextafter(nearest, -INFINITY);
}

inline Axis PlanAxis(const Problem& problem, int64_t size) {
  const float span = static_cast<float>(problem.align_corners ? size - 1 : size);
  const bool zeros = problem.padding == Padding::kConstant;
  Axis axis{};
  axis.size = size;
  axis.scale = span / 2;
  axis.shift = problem.align_corners ? 0.0f : -0.5f;
  axis.period = 2 * span;
  axis.inverse_period = span > 0 ? 1 / axis.period : 0;
  // With zeros, these are the nearest cells that have no corner in the image.
  axis.lowest = zeros ? -2.0f : 0.0f;
  axis.highest = zeros ? -FloatAtMost(-size) : FloatAtMost(size - 1);
  return axis;
}

// Floats hold every cell, an int32 every pixel's number, and DMA's gap field a row of any slab.
inline bool Has32BitAddresses(const Extents& size) {
  constexpr int64_t kExactFloats = int64_t{1} << std::numeric_limits<float>::digits;
  return Larger(size[0], Larger(size[1], size[2])) < kExactFloats &&
         Product(size) <= std::numeric_limits<int32_t>::max();
}

// What the kernel's Points takes for each lane: grid values and cells for each axis, weights for
// each corner, two arrays of offsets and two of scratch.
inline int32_t PointBytes(int32_t rank) { return (2 * rank + (1 << rank) + 4) * kFloatBytes; }

// Cuts the grid into tiles of at most `most_lanes`, as near to cubes as their rows allow, since a
// cube has the smallest box under any rotation. Short rows are first merged, to fill the lanes.
inline Tiles CutGrid(const Extents& grid_size, int32_t most_lanes, int32_t lane_unit) {
  Extents grid{1, 1, 1};
  int64_t merged_width = 1;  // How many points of a merged row make one step across it.
  int32_t rank = 0;
  for (const int64_t extent : grid_size) {
    if (rank == 1 && grid[0] < kLeastRowPoints) {
      merged_width = grid[0];
      grid[0] *= extent;
    } else if (rank == 0 || extent > 1) {
      grid[rank++] = extent;
    }
  }

  Extents size{Smaller(grid[0], kLeastRowPoints), 1, 1};
  const auto lanes_of = [](const Extents& tile) {
    return RoundUp(tile[0], kRowLanes) * tile[1] * tile[2];
  };
  while (true) {
    Extents best = size;
    int64_t shortest = std::numeric_limits<int64_t>::max();
    for (int32_t axis = 0; axis < kMaxRank; ++axis) {
      Extents grown = size;
      grown[axis] = Smaller(axis == 0 ? size[0] + kLeastRowPoints : size[axis] + 1, grid[axis]);
      const int64_t length = axis == 0 ? size[0] / merged_width : size[axis];
      if (grown != size && lanes_of(grown) <= most_lanes && length < shortest) {
        best = grown;
        shortest = length;
      }
    }
    if (best == size) break;
    size = best;
  }

  Tiles tiles{};
  for (int32_t axis = 0; axis < kMaxRank; ++axis) {
    tiles.grid_size[axis] = grid[axis];
    tiles.count[axis] = CeilDiv(grid[axis], size[axis]);
    const int64_t even = CeilDiv(grid[axis], tiles.count[axis]);
    size[axis] = axis == 0 ? Smaller(RoundUp(even, kRowLanes), grid[0]) : even;
    tiles.size[axis] = static_cast<int32_t>(size[axis]);
  }
  tiles.row_lanes = RoundUp(tiles.size[0], kRowLanes);
  tiles.lanes = static_cast<int32_t>(RoundUp(lanes_of(size), kGroupLanes));
  tiles.array_lanes = RoundUp(tiles.lanes, lane_unit);
  return tiles;
}

// Tries tiles of several sizes, with the channels shared among tasks or not, and keeps the cut
// that leaves its busiest core the least to do. A task pays once for locating its points and once
// for each `channel_unit`, in either case for its lanes and for a fixed overhead.
inline Tiles PlanTiles(const Problem& problem, const Extents& grid_size, int32_t most_lanes,
                       int32_t lane_unit, int32_t channel_unit, int32_t overhead_lanes,
                       int32_t core_count) {
  constexpr int64_t kEnoughTasksPerCore = 8;
  const int64_t units = CeilDiv(problem.channels, channel_unit);
  Tiles best{};
  double least_cost = INFINITY;
  for (int32_t lanes = most_lanes; lanes >= kGroupLanes; lanes -= Larger(lanes / 8, kGroupLanes)) {
    Tiles tiles = CutGrid(grid_size, lanes, lane_unit);
    const int64_t tile_count = problem.batch * tiles.count[0] * tiles.count[1] * tiles.count[2];
    const int64_t most_groups =
        Smaller(units, CeilDiv(kEnoughTasksPerCore * core_count, tile_count));
    for (int64_t groups = 1; groups <= most_groups; ++groups) {
      const int64_t units_per_task = CeilDiv(units, groups);
      tiles.channels_per_task = units_per_task * channel_unit;
      tiles.channel_groups = CeilDiv(units, units_per_task);
      tiles.task_count = tile_count * tiles.channel_groups;
      const double cost = static_cast<double>(CeilDiv(tiles.task_count, core_count)) *
                          static_cast<double>(1 + units_per_task) * (tiles.lanes + overhead_lanes);
      if (cost < least_cost) {
        best = tiles;
        least_cost = cost;
      }
    }
  }
  return best;
}

inline Planar PlanPlanar(const Problem& problem, const Platform& platform) {
  // Longer vectors pay less for starting an instruction, but leave less room for a larger box.
  constexpr int32_t kArraysPercent = 62;
  constexpr int32_t kOverheadLanes = 512;
  // The patches' offsets, the groups' bounds, and a bit for each lane.
  constexpr int32_t kSmallBuffersBytes =
      kPlanarPatchLanes * sizeof(int32_t) + kBoundsBytes + kBankPeriodBytes;
  const int32_t lane_bytes = PointBytes(problem.rank) + 2 * kFloatBytes;  // With two results.
  const int32_t most_lanes =
      Smaller(RoundDown(platform.ub_bytes * kArraysPercent / 100 / lane_bytes, kPlanarLaneUnit),
              kMostPlanarLanes);
  Planar planar{};
  planar.tiles = PlanTiles(problem, problem.grid_size, most_lanes, kPlanarLaneUnit, 1,
                           kOverheadLanes, platform.core_count);
  planar.arena_bytes =
      platform.ub_bytes - planar.tiles.array_lanes * lane_bytes - kSmallBuffersBytes;
  return planar;
}

inline Packed PlanPacked(const Problem& problem, const Platform& platform) {
  constexpr int32_t kMostLanes = 512;
  constexpr int32_t kOverheadLanes = 32;
  constexpr int32_t kMostPatchLanes = 64;  // More would only lengthen the last blend of a tile.
  constexpr int32_t kLaneUnit = kBankPeriodBytes / kFloatBytes;
  Packed packed{};
  packed.slabs_offset = RoundUp(platform.core_count * int64_t{sizeof(int32_t)}, kGmLineBytes);
  packed.slab_count = CeilDiv(problem.channels, kMaxSlabChannels);
  // A channels-last input is loaded pixel by pixel, so its own dtype must fill whole blocks too.
  const int32_t unit = problem.channels_last ? kPerBlock<int16_t> : kPerBlock<float>;
  packed.slab_channels =
      static_cast<int32_t>(RoundUp(CeilDiv(problem.channels, packed.slab_count), unit));
  packed.tiles = PlanTiles(problem, {Product(problem.grid_size), 1, 1}, kMostLanes, kLaneUnit,
                           packed.slab_channels, kOverheadLanes, platform.core_count);
  // For each point: two patches, its sums, two results, and a block each of padding and weight.
  const int32_t lane_bytes =
      (2 * CornersOf(problem) + 3) * packed.slab_channels * kFloatBytes + 2 * kBlockBytes;
  const int32_t room =
      platform.ub_bytes - kBankPeriodBytes - packed.tiles.array_lanes * PointBytes(problem.rank);
  packed.patch_lanes = Smaller(RoundDown(room / lane_bytes, kRowLanes), kMostPatchLanes);
  return packed;
}

// The cycles that packing and sampling take for each point and channel, from profiles.
inline double PackedCycles(const Problem& problem, const GridSampleTiling& tiling) {
  constexpr double kPerCopy = 30;  // With the scalar work and the patches at the edges.
  constexpr double kPerResult = 0.35;
  constexpr double kPerPackedElement = 0.5;
  const Packed& packed = tiling.packed;
  const double copies = CopiesPerPatch(problem);
  const double elements = 1.0 * packed.slab_channels * tiling.pixels / tiling.points;
  const double per_slab = copies * kPerCopy + elements * kPerPackedElement;
  return per_slab * packed.slab_count / problem.channels + kPerResult;
}

// The same for the vector work of a planar tile, which is all that counts if its box is small.
inline double GatherCycles(const Problem& problem, const Tiles& tiles) {
  constexpr double kPerInstructionPair = 70;
  const double points = 1.0 * tiles.size[0] * tiles.size[1] * tiles.size[2];
  return CornersOf(problem) * (tiles.lanes / kBlendedPerCycle + kPerInstructionPair) / points;
}

// Only the grid's values tell whether boxes will fit, so a case in between is left to the kernel.
inline void ChoosePacking(const Problem& problem, GridSampleTiling& tiling) {
  // With fewer, a slab would be mostly padding, and the workspace many times the input.
  constexpr int64_t kLeastChannels = 4;
  const double packed = PackedCycles(problem, tiling);
  const double patches = kCopyCycles * CopiesPerPatch(problem);
  if (problem.channels_last) {
    tiling.packing = kAlways;
  } else if (problem.channels < kLeastChannels || packed >= patches) {
    tiling.packing = kNever;
  } else if (packed <= GatherCycles(problem, tiling.planar.tiles)) {
    tiling.packing = kAlways;
  } else {
    tiling.packing = kIfGridIsIrregular;
    tiling.planar.most_fetch_cycles = static_cast<int32_t>(packed * tiling.planar.tiles.lanes);
  }
}

inline Plan MakePlan(const Problem& problem, const Platform& platform) {
  Plan plan{};
  GridSampleTiling& tiling = plan.tiling;
  tiling.batch = problem.batch;
  tiling.channels = problem.channels;
  tiling.pixels = Product(problem.input_size);
  tiling.points = Product(problem.grid_size);
  for (int32_t axis = 0; axis < kMaxRank; ++axis) {
    tiling.axes[axis] = PlanAxis(problem, problem.input_size[axis]);
  }
  tiling.taps = TapsOf(problem);
  tiling.reflects = problem.padding == Padding::kReflection;
  tiling.channels_last = problem.channels_last;
  tiling.has_32_bit_addresses = Has32BitAddresses(problem.input_size);
  tiling.planar = PlanPlanar(problem, platform);
  tiling.packed = PlanPacked(problem, platform);
  ChoosePacking(problem, tiling);

  int64_t task_count = tiling.planar.tiles.task_count;
  if (tiling.packing != kNever) {
    const Packed& packed = tiling.packed;
    const int64_t elements =
        problem.batch * packed.slab_count * packed.slab_channels * tiling.pixels;
    plan.workspace_bytes = packed.slabs_offset + elements * kFloatBytes;
    task_count = Larger(task_count, Larger(packed.tiles.task_count, elements / kPackElements));
  }
  plan.block_count = Smaller(task_count, platform.core_count);
  return plan;
}

}  // namespace tao::grid_sample
