// Cuts deformable_attention into runs and tiles, and decides whether `value` is worth packing.
#pragma once

#include <algorithm>
#include <cstdint>

#include "op_host/attention/deformable_attention_problem.h"
#include "op_host/common/platform.h"
#include "op_kernel/attention/buffers.h"

namespace tao::attention {

// Whether to copy `value` to (batch, head, channel group, pixel, channel) first, which halves the
// DMA instructions for a patch. A point then saves about what 2/3 of a pixel cost to copy.
inline bool IsWorthPacking(const Problem& problem) {
  constexpr int64_t kPointsThatPayForALaunch = 40000;
  const int64_t group_channels = GroupChannels(problem);
  if (problem.discrete || problem.channels % group_channels != 0 ||
      problem.strides.pixel == group_channels * BytesOf(problem.pixel)) {
    return false;
  }
  const int64_t planes = problem.batch * problem.heads * (problem.channels / group_channels);
  return problem.queries * problem.points - problem.pixels * 3 / 2 >
         kPointsThatPayForALaunch / planes;
}

// Whether 32 bits hold the byte offset of each of these items.
inline bool OffsetsFit(int64_t count, int64_t stride) { return count - 1 <= UINT32_MAX / stride; }

// A core copies the small levels at which it has a point for each pixel, if that spares it DMA
// instructions or waiting for other cores. Where many share an image, half as many points will do.
inline void ChooseCopies(Geometry& geometry, int32_t cores) {
  // A copy takes a burst for each pixel, whatever the size of an element.
  constexpr int64_t kMostCopiedElements = 64 << 10;
  const int64_t cores_per_image = CeilDiv(int64_t{cores}, geometry.batch * geometry.heads);
  if (cores == 1 || (cores_per_image == 1 && geometry.strides.pixel == GroupBytes(geometry)))
    return;
  const int64_t most_pixels =
      kMostCopiedElements / (geometry.group_count * geometry.group_channels);
  for (int32_t index = 0; index < geometry.level_count; ++index) {
    Level& level = geometry.levels[index];
    const int64_t pixels = int64_t{level.height} * level.width;
    if (pixels >
        std::min(most_pixels, geometry.queries * level.points / Larger(cores_per_image / 2, 1)))
      continue;
    level.first_copied = geometry.copied_pixels;
    geometry.copied_pixels += pixels;
  }
}

inline Geometry GeometryOf(const Problem& problem) {
  Geometry geometry{};
  geometry.batch = problem.batch;
  geometry.pixels = problem.pixels;
  geometry.heads = problem.heads;
  geometry.channels = problem.channels;
  geometry.queries = problem.queries;
  geometry.points = problem.points;
  geometry.strides = problem.strides;
  geometry.value_bytes = ValueBytes(problem);
  geometry.group_channels = GroupChannels(problem);
  geometry.group_count = CeilDiv(problem.channels, geometry.group_channels);
  geometry.pixel = problem.pixel;
  geometry.coordinate = problem.coordinate;
  geometry.discrete = problem.discrete;
  for (const Level& level : problem.levels) {
    geometry.levels[geometry.level_count] = level;
    geometry.levels[geometry.level_count++].first_copied = kNotCopied;
    geometry.counts_pixels |=
        !OffsetsFit(int64_t{level.height} * level.width, problem.strides.pixel);
  }
  return geometry;
}

// Shorter runs than 64 where that evens out the cores' shares.
inline int32_t RunLength(const Geometry& geometry, int32_t cores) {
  constexpr int64_t kLanesThatAStepCosts = 24;
  const auto time_of = [&](int32_t length) {
    const int64_t runs = geometry.batch * geometry.heads * CeilDiv(geometry.queries, length);
    return CeilDiv(runs, cores) * (length + kLanesThatAStepCosts);
  };
  int32_t best = kRunLanes;
  for (int32_t length = kRunLanes - 1; length > 0; --length) {
    if (time_of(length) < time_of(best)) best = length;
  }
  return best;
}

// The largest tiles for which `bytes_of(tiles)` fits in UB.
template <typename BytesOfTiles>
Tiles TilesOf(const Geometry& geometry, int32_t cores, int32_t ub_bytes, BytesOfTiles bytes_of) {
  const Range range = PointsOf(geometry);
  const int64_t points = std::max<int64_t>(range.end - range.begin, 1);
  const int32_t run_length = RunLength(geometry, cores);
  const int64_t runs = CeilDiv(geometry.queries, run_length);
  Tiles tiles{};
  for (int32_t steps = kMostTileSteps; steps > 0; --steps) {
    const int32_t tile_runs =
        std::clamp<int64_t>(steps / points, 1, std::min<int64_t>(runs, kMostTileRuns));
    const int32_t tile_points = CeilDiv(points, CeilDiv(points, steps));
    tiles = {runs, run_length, tile_runs, tile_points};
    if (bytes_of(tiles) <= ub_bytes) break;
  }
  return tiles;
}

inline int64_t ForwardBytes(const Geometry& geometry, const Tiles& tiles) {
  return LocatorBuffers(geometry, tiles, true).bytes() + FetcherBuffers(geometry).bytes() +
         BlenderBuffers(geometry).bytes();
}

struct Plan {
  DeformableAttentionTiling tiling;
  int32_t used_cores;
  uint64_t workspace_bytes;
};

inline Plan MakePlan(const Problem& problem, Element result, bool has_earlier,
                     const Platform& platform) {
  Geometry geometry = GeometryOf(problem);
  const bool stores_short_rows =
      ChannelsOf(geometry, geometry.group_count - 1) < LeastCopied(platform.chip, BytesOf(result));
  const int32_t cores = stores_short_rows ? 1 : platform.core_count;
  const Tiles tiles = TilesOf(geometry, cores, platform.ub_bytes,
                              [&](const Tiles& tried) { return ForwardBytes(geometry, tried); });
  const int32_t used_cores = Smaller(geometry.batch * geometry.heads * tiles.runs, cores);
  ChooseCopies(geometry, used_cores);
  return {{geometry, tiles, result, has_earlier},
          used_cores,
          static_cast<uint64_t>(used_cores * CopyBytes(geometry))};
}

}  // namespace tao::attention
