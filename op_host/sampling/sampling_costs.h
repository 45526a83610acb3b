// Estimates what the sampler's ways cost, to choose whether to pack. All give the same bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "op_host/sampling/sampling_tiles.h"

namespace tao::sampling {

// The scalar work for each point and channel group, beside its copies.
inline double PackedOverhead(const Packed& packed) {
  constexpr double kPerStep = 1400;
  constexpr double kPerTask = 4000;
  return kPerStep / packed.cell_lanes + kPerTask / packed.tiles.lanes;
}

// The cycles that packing and sampling take for each point and channel, from profiles.
inline double PackedCycles(const Call& call, const Packed& packed, int32_t core_count) {
  constexpr double kPerResult = 0.2;
  constexpr double kPerPackedByte = 0.125;
  constexpr double kPerClippedCell = 150;
  constexpr double kPerHandover = 300;  // Of a line from core to core, with the queue's bad luck.
  const Geometry& geometry = call.geometry;
  double inner_share = 1;
  for (int32_t axis = 0; axis < geometry.rank; ++axis) {
    inner_share *= Larger(1 - (geometry.taps - 1.0) / geometry.axes[axis].size, 0);
  }
  const double issuing =
      0.7 * CellCycles(geometry) + (1 - inner_share) * kPerClippedCell + PackedOverhead(packed);
  const double pixel_bytes = packed.group_channels * BytesOf(packed.element);
  const double lines = 1.0 * call.batch * geometry.pixels * pixel_bytes / kGmLineBytes;
  const double queueing = Smaller(CellRows(geometry) / lines, 1) * core_count * kPerHandover;
  const double fetching =
      std::max({issuing, queueing, TapsPerCell(geometry) * pixel_bytes / kL2BytesPerCycle});
  const double packing = pixel_bytes * kPerPackedByte * geometry.pixels / call.points;
  return (fetching + packing) * packed.group_count / call.channels + kPerResult;
}

// The same for the vector work of a planar tile, which is all that counts if its box is small.
inline double GatherCycles(const Geometry& geometry, const Tiles& tiles) {
  constexpr double kPerTap = 80;       // Starting its instructions.
  constexpr double kPerChannel = 600;  // Scalar work that a short tile cannot hide.
  const int32_t taps = TapsPerCell(geometry);
  const double copies = tiles.stacks_images ? tiles.size[1] * kCellCopyCycles : 0;
  return Larger(taps * (tiles.lanes / kBlendedPerCycle + kPerTap),
                taps * kPerTap + kPerChannel + copies) /
         PointsOf(tiles);
}

// The same at worst, where every box is a whole plane; infinite unless a bay holds that.
inline double WholePlaneCycles(const Call& call, const Planar& planar) {
  const Geometry& geometry = call.geometry;
  const int64_t margins = 2 * geometry.taps;
  const double rows = geometry.rank == 2 ? geometry.axes[1].size + margins
                                         : (geometry.axes[1].size + margins) * 1.0 *
                                               (geometry.axes[2].size + margins);
  const double bytes = rows * RoundUp((geometry.axes[0].size + margins) * ChannelsPerPlane(call) *
                                          BytesOf(geometry.pixel),
                                      kBlockBytes);
  if (bytes * BaysOfRoom(geometry.pixel, kDoubleBuffered) > planar.arena_bytes) return INFINITY;
  const Tiles& tiles = planar.tiles;
  const double points = tiles.stacks_images ? tiles.size[0] : PointsOf(tiles);
  return Larger(GatherCycles(geometry, tiles), BoxCycles(rows, bytes) / points);
}

// Whether one bay holds the box of every tile, as far as an affine matrix among the call's numbers
// tells.
inline bool HoldsForeseenBoxes(const Call& call, const Planar& planar) {
  const Geometry& geometry = call.geometry;
  const Locations& locations = call.locations;
  const Tiles& tiles = planar.tiles;
  if (locations.matrix_rows != geometry.rank || locations.matrix_is_in_tensor ||
      tiles.merged_width > 0) {
    return true;
  }
  double bytes = BytesOf(geometry.pixel) * ChannelsPerPlane(call);
  for (int32_t axis = 0; axis < geometry.rank; ++axis) {
    const float* row = locations.matrix + geometry.axes[axis].component * (geometry.rank + 1);
    double extent = geometry.taps + 1;
    for (int32_t term = 0; term < geometry.rank; ++term) {
      extent += std::abs(row[geometry.axes[term].component]) * (tiles.size[term] - 1);
    }
    bytes *= extent;
    if (axis == 0) bytes = std::ceil(bytes / kBlockBytes) * kBlockBytes;
  }
  return bytes * BaysOfRoom(geometry.pixel, 1) <= planar.arena_bytes;
}

// Only the points' values tell whether boxes will fit, so a case in between is left to the kernel.
inline void ChoosePacking(const Call& call, Fetching& fetching, int32_t core_count) {
  // With fewer, a group would be mostly padding, and the workspace many times the input.
  constexpr int64_t kLeastChannels = 4;
  constexpr double kVoteCycles = 12000;
  if (call.layout != Layout::kPlanar || call.channels < kLeastChannels) {
    fetching.packing = call.layout == Layout::kChannelsLast ? kAlways : kNever;
    return;
  }
  const Tiles& tiles = fetching.planar.tiles;
  const double packed = PackedCycles(call, fetching.packed, core_count);
  const double samples_per_core = 1.0 * call.batch * call.channels * call.points / core_count;
  if (packed >= Smaller(WholePlaneCycles(call, fetching.planar), CellCycles(call.geometry))) {
    fetching.packing = kNever;
  } else if (packed <= GatherCycles(call.geometry, tiles) + kVoteCycles / samples_per_core) {
    fetching.packing = kAlways;
  } else {
    fetching.packing = kIfPointsAreScattered;
    fetching.planar.most_fetch_cycles = static_cast<int32_t>(packed * tiles.lanes);
  }
}

}  // namespace tao::sampling
