// Plans a pass of the sampler: its tiles, its UB, and whether to pack the input first.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

#include "op_host/common/platform.h"
#include "op_host/sampling/sampling_geometry.h"
#include "op_kernel/sampling/buffers.h"

namespace tao::sampling {

// What a pass needs beside the points and the fetcher.
struct PassNeeds {
  std::function<int64_t(const Tiles&)> planar_bytes;  // Of UB.
  std::function<int64_t(const Packed&)> packed_bytes;
  bool takes_all_channels = false;  // One task must have all the channels of its tile.
};

struct FetchingPlan {
  Fetching fetching;
  int64_t used_cores;
  int64_t workspace_bytes;
};

// A tile's rows are at least this long, so that their bursts fill a sector of 128 bytes.
constexpr int32_t kLeastRowPoints = 32;

inline int32_t CopiesPerPatch(const Geometry& geometry) {
  return geometry.rank == 3 ? geometry.taps : 1;
}

inline int32_t RowLaneUnit(const Geometry& geometry) {
  return Larger(kRowLanes, kBlockBytes / BytesOf(geometry.pixel));
}

// Cuts the output into tiles of at most `most_lanes`, as near to cubes as their rows allow, since a
// cube has the smallest box under any rotation. Short rows are first merged, to fill the lanes; but
// a transform needs each lane's place in the output.
inline Tiles CutOutput(const Geometry& geometry, const Extents& output_size, int32_t most_lanes) {
  Extents grid = output_size;
  int64_t merged_width = 1;  // How many points of a merged row make one step across it.
  if (geometry.source != Source::kTransform) {
    grid = {1, 1, 1};
    int32_t rank = 0;
    for (const int64_t extent : output_size) {
      if (rank == 1 && grid[0] < kLeastRowPoints) {
        merged_width = grid[0];
        grid[0] *= extent;
      } else if (rank == 0 || extent > 1) {
        grid[rank++] = extent;
      }
    }
  }

  const int32_t row_unit = RowLaneUnit(geometry);
  Extents size{Smaller(grid[0], kLeastRowPoints), 1, 1};
  const auto lanes_of = [&](const Extents& tile) {
    return RoundUp(tile[0], row_unit) * tile[1] * tile[2];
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
    size[axis] = axis == 0 ? Smaller(RoundUp(even, row_unit), grid[0]) : even;
    tiles.size[axis] = static_cast<int32_t>(size[axis]);
  }
  tiles.row_lanes = RoundUp(tiles.size[0], row_unit);
  tiles.lanes = static_cast<int32_t>(RoundUp(lanes_of(size), kRepeatLanes));
  tiles.array_lanes = RoundUp(tiles.lanes, kArrayLaneUnit);
  return tiles;
}

struct TileRules {
  int32_t most_lanes;
  int32_t overhead_lanes;  // The fixed cost of a task, and of each of its channel units.
  int64_t channel_unit;    // A task has a multiple of this many channels.
  std::function<bool(const Tiles&)> fits = [](const Tiles&) { return true; };
};

// Tries tiles of several sizes, with the channels shared among tasks or not, and keeps the cut
// that leaves its busiest core the least to do. A task pays once for locating its points and once
// for each channel unit. There are no tasks if nothing fits.
inline Tiles PlanTiles(const Geometry& geometry, const Extents& output_size, const TileRules& rules,
                       int32_t core_count) {
  constexpr int64_t kEnoughTasksPerCore = 8;
  constexpr double kGatheringCost = 0.3;  // Of the points, beside that of a channel.
  const int64_t units = CeilDiv(geometry.channels, rules.channel_unit);
  Tiles best{};
  double least_cost = INFINITY;
  for (int32_t lanes = rules.most_lanes; lanes >= kRepeatLanes;
       lanes -= Larger(RoundDown(lanes / 12, kRepeatLanes), kRepeatLanes)) {
    Tiles tiles = CutOutput(geometry, output_size, lanes);
    if (!rules.fits(tiles)) continue;
    const double locating = GathersPoints(geometry, tiles) ? 1 + kGatheringCost : 1;
    const int64_t tile_count = geometry.batch * tiles.count[0] * tiles.count[1] * tiles.count[2];
    const int64_t most_tasks =
        Smaller(units, CeilDiv(kEnoughTasksPerCore * core_count, tile_count));
    for (int64_t tasks = 1; tasks <= most_tasks; ++tasks) {
      const int64_t units_per_task = CeilDiv(units, tasks);
      tiles.channels_per_task = units_per_task * rules.channel_unit;
      tiles.tasks_per_tile = CeilDiv(units, units_per_task);
      tiles.task_count = tile_count * tiles.tasks_per_tile;
      const double cost = static_cast<double>(CeilDiv(tiles.task_count, core_count)) *
                          (locating + units_per_task) * (tiles.lanes + rules.overhead_lanes);
      if (cost < least_cost) {
        best = tiles;
        least_cost = cost;
      }
    }
  }
  return best;
}

inline Planar PlanPlanar(const Geometry& geometry, const Extents& output_size,
                         const PassNeeds& needs, const Platform& platform) {
  // Longer vectors pay less for starting an instruction, but leave less room for a larger box.
  // Several channels need that room twice, to load one while they compute another.
  const int32_t arena_percent = geometry.channels == 1 ? 26 : 36;
  constexpr int32_t kOverheadLanes = 768;
  constexpr int32_t kMostPatchLanes = 256;
  constexpr int32_t kMostArenaBytes = 128 * 1024;  // As far as a 950 can Gather 16-bit elements.
  const int32_t patch_room = SlotsOfRoom(geometry.pixel, kDoubleBuffered) * PatchRows(geometry) *
                             PlanarPatchRowBytes(geometry);
  const auto plan = [&](const Tiles& tiles) {
    Planar planar{tiles, 0, 0, 0};
    const int64_t taken = PointBuffers(geometry, tiles).bytes() +
                          PlanarBuffers(geometry, planar).bytes() + needs.planar_bytes(tiles);
    planar.arena_bytes = RoundDown(
        std::clamp<int64_t>(platform.ub_bytes - taken, 0, kMostArenaBytes), kBankPeriodBytes);
    // Patches share the arena with their addresses.
    const int32_t room = Larger(planar.arena_bytes - tiles.array_lanes * kFloatBytes, 0);
    // A power of two, so that each row of results starts on a block even if they are bytes.
    for (int32_t lanes = kRowLanes; lanes <= Smaller(room / patch_room, kMostPatchLanes);
         lanes *= 2) {
      planar.patch_lanes = lanes;
    }
    return planar;
  };
  const auto fits = [&](const Tiles& tiles) {
    const Planar planar = plan(tiles);
    return planar.arena_bytes >= platform.ub_bytes / 100 * arena_percent && planar.patch_lanes > 0;
  };
  const TileRules rules{kMostLanes, kOverheadLanes,
                        needs.takes_all_channels ? geometry.channels : 1, fits};
  return plan(PlanTiles(geometry, output_size, rules, platform.core_count));
}

// Takes the widest channel groups that leave room for a row of patches.
inline Packed PlanPacked(const Geometry& geometry, const Extents& output_size,
                         const PassNeeds& needs, const Platform& platform) {
  constexpr int32_t kOverheadLanes = 32;
  constexpr int32_t kMostPatchLanes = 64;  // More would only lengthen the last blend of a tile.
  const int32_t most_lanes = geometry.taps == 4 ? 128 : 512;
  // A channels-last input is loaded pixel by pixel, so its own dtype must fill whole blocks too.
  const int32_t unit = geometry.channels_last ? kPerBlock<int16_t> : kPerBlock<float>;
  const Extents size =
      geometry.source == Source::kTransform ? output_size : Extents{geometry.points, 1, 1};
  Packed packed{};
  packed.offset = RoundUp(platform.core_count * int64_t{sizeof(int32_t)}, kGmLineBytes);
  // The stride from one patch to the next must fit the field of a vector instruction.
  const int32_t addressable = RoundDown(UINT8_MAX / CornersOf(geometry) * kPerBlock<float>, unit);
  for (int32_t widest = Smaller(addressable, kPerRepeat<float>);
       widest >= unit && packed.patch_lanes == 0; widest -= unit) {
    packed.group_count = CeilDiv(geometry.channels, widest);
    packed.group_channels =
        static_cast<int32_t>(RoundUp(CeilDiv(geometry.channels, packed.group_count), unit));
    const int64_t groups_per_unit = needs.takes_all_channels ? packed.group_count : 1;
    packed.tiles = PlanTiles(geometry, size,
                             {most_lanes, kOverheadLanes, groups_per_unit * packed.group_channels},
                             platform.core_count);
    for (packed.patch_lanes = kMostPatchLanes; packed.patch_lanes > 0;
         packed.patch_lanes -= RowLaneUnit(geometry)) {
      const int64_t bytes = PointBuffers(geometry, packed.tiles).bytes() +
                            PackedBuffers(geometry, packed).bytes() + needs.packed_bytes(packed);
      if (bytes <= platform.ub_bytes) break;
    }
  }
  return packed;
}

// The cycles that packing and sampling take for each point and channel, from profiles.
inline double PackedCycles(const Geometry& geometry, const Packed& packed) {
  constexpr double kPerCopy = 60;  // With the scalar work and the patches at the edges.
  constexpr double kPerResult = 0.35;
  constexpr double kPerPackedElement = 0.5;
  const double patch_bytes = 1.0 * CornersOf(geometry) * packed.group_channels * kFloatBytes;
  const double fetching =
      Larger(CopiesPerPatch(geometry) * kPerCopy, patch_bytes / kL2BytesPerCycle);
  const double elements = 1.0 * packed.group_channels * geometry.pixels / geometry.points;
  const double per_group = fetching + elements * kPerPackedElement;
  return per_group * packed.group_count / geometry.channels + kPerResult;
}

// The same for the vector work of a planar tile, which is all that counts if its box is small.
inline double GatherCycles(const Geometry& geometry, const Tiles& tiles) {
  constexpr double kPerTap = 80;       // Starting its instructions.
  constexpr double kPerChannel = 600;  // Scalar work that a short tile cannot hide.
  const double points = 1.0 * tiles.size[0] * tiles.size[1] * tiles.size[2];
  const double taps = CornersOf(geometry) * (tiles.lanes / kBlendedPerCycle + kPerTap);
  return Larger(taps, CornersOf(geometry) * kPerTap + kPerChannel) / points;
}

// Only the points' values tell whether boxes will fit, so a case in between is left to the kernel.
inline void ChoosePacking(const Geometry& geometry, Fetching& fetching) {
  // With fewer, a group would be mostly padding, and the workspace many times the input.
  constexpr int64_t kLeastChannels = 4;
  const double packed = PackedCycles(geometry, fetching.packed);
  const double patches = kPatchCopyCycles * CopiesPerPatch(geometry);
  if (geometry.channels_last) {
    fetching.packing = kAlways;
  } else if (geometry.channels < kLeastChannels || packed >= patches) {
    fetching.packing = kNever;
  } else if (packed <= GatherCycles(geometry, fetching.planar.tiles)) {
    fetching.packing = kAlways;
  } else {
    fetching.packing = kIfPointsAreScattered;
    fetching.planar.most_fetch_cycles = static_cast<int32_t>(packed * fetching.planar.tiles.lanes);
  }
}

inline FetchingPlan PlanFetching(const Geometry& geometry, const Extents& output_size,
                                 const PassNeeds& needs, const Platform& platform) {
  FetchingPlan plan{};
  Fetching& fetching = plan.fetching;
  fetching.planar = PlanPlanar(geometry, output_size, needs, platform);
  fetching.packed = PlanPacked(geometry, output_size, needs, platform);
  ChoosePacking(geometry, fetching);

  int64_t task_count = fetching.planar.tiles.task_count;
  if (fetching.packing != kNever) {
    const Packed& packed = fetching.packed;
    const int64_t elements =
        geometry.batch * packed.group_count * packed.group_channels * geometry.pixels;
    plan.workspace_bytes = packed.offset + elements * kFloatBytes;
    task_count = Larger(task_count, Larger(packed.tiles.task_count, elements / kPackElements));
  }
  plan.used_cores = Smaller(task_count, platform.core_count);
  return plan;
}

struct Plan {
  SamplingTiling tiling;
  int64_t used_cores;
  int64_t workspace_bytes;
};

// The forward pass.
inline Plan MakePlan(const Problem& problem, const Platform& platform) {
  const Geometry geometry = GeometryOf(problem);
  const Fill fill = FillOf(problem);
  const PassNeeds needs{[&](const Tiles& tiles) {
                          return PlanarForwardBuffers(geometry, tiles).bytes() +
                                 FillBuffers(fill, tiles).bytes();
                        },
                        [&](const Packed& packed) {
                          return PackedForwardBuffers(geometry, packed).bytes() +
                                 FillBuffers(fill, packed.tiles).bytes();
                        }};
  const FetchingPlan plan = PlanFetching(geometry, problem.output_size, needs, platform);
  return {{geometry, plan.fetching, fill}, plan.used_cores, plan.workspace_bytes};
}

}  // namespace tao::sampling
