// The box that rearrange takes as a tile, and how it lies in UB.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <vector>

#include "op_host/common/streaming.h"
#include "op_kernel/core/rearrange_tiling.h"

namespace tao {

// A dim of the output, and the bytes of input from one of its entries to the next.
struct StridedDim {
  int64_t size;
  int64_t step;
};

struct RearrangePlan {
  RearrangeTiling tiling;
  int32_t used_cores;
};

namespace rearrange_plan {

constexpr int32_t kMaxLaneBytes = 4;
constexpr int32_t kMaxGatheredLanes = kMaxRepeats * kPerRepeat<uint32_t>;
constexpr int32_t kMaxLoadedBytes = 48 * 1024;  // The 950's 16-bit Gather reaches only 128 KiB.

using Order = std::array<int32_t, kRearrangeMaxRank>;

// Moves as many bytes at once as all steps allow, and gives every axis an extent of 1.
inline RearrangeTiling Untiled(std::vector<StridedDim> dims) {
  std::reverse(dims.begin(), dims.end());
  int64_t lane_bytes = std::gcd(dims[0].size, kMaxLaneBytes);
  for (size_t i = 1; i < dims.size(); ++i) lane_bytes = std::gcd(lane_bytes, dims[i].step);
  dims[0] = {dims[0].size / lane_bytes, lane_bytes};
  if (dims[0].size == 1 && dims.size() > 1) dims.erase(dims.begin());

  RearrangeTiling tiling{};
  tiling.lane_bytes = lane_bytes;
  tiling.input_bytes = lane_bytes;
  int64_t output_step = lane_bytes;
  for (const StridedDim& dim : dims) {
    tiling.axes[tiling.rank++] = {dim.size, dim.step, output_step, dim.size, 1, 0, 0};
    tiling.input_bytes += (dim.size - 1) * std::abs(dim.step);
    output_step *= dim.size;
  }
  return tiling;
}

inline Order InputOrder(const RearrangeTiling& tiling) {
  Order order;
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.begin() + tiling.rank, [&](int32_t a, int32_t b) {
    return std::abs(tiling.axes[a].input_step) < std::abs(tiling.axes[b].input_step);
  });
  return order;
}

// 1, 2, 3, 4, 6, 8, 12 ...: long extents of this series keep rows aligned.
constexpr int64_t NextLength(int64_t length) {
  return (length & (length - 1)) == 0 ? length + Larger(length / 2, 1) : length / 3 * 4;
}

// Widens the box along the axes, in this order, until they hold about `lanes`. Returns whether that
// is all of them.
inline bool Grow(RearrangeTiling& tiling, const Order& order, int64_t lanes, bool skips_broadcast) {
  for (int32_t i = 0; i < tiling.rank; ++i) {
    RearrangeAxis& axis = tiling.axes[order[i]];
    if (skips_broadcast && axis.input_step == 0) continue;
    if (axis.size > lanes) {
      int64_t extent = 1;
      while (NextLength(extent) <= lanes) extent = NextLength(extent);
      axis.extent = Larger(axis.extent, extent);
      return false;
    }
    axis.extent = axis.size;
    lanes /= axis.size;
  }
  return true;
}

// The longest axis goes first, for the fewest DMA instructions.
inline void AddRows(RearrangeTiling& tiling, RearrangeRows& rows, int32_t axis) {
  rows.axes[rows.rank++] = axis;
  if (tiling.axes[axis].extent > tiling.axes[rows.axes[0]].extent) {
    std::swap(rows.axes[0], rows.axes[rows.rank - 1]);
  }
}

// A row of input takes in every axis that leaves less than a block unused between its entries.
inline bool LayOutInput(RearrangeTiling& tiling, const Order& order) {
  int64_t row_bytes = tiling.lane_bytes, rows = 1;
  for (int32_t i = 0; i < tiling.rank; ++i) {
    RearrangeAxis& axis = tiling.axes[order[i]];
    const int64_t step = std::abs(axis.input_step);
    if (axis.extent == 1) continue;
    if (step <= row_bytes + kBlockBytes) {
      axis.loaded_step = step;
      row_bytes += (axis.extent - 1) * step;
    } else {
      axis.loaded_step = rows * RoundUp(row_bytes, kBlockBytes);
      rows *= axis.extent;
      AddRows(tiling, tiling.loaded, order[i]);
    }
    if (rows * RoundUp(row_bytes, kBlockBytes) > kMaxLoadedBytes) return false;
  }
  tiling.loaded.row_bytes = row_bytes;
  tiling.loaded.tile_bytes = rows * RoundUp(row_bytes, kBlockBytes);
  return true;
}

// A row of output ends with the first axis that the box does not span.
inline bool LayOutOutput(RearrangeTiling& tiling) {
  int32_t& last = tiling.last_row_axis;
  while (last + 1 < tiling.rank && tiling.axes[last].extent == tiling.axes[last].size) ++last;
  int64_t bytes = tiling.lane_bytes;
  tiling.tiles = 1;
  for (int32_t i = 0; i < tiling.rank; ++i) {
    RearrangeAxis& axis = tiling.axes[i];
    axis.tiles = CeilDiv(axis.size, axis.extent);
    tiling.tiles *= axis.tiles;
    axis.stored_step = bytes;
    bytes *= axis.extent;
    if (i == last) {
      tiling.stored.row_bytes = bytes;
      bytes = RoundUp(bytes, kBlockBytes);
    }
    if (i > last && axis.extent > 1) AddRows(tiling, tiling.stored, i);
    if (bytes > kMaxGatheredLanes * tiling.lane_bytes) return false;
  }
  tiling.stored.tile_bytes = bytes;
  const int32_t entry_lanes = tiling.axes[last].stored_step / tiling.lane_bytes;
  tiling.seed_lanes = Smaller(std::lcm(entry_lanes, kPerRepeat<uint32_t>),
                              tiling.stored.row_bytes / tiling.lane_bytes);
  return true;
}

// Returns whether every row that a tile writes is long enough for the chip's DMA.
inline bool FitRowsToDma(RearrangeTiling& tiling, const Chip& chip) {
  if (chip.has_padded_copy || tiling.tiles == 1) return true;
  const RearrangeAxis& axis = tiling.axes[tiling.last_row_axis];
  const bool whole_blocks = tiling.stored.row_bytes % kBlockBytes == 0;
  tiling.overruns = whole_blocks && axis.size * axis.stored_step % kBlockBytes != 0;
  return whole_blocks || axis.stored_step >= kBlockBytes;
}

// Each further core adds as much to the launch as about a thousand lanes take to pass through one.
// The sum of the two times is least at the square root.
inline int32_t CoresWorthStarting(const RearrangeTiling& tiling, const Platform& platform) {
  constexpr double kLanesPerStart = 1024;
  const RearrangeAxis& outermost = tiling.axes[tiling.rank - 1];
  const int64_t lanes = outermost.size * outermost.output_step / tiling.lane_bytes;
  return std::clamp<double>(std::sqrt(lanes / kLanesPerStart), 1, platform.core_count);
}

// Ranks boxes by about the cycles that the busiest core takes.
inline double Cost(const RearrangeTiling& tiling, const Chip& chip, int32_t cores) {
  constexpr double kLanesGathered = 5, kBytesMoved = 17;  // in a cycle
  constexpr double kBurstCycles = 8, kCopyCycles = 50, kTailCycles = 800, kTileCycles = 700;
  double moving = 0, issuing = kTileCycles;
  const auto add = [&](const RearrangeRows& side, int64_t RearrangeAxis::* step) {
    int64_t misalignment = side.row_bytes;
    for (int32_t i = 0; i < side.rank; ++i) misalignment |= tiling.axes[side.axes[i]].*step;
    const double rows = side.tile_bytes / RoundUp(side.row_bytes, kBlockBytes);
    const double bytes = side.row_bytes + (misalignment % kSectorBytes == 0 ? 0 : kSectorBytes);
    moving += rows * std::max(bytes / kBytesMoved, kBurstCycles);
    const RearrangeAxis& first = tiling.axes[side.axes[0]];
    const bool batched = side.rank > 0 && (chip.has_padded_copy || first.*step % kBlockBytes == 0);
    issuing += kCopyCycles * (batched ? 2 * rows / first.extent : rows);
    return rows;
  };
  add(tiling.loaded, &RearrangeAxis::input_step);
  const double stored_rows = add(tiling.stored, &RearrangeAxis::output_step);
  if (!chip.has_padded_copy && tiling.stored.row_bytes % kBlockBytes != 0) {
    issuing += kTailCycles * stored_rows;
  }
  const double gathering = tiling.stored.tile_bytes / tiling.lane_bytes / kLanesGathered;
  // The pipes work at once, but for the first tile's load and the last one's store.
  const double all = gathering + moving + issuing;
  const double slowest = std::max({gathering, moving, issuing});
  const int64_t further_tiles = CeilDiv(tiling.tiles, cores) - (tiling.overruns ? 0 : 1);
  return (slowest + all / 8) * further_tiles + all;
}

}  // namespace rearrange_plan

// `dims` are outermost first, at most kRearrangeMaxRank, and none is empty. The last is of plain
// bytes, with a step of 1.
inline RearrangePlan PlanRearrange(const std::vector<StridedDim>& dims, const Platform& platform) {
  using namespace rearrange_plan;
  const RearrangeTiling untiled = Untiled(dims);
  const int32_t cores = CoresWorthStarting(untiled, platform);
  const Order input_order = InputOrder(untiled);
  Order output_order;
  std::iota(output_order.begin(), output_order.end(), 0);

  RearrangeTiling best{};
  double least_cost = std::numeric_limits<double>::infinity();
  bool all_written = false;
  for (int64_t written = kBlockBytes; written <= kMaxGatheredLanes && !all_written;
       written = NextLength(written)) {
    RearrangeTiling wide = untiled;
    all_written = Grow(wide, output_order, written, false);
    bool all_read = false;
    for (int64_t read = 1; read <= kMaxGatheredLanes && !all_read; read = NextLength(read)) {
      RearrangeTiling tiling = wide;
      all_read = Grow(tiling, input_order, read, true);
      if (!LayOutOutput(tiling) || !LayOutInput(tiling, input_order)) break;
      if (RearrangeBuffers(tiling).bytes() > platform.ub_bytes ||
          !FitRowsToDma(tiling, platform.chip)) {
        continue;
      }
      if (const double cost = Cost(tiling, platform.chip, cores); cost < least_cost) {
        least_cost = cost;
        best = tiling;
      }
    }
  }
  return {best, static_cast<int32_t>(Smaller(best.tiles, cores))};
}

}  // namespace tao
