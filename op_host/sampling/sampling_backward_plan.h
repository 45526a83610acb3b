// Plans the sampler's backward pass: how the taps are fetched for the gradients of the points and
// the matrix, and the sums and tiles for that of the input.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "op_host/common/streaming.h"
#include "op_host/sampling/sampling_plan.h"
#include "op_kernel/sampling/backward/buffers.h"

namespace tao::sampling {

struct BackwardPlan {
  SamplingBackwardTiling tiling;
  int64_t used_cores;
  int64_t workspace_bytes;
};

// The least and the greatest tap along an axis, among the points that reach the image.
inline Range TapsAlong(const Geometry& geometry, const Axis& axis) {
  const int32_t span = geometry.taps - 1;
  if (axis.padding == Padding::kConstant) return {-span, axis.size + span};
  const bool clamps_corners = axis.padding != Padding::kBorder && !geometry.pads_positions;
  const auto corner = [&](float bound) {
    return static_cast<int64_t>(std::floor(bound)) - (clamps_corners ? 0 : span / 2);
  };
  return {Smaller(corner(axis.lowest), 0), Larger(corner(axis.highest) + geometry.taps, axis.size)};
}

// The longest runs that fit UB, unless shorter ones give more cores a share.
inline void PlanRuns(const Geometry& geometry, const Platform& platform, Sums& sums) {
  constexpr int32_t kMostFloats = 8192;
  constexpr int32_t kLeastFloats = 2048;
  const int64_t per_core = sums.copy_floats / platform.core_count;
  const int32_t floats = Larger(Smaller(per_core, kMostFloats), kLeastFloats);
  const auto evened = [](int64_t size, int64_t most) { return CeilDiv(size, CeilDiv(size, most)); };
  const int64_t width = geometry.axes[0].size;
  for (int32_t pixels = floats / sums.group_channels;; pixels -= CeilDiv(pixels, 8)) {
    sums.run_length = evened(width, pixels);
    sums.run_rows = evened(geometry.axes[1].size, Larger(pixels / sums.size[0], 1));
    if (UnpackerBuffers(geometry.pixel, sums).bytes() <= platform.ub_bytes) return;
  }
}

// As many as the cores that share a plane, while clearing and adding them is a small part of all.
inline int32_t CopiesOfSums(const Call& call, const Sums& sums, const Platform& platform) {
  constexpr int64_t kLeastPointsPerPixel = 2;
  constexpr int64_t kMostFloats = 4 << 20;
  constexpr int64_t kFloatsPerCell = 8;
  if (call.points / kLeastPointsPerPixel < call.geometry.pixels) return 1;
  const int64_t affordable =
      Smaller(kMostFloats / sums.copy_floats, call.points * kFloatsPerCell / sums.plane_floats);
  return Larger(Smaller(affordable, CeilDiv(int64_t{platform.core_count}, call.batch)), 1);
}

inline Sums PlanSums(const Call& call, bool deterministic, const Platform& platform) {
  const Geometry& geometry = call.geometry;
  Sums sums{};
  sums.batch = call.batch;
  sums.channels = call.channels;
  Extents size{1, 1, 1};
  for (int32_t axis = 0; axis < geometry.rank; ++axis) {
    const Range taps = TapsAlong(geometry, geometry.axes[axis]);
    sums.margin[axis] = -taps.begin;
    size[axis] = taps.end - taps.begin;
  }
  std::copy(size.begin(), size.end(), sums.size);
  // A row of a cell takes one repeat.
  sums.group_count = CeilDiv(call.channels, kPerRepeat<float> / geometry.taps);
  sums.group_channels = CeilDiv(call.channels, sums.group_count);
  sums.plane_floats = Product(size) * sums.group_channels;
  sums.has_32_bit_offsets =
      Has32BitAddresses(size) && sums.plane_floats <= std::numeric_limits<int32_t>::max();
  sums.copy_floats =
      RoundUp(call.batch * sums.group_count * sums.plane_floats, kGmLineBytes / kFloatBytes);
  sums.copy_count = deterministic ? 1 : CopiesOfSums(call, sums, platform);
  PlanRuns(geometry, platform, sums);
  return sums;
}

inline int64_t ScatteringBytes(const Call& call, const Sums& sums, const Scattering& scattering) {
  const Geometry& geometry = call.geometry;
  return LocatingBytes(call, scattering.tiles) +
         ScatteringBuffers(geometry, sums, scattering.tiles).bytes() +
         AdderBuffers(geometry, sums, scattering).bytes();
}

inline Scattering PlanScattering(const Call& call, const Extents& output_size, const Sums& sums,
                                 bool deterministic, const Platform& platform) {
  constexpr int32_t kOverheadLanes = 64;
  constexpr int32_t kCellUnit = kPerBlock<float>;
  constexpr int32_t kRoomForCells = 80 * 1024;  // Fewer at a time would not keep DMA busy.
  constexpr int32_t kMostCellLanes = 128;
  const Geometry& geometry = call.geometry;
  const int32_t rows_per_lane = kDoubleBuffered * CellRows(geometry) + 2;
  const int32_t lane_bytes = rows_per_lane * CellRowFloats(geometry, sums) * kFloatBytes;
  const int32_t least_cell_lanes =
      std::clamp(RoundDown(kRoomForCells / lane_bytes, kCellUnit), kCellUnit, kMostCellLanes);
  const auto fits = [&](const Tiles& tiles, int32_t cell_lanes) {
    const Scattering trial{tiles, /*band_count=*/deterministic ? 1 : 0, cell_lanes};
    return ScatteringBytes(call, sums, trial) <= platform.ub_bytes;
  };
  TileRules rules{kMostLanes, kOverheadLanes, sums.group_channels,
                  [&](const Tiles& tiles) { return fits(tiles, least_cell_lanes); }};
  rules.stacks_images = !deterministic && CanStack(call, platform) && sums.has_32_bit_offsets &&
                        sums.group_count * sums.plane_floats <= INT32_MAX / kMostStacked &&
                        fits(CutStack(call, 0), least_cell_lanes);
  const Extents size = AsList(call, output_size);

  // The tiles decide the order of the points, so for the same bits they must ignore the cores.
  Scattering scattering{PlanTiles(call, size, rules, deterministic ? 1 : platform.core_count), 0,
                        least_cell_lanes};
  Tiles& tiles = scattering.tiles;
  while (scattering.cell_lanes < kMostCellLanes && fits(tiles, scattering.cell_lanes + kCellUnit)) {
    scattering.cell_lanes += kCellUnit;
  }
  if (deterministic) {
    const int64_t planes = call.batch * sums.group_count;
    tiles.channels_per_task = sums.group_channels;
    tiles.tasks_per_tile = sums.group_count;
    tiles.task_count = planes * tiles.count[0] * tiles.count[1] * tiles.count[2];
    scattering.band_count =
        Smaller(Larger(platform.core_count / planes, 1), sums.size[geometry.rank - 1]);
  }
  return scattering;
}

inline void PlanInputGradient(BackwardPlan& plan, const Extents& output_size, bool deterministic,
                              const Platform& platform) {
  const Call& call = plan.tiling.call;
  const Sums& sums = plan.tiling.sums = PlanSums(call, deterministic, platform);
  const Scattering& scattering = plan.tiling.scattering =
      PlanScattering(call, output_size, sums, deterministic, platform);
  const int64_t planes = call.batch * sums.group_count;
  const int64_t bytes = sums.copy_count * sums.copy_floats * kFloatBytes;
  const int64_t units =
      deterministic ? planes * scattering.band_count : scattering.tiles.task_count;
  plan.used_cores = Larger(plan.used_cores, Larger(units, CoresToStream(bytes, platform)));
  plan.workspace_bytes = Larger(plan.workspace_bytes, bytes);
}

inline void PlanLocationGradients(BackwardPlan& plan, const Extents& output_size,
                                  const Platform& platform) {
  SamplingBackwardTiling& tiling = plan.tiling;
  const Call& call = tiling.call;
  const Geometry& geometry = call.geometry;
  if (geometry.taps == 1) {
    const int64_t floats = tiling.wanted.points ? call.points * geometry.rank : kMatrixFloats;
    plan.used_cores = CoresToStream(call.batch * floats * kFloatBytes, platform);
    return;
  }
  const ReaderNeeds needs{[&](const Tiles& tiles) {
                            return PointsGradientBuffers(tiling, tiles).bytes() +
                                   PlanarDotsBuffers(call, tiles).bytes();
                          },
                          [&](const Packed& packed) {
                            return PointsGradientBuffers(tiling, packed.tiles).bytes() +
                                   PackedDotsBuffers(geometry, packed).bytes();
                          },
                          /*takes_all_channels=*/true};
  // The matrix's gradient is summed tile by tile, so neither the cores nor their vote may choose
  // the tiles.
  const FetchingPlan fetching = PlanFetching(
      call, output_size, needs, tiling.wanted.matrix ? PlatformOf(platform.chip) : platform);
  tiling.fetching = fetching.fetching;
  plan.used_cores = fetching.used_cores;
  plan.workspace_bytes = fetching.workspace_bytes;
  if (!tiling.wanted.matrix) return;

  if (tiling.fetching.packing == kIfPointsAreScattered) {
    tiling.fetching.packing = kNever;
    plan.workspace_bytes = 0;
  }
  tiling.matrix_shares_offset = RoundUp(plan.workspace_bytes, kGmLineBytes);
  plan.workspace_bytes = tiling.matrix_shares_offset +
                         MatrixTiles(tiling.fetching).task_count * kMatrixFloats * kFloatBytes;
}

inline BackwardPlan MakeBackwardPlan(const Problem& problem, const Wanted& wanted,
                                     bool deterministic, const Platform& platform) {
  BackwardPlan plan{};
  plan.tiling.call = CallOf(problem);
  plan.tiling.wanted = wanted;
  if (wanted.points || wanted.matrix) PlanLocationGradients(plan, problem.output_size, platform);
  if (wanted.input) PlanInputGradient(plan, problem.output_size, deterministic, platform);
  plan.used_cores = Smaller(plan.used_cores, platform.core_count);
  return plan;
}

}  // namespace tao::sampling
