// Plans the backward pass of deformable_attention: its tiles, its records and each level's regions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "op_host/attention/deformable_attention_plan.h"
#include "op_kernel/attention/backward/buffers.h"

namespace tao::attention {

inline int64_t FirstHalfBytes(const Geometry& geometry, const Tiles& tiles) {
  return LocatorBuffers(geometry, tiles, false).bytes() + FetcherBuffers(geometry).bytes() +
         RecorderBuffers(tiles).bytes() + PointsGradientBuffers(geometry, tiles).bytes() +
         PointWriterBuffers(geometry, tiles, kAxes).bytes() +
         PointWriterBuffers(geometry, tiles, 1).bytes();
}

// A patch's rows are two repeats of one instruction, whose stride has 8 bits.
inline int32_t MostRegionWidth(const Geometry& geometry) {
  return UINT8_MAX * kPerBlock<float> / geometry.group_channels - 1;
}

// The cycles that a core takes for one region, if the points are spread evenly over the level.
inline double RegionCycles(const Geometry& geometry, const Level& level, double width,
                           double height) {
  constexpr double kToBegin = 3000, kToSearchAPoint = 0.5, kToAddAPoint = 45, kToStoreAPixel = 4;
  const double points = static_cast<double>(geometry.queries) * level.points;
  const double share = (width + 1) / (level.width + 1) * (height + 1) / (level.height + 1);
  return kToBegin + points * (kToSearchAPoint + share * kToAddAPoint) +
         width * height * kToStoreAPixel;
}

// Few regions make for little searching, and for few points on an edge, which both sides add. But
// the cores must get equal numbers of them.
inline Regions RegionsOf(const Geometry& geometry, const Level& level, int32_t most_pixels,
                         int32_t cores) {
  const int64_t planes = geometry.batch * geometry.heads * geometry.group_count;
  Regions best{};
  double least_cycles = std::numeric_limits<double>::infinity();
  for (int32_t most = std::min(level.width, MostRegionWidth(geometry)); most > 0;) {
    const int32_t across = CeilDiv(level.width, most);
    const int32_t width = CeilDiv(int64_t{level.width}, across);
    most = width - 1;
    const int64_t most_height = (most_pixels - RegionPixels(width, 0)) / (width + 1);
    if (most_height < 1) continue;

    const int64_t fewest = CeilDiv(int64_t{level.height}, most_height);
    const int64_t rounds = CeilDiv(planes * across * fewest, cores);
    const auto filling = [&](int64_t count) {
      return Smaller(count * cores / (planes * across), level.height);
    };
    for (const int64_t down : {fewest, filling(rounds), filling(rounds + 1)}) {
      const double cycles =
          CeilDiv(planes * across * down, cores) *
          RegionCycles(geometry, level, width, CeilDiv(int64_t{level.height}, down));
      if (cycles >= least_cycles) continue;
      least_cycles = cycles;
      best = {across, static_cast<int32_t>(down)};
    }
  }
  return best;
}

inline Records RecordsOf(const Geometry& geometry, const Tiles& tiles) {
  constexpr int64_t kPointsWorthBounds = 4 * kSearchedLanes;
  const Range points = PointsOf(geometry);
  const int64_t rows = geometry.batch * geometry.heads * (points.end - points.begin);
  const bool has_bounds = std::any_of(
      geometry.levels, geometry.levels + geometry.level_count,
      [&](const Level& level) { return geometry.queries * level.points > kPointsWorthBounds; });
  return {rows * geometry.queries, has_bounds ? rows * tiles.runs : 0};
}

struct BackwardPlan {
  DeformableAttentionBackwardTiling tiling;
  int32_t used_cores;
  uint64_t workspace_bytes;
};

inline BackwardPlan MakeBackwardPlan(const Problem& problem, const Wanted& wanted,
                                     const Platform& platform) {
  DeformableAttentionBackwardTiling tiling{};
  Geometry& geometry = tiling.geometry = GeometryOf(problem);
  tiling.tiles = TilesOf(geometry, platform.core_count, platform.ub_bytes,
                         [&](const Tiles& tried) { return FirstHalfBytes(geometry, tried); });
  tiling.wanted = wanted;
  const int64_t images = geometry.batch * geometry.heads;
  int64_t region_count = 0;
  if (wanted.value) {
    tiling.records = RecordsOf(geometry, tiling.tiles);
    const int64_t row_bytes = geometry.heads * geometry.channels * BytesOf(geometry.pixel);
    tiling.upstream_unit = OffsetsFit(geometry.queries, row_bytes) ? 1 : row_bytes;
    tiling.region_pixels =
        LargestThatFits(1, platform.ub_bytes, platform.ub_bytes - SearchBuffers().bytes(),
                        [&](int32_t pixels) { return RegionSumsBuffers(geometry, pixels); });
    for (int32_t level = 0; level < geometry.level_count; ++level) {
      const Regions& regions = tiling.regions[level] =
          RegionsOf(geometry, geometry.levels[level], tiling.region_pixels, platform.core_count);
      region_count += images * geometry.group_count * regions.across * regions.down;
    }
  }
  const int32_t cores =
      Smaller(std::max(images * tiling.tiles.runs, region_count), platform.core_count);
  if (wanted.locations || wanted.weights) ChooseCopies(geometry, cores);
  const int64_t floats =
      kRecordFields * tiling.records.field_floats + 2 * tiling.records.bound_floats;
  return {tiling, cores, static_cast<uint64_t>(cores * CopyBytes(geometry) + floats * kFloatBytes)};
}

}  // namespace tao::attention
