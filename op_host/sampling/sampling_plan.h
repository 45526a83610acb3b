// Plans how the sampler fetches its taps, and the UB that this takes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "op_host/common/platform.h"
#include "op_host/sampling/sampling_costs.h"
#include "op_host/sampling/sampling_geometry.h"
#include "op_host/sampling/sampling_tiles.h"

namespace tao::sampling {

// What a reader of the taps needs, beside the positions and the fetcher.
struct ReaderNeeds {
  std::function<int64_t(const Tiles&)> planar_bytes;  // Of UB.
  std::function<int64_t(const Packed&)> packed_bytes;
  // It sums over the channels, so a task must have them all, and it takes only plain tiles.
  bool sums_channels = false;
};

struct FetchingPlan {
  Fetching fetching;
  int64_t used_cores;
  int64_t workspace_bytes;
};

inline int64_t LocatingBytes(const Call& call, const Tiles& tiles) {
  return ScratchBuffers(tiles).bytes() +
         PointBuffers(call.locations, call.geometry.rank, tiles).bytes();
}

inline Planar PlanPlanar(const Call& call, const Extents& output_size, const ReaderNeeds& needs,
                         bool stacks_images, const Platform& platform) {
  const Geometry& geometry = call.geometry;
  // Longer vectors pay less for starting an instruction, but leave less room for a larger box.
  // Several planes need that room twice, to load one while they compute another.
  const int32_t arena_percent = call.channels == ChannelsPerPlane(call) ? 26 : 36;
  constexpr int32_t kOverheadLanes = 768;
  constexpr int32_t kMostCellLanes = 256;
  constexpr int32_t kMostArenaBytes = 128 * 1024;  // As far as a 950 can Gather 16-bit elements.
  const int32_t cell_room = BaysOfRoom(geometry.pixel, kDoubleBuffered) * CellRows(geometry) *
                            PlanarCellRowBytes(geometry);
  const auto plan = [&](const Tiles& tiles) {
    Planar planar{tiles, 0, 0, 0, 0};
    const int64_t taken = LocatingBytes(call, tiles) + PlanarBuffers(geometry, planar).bytes() +
                          needs.planar_bytes(tiles);
    planar.arena_bytes = RoundDown(
        std::clamp<int64_t>(platform.ub_bytes - taken, 0, kMostArenaBytes), kBankPeriodBytes);
    // Cells share the arena with their two arrays of addresses.
    const int32_t room = Larger(planar.arena_bytes - 2 * tiles.array_lanes * kFloatBytes, 0);
    // A power of two, so that each row of results starts on a block even if they are bytes.
    for (int32_t lanes = kRowLanes; lanes <= Smaller(room / cell_room, kMostCellLanes);
         lanes *= 2) {
      planar.cell_lanes = lanes;
    }
    return planar;
  };
  const auto fits = [&](const Tiles& tiles) {
    const Planar planar = plan(tiles);
    return planar.arena_bytes >= platform.ub_bytes / 100 * arena_percent && planar.cell_lanes > 0;
  };
  const int64_t channel_unit = needs.sums_channels ? call.channels : ChannelsPerPlane(call);
  const TileRules rules{kMostLanes, kOverheadLanes,       channel_unit,
                        fits,       !needs.sums_channels, stacks_images};
  const Planar planar = plan(PlanTiles(call, output_size, rules, platform.core_count));
  if (HoldsForeseenBoxes(call, planar)) return planar;

  // Smaller tiles then do better than parts, which have to be bounded one by one.
  TileRules smaller = rules;
  smaller.fits = [&](const Tiles& tiles) {
    return fits(tiles) && HoldsForeseenBoxes(call, plan(tiles));
  };
  const Tiles tiles = PlanTiles(call, output_size, smaller, platform.core_count);
  return tiles.task_count > 0 ? plan(tiles) : planar;
}

// Takes the widest channel groups that leave room for a row of cells.
inline Packed PlanPacked(const Call& call, const Extents& output_size, const ReaderNeeds& needs,
                         const Platform& platform) {
  const Geometry& geometry = call.geometry;
  constexpr int32_t kOverheadLanes = 32;
  // More would only lengthen the last blend of a tile.
  const int32_t most_cell_lanes = geometry.taps == 1 ? 128 : 64;
  const int32_t cell_lane_unit = Larger(kRowLanes, RowLaneUnit(call));
  Packed packed{};
  packed.offset = kBallotCopies * kGmLineBytes;
  packed.element = IsByte(geometry.pixel) ? Element::kHalf : geometry.pixel;
  // A block of 16 channels leaves too little UB for cells of 64 taps.
  if (TapsPerCell(geometry) == 64 && call.layout != Layout::kChannelsLast)
    packed.element = Element::kFloat;
  const int32_t unit = kBlockBytes / BytesOf(packed.element);
  // A blend takes a repeat for each tap, and the stride from one cell to the next must fit the
  // field of its instruction. Nearest has no blend.
  const int32_t addressable = (UINT8_MAX - 2) / TapsPerCell(geometry) * kPerBlock<float>;
  const int32_t most_channels = geometry.taps == 1 ? 128 : Smaller(addressable, kPerRepeat<float>);
  Packed best = packed;
  for (int32_t widest = RoundDown(most_channels, unit); widest >= unit && best.cell_lanes == 0;
       widest -= unit) {
    packed.group_count = CeilDiv(call.channels, widest);
    packed.group_channels =
        static_cast<int32_t>(RoundUp(CeilDiv(call.channels, packed.group_count), unit));
    packed.is_input =
        call.layout == Layout::kChannelsLast && call.channels == packed.group_channels;
    const int64_t channel_unit =
        (needs.sums_channels ? packed.group_count : 1) * packed.group_channels;
    for (const int32_t lanes : {geometry.taps == 4 ? 128 : 512, geometry.taps == 4 ? 64 : 256}) {
      TileRules rules{lanes, kOverheadLanes, channel_unit};
      rules.merges_transforms = !needs.sums_channels;
      packed.tiles = PlanTiles(call, AsList(call, output_size), rules, platform.core_count);
      EvenOutList(call, packed.tiles, platform.core_count);
      for (packed.cell_lanes = most_cell_lanes; packed.cell_lanes > 0;
           packed.cell_lanes -= cell_lane_unit) {
        const int64_t bytes = LocatingBytes(call, packed.tiles) +
                              PackedBuffers(geometry, packed).bytes() + needs.packed_bytes(packed);
        if (bytes > platform.ub_bytes) continue;
        if (best.cell_lanes == 0 || PackedOverhead(packed) < PackedOverhead(best)) best = packed;
        break;
      }
    }
  }
  return best;
}

// For a chip on which a box at the image's edge is costly. The cores share the channels until each
// has enough points to repay loading whole planes. There are no tasks if that never comes.
inline Planar PlanWholePlanes(const Call& call, const Extents& output_size,
                              const ReaderNeeds& needs, const Platform& platform) {
  constexpr int64_t kMostPixelsPerPoint = 4;
  constexpr int64_t kLeastSharedChannels = 4;  // Fewer do not repay locating the points again.
  constexpr int32_t kOverheadLanes = 768;
  const Geometry& geometry = call.geometry;
  if (!geometry.zero_outside || IsByte(geometry.pixel) || call.layout != Layout::kPlanar ||
      geometry.pixels > platform.ub_bytes || geometry.axes[1].size > kMaxBursts) {
    return {};
  }
  int32_t shares = 1;
  while (geometry.pixels * CeilDiv(int64_t{platform.core_count / shares}, call.batch) >
         kMostPixelsPerPoint * call.points) {
    shares *= 2;
    if (shares > platform.core_count || call.channels < kLeastSharedChannels * shares) return {};
  }
  Call share = call;
  share.channels = CeilDiv(call.channels, shares);
  const int64_t plane_bytes = WholePlaneBytes(geometry);
  const auto room = [&](const Tiles& tiles) {
    const int64_t taken = LocatingBytes(call, tiles) + needs.planar_bytes(tiles) +
                          PlanarBuffers(geometry, {tiles, 0, 0, 0, 0}).bytes();
    return RoundDown(Larger(platform.ub_bytes - taken, 0), kBankPeriodBytes);
  };
  const auto fits = [&](const Tiles& tiles) {
    return room(tiles) >= Smaller(share.channels, kDoubleBuffered) * plane_bytes;
  };
  const TileRules rules{kMostLanes, kOverheadLanes, 1, fits, /*merges_transforms=*/true};
  Tiles tiles = PlanTiles(share, AsList(call, output_size), rules, platform.core_count / shares);
  if (tiles.task_count == 0) return {};
  const int64_t tile_count = tiles.task_count / tiles.tasks_per_tile;
  tiles.channels = call.channels;
  tiles.tasks_per_tile = CeilDiv(call.channels, tiles.channels_per_task);
  tiles.task_count = tile_count * tiles.tasks_per_tile;
  int32_t bays = kDoubleBuffered;
  while (bays < tiles.channels_per_task && tiles.channels_per_task * plane_bytes <= room(tiles))
    bays *= 2;
  return {tiles, static_cast<int32_t>(room(tiles)), 0, 0, bays};
}

inline FetchingPlan PlanFetching(const Call& call, const Extents& output_size,
                                 const ReaderNeeds& needs, const Platform& platform) {
  FetchingPlan plan{};
  Fetching& fetching = plan.fetching;
  fetching.planar = PlanPlanar(call, output_size, needs, /*stacks_images=*/false, platform);
  fetching.packed = PlanPacked(call, output_size, needs, platform);
  ChoosePacking(call, fetching, platform.core_count);
  if (!needs.sums_channels && CanStack(call, platform)) {
    const Planar stack = PlanPlanar(call, output_size, needs, /*stacks_images=*/true, platform);
    // A stack takes no vote, so it must do well on any points.
    if (stack.tiles.task_count > 0 &&
        (fetching.packing == kNever || WholePlaneCycles(call, stack) < INFINITY)) {
      fetching.planar = stack;
      ChoosePacking(call, fetching, platform.core_count);
      if (fetching.packing == kIfPointsAreScattered) fetching.packing = kNever;
    }
  }

  if (!platform.chip.has_padded_copy && fetching.packing != kAlways &&
      !fetching.planar.tiles.stacks_images) {
    const Planar whole = PlanWholePlanes(call, output_size, needs, platform);
    if (whole.tiles.task_count > 0) fetching = {whole, fetching.packed, kNever};
  }

  int64_t task_count = fetching.planar.tiles.task_count;
  if (fetching.packing != kNever) {
    const Packed& packed = fetching.packed;
    const int64_t pixels =
        packed.is_input ? 0 : call.batch * packed.group_count * call.geometry.pixels;
    const int64_t bytes = pixels * packed.group_channels * BytesOf(packed.element);
    plan.workspace_bytes = packed.offset + bytes;
    task_count = Larger(task_count, Larger(packed.tiles.task_count, bytes / kPackBytes));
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
  Call call = CallOf(problem);
  call.least_row = LeastCopied(platform.chip, BytesOf(problem.pixel));
  const Geometry& geometry = call.geometry;
  const auto weighing_bytes = [&](const Tiles& tiles) {
    return WeightBuffers(geometry, tiles).bytes() + FillBuffers(call.fill, tiles).bytes();
  };
  const ReaderNeeds needs{
      [&](const Tiles& tiles) {
        return weighing_bytes(tiles) + PlanarBlendBuffers(geometry, tiles).bytes() +
               PlanarStoreBuffers(call, tiles).bytes();
      },
      [&](const Packed& packed) {
        return weighing_bytes(packed.tiles) + PackedBlendBuffers(geometry, packed).bytes() +
               PackedStoreBuffers(geometry.pixel, packed).bytes();
      }};
  const FetchingPlan plan = PlanFetching(call, problem.output_size, needs, platform);
  const Fetching& fetching = plan.fetching;
  if (platform.chip.has_sync_all || (fetching.packing != kNever && !fetching.packed.is_input)) {
    return {{call, fetching, problem.step}, plan.used_cores, plan.workspace_bytes};
  }
  // The first launch does it all, and the lack of a workspace says so. Any other would be idle.
  const Step step = problem.step == Step::kVoting ? Step::kSampling : Step::kPacking;
  return {{call, fetching, step}, plan.used_cores, 0};
}

}  // namespace tao::sampling
