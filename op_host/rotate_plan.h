// How a rotation is divided into tiles, and the passes that turn one.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "op_host/common/streaming.h"
#include "op_kernel/rotate/tiles.h"

namespace tao {

struct RotatePlan {
  RotateTiling tiling;
  int32_t block_count;
};

namespace rotate_plan {

// From here on a pixel is worth a DMA burst of its own.
constexpr int32_t kMinDmaPixelBytes = 64;
constexpr int32_t kMaxLaneBytes = 4;
constexpr int32_t kSectorBytes = 128;  // A burst that ends inside one moves all of it.
constexpr int32_t kListRows = 16;      // What one transposing instruction takes.

inline RotateTiling Untiled(const RotateShape& shape, RotateMethod method) {
  RotateTiling tiling{};
  tiling.shape = shape;
  tiling.method = method;
  tiling.lane_bytes = std::gcd(shape.pixel_bytes, kMaxLaneBytes);
  return tiling;
}

// Nothing if UB cannot hold a whole image beside its table.
inline std::optional<RotatePlan> GatheringPlan(const RotateShape& shape, const Platform& platform) {
  constexpr int32_t kTableBytesPerLane = 3 * sizeof(uint32_t);  // With the two that build it.
  constexpr int32_t kRoundingBytes = 8 * kBlockBytes;
  constexpr int32_t kMaxGatheredLanes = kMaxRepeats * kPerRepeat<uint32_t>;
  RotateTiling tiling = Untiled(shape, RotateMethod::kGathering);
  const int32_t ub_bytes_per_lane = kTableBytesPerLane + 2 * kDoubleBuffered * tiling.lane_bytes;
  const int32_t lanes =
      Smaller((platform.ub_bytes - kRoundingBytes) / ub_bytes_per_lane, kMaxGatheredLanes);
  const int64_t image_bytes = RotateTiles(tiling).image_bytes();
  int64_t images = lanes * tiling.lane_bytes / image_bytes;
  if (images == 0) return std::nullopt;

  const int64_t aligning_images = kSectorBytes / std::gcd(image_bytes, kSectorBytes);
  if (images > aligning_images) images = RoundDown(images, aligning_images);
  const int32_t cores = CoresToStream(shape.outer * image_bytes, platform);
  images = Smaller(images, CeilDiv(shape.outer, cores));
  tiling.input_buffer_bytes = images * image_bytes;
  return RotatePlan{tiling, static_cast<int32_t>(Smaller(CeilDiv(shape.outer, images), cores))};
}

inline RotateTiling TiledBy(RotateTiling tiling, int32_t height, int32_t width,
                            int32_t part_bytes) {
  const RotateShape& shape = tiling.shape;
  tiling.tile_height = height;
  tiling.tile_width = width;
  tiling.part_bytes = part_bytes;
  tiling.tiles_down = CeilDiv(shape.height, height);
  tiling.tiles_across = CeilDiv(shape.width, width);
  tiling.pixel_parts = CeilDiv(shape.pixel_bytes, part_bytes);
  return tiling;
}

// Square tiles, which need the fewest DMA instructions for their pixels.
inline RotateTiling DmaTiling(const RotateShape& shape, const Platform& platform) {
  const int32_t tile_bytes =
      Smaller(2 * kFullRateBytes, RoundDown(platform.ub_bytes / kDoubleBuffered, kGmLineBytes));
  const int32_t part_bytes = Smaller(shape.pixel_bytes, tile_bytes);
  const int32_t slot_bytes = RoundUp(part_bytes, kBlockBytes);
  const int32_t slots = tile_bytes / slot_bytes;
  const int32_t side = std::sqrt(slots);
  const int32_t height = Smaller(shape.height, slots / Smaller(shape.width, side));
  const int32_t width = Smaller(shape.width, slots / height);
  RotateTiling tiling = TiledBy(Untiled(shape, RotateMethod::kDma), height, width, part_bytes);
  tiling.input_buffer_bytes = height * width * slot_bytes;
  return tiling;
}

// The 16 rows of a list would crowd into two bank groups or one if they were a multiple of 8 blocks
// apart. Milder conflicts cost less than the room that a further block would take.
inline int32_t PitchFor(int32_t row_bytes) {
  return row_bytes % kRepeatBytes == 0 ? row_bytes + kBlockBytes : row_bytes;
}

// The sides are multiples of kListRows and of the lanes in a block. rotate/by_transposing.h
// explains the passes.
inline RotateTiling TransposingTiling(const RotateTiling& untiled, int32_t height, int32_t width) {
  const int32_t pixel_bytes = untiled.shape.pixel_bytes;
  const int32_t lane_bytes = untiled.lane_bytes;
  const int32_t lanes = pixel_bytes / lane_bytes;
  RotateTiling tiling = TiledBy(untiled, height, width, pixel_bytes);
  const RotateTiles tiles(tiling);
  const auto add = [&tiling](const RotatePass& pass) { tiling.passes[tiling.pass_count++] = pass; };

  const int32_t input_pitch = PitchFor(width * pixel_bytes);
  const int32_t first_pitch = PitchFor(height * lane_bytes);
  const int32_t first_bytes = width * lanes * first_pitch;
  tiling.input_buffer_bytes = height * input_pitch;
  add({height, 1, input_pitch, 0, first_pitch, tiles.reverses_height()});
  if (!tiles.swaps_axes()) {
    add({width, lanes, lanes * first_pitch, first_pitch, input_pitch, true});
    tiling.scratch_bytes = first_bytes;
    tiling.output_buffer_bytes = tiling.input_buffer_bytes;
  } else if (lanes == 1) {
    tiling.output_buffer_bytes = first_bytes;
  } else {
    const int32_t second_pitch = PitchFor(width * lane_bytes);
    const int32_t lane_pitch = first_pitch / lane_bytes * second_pitch;
    const int32_t output_pitch = PitchFor(height * pixel_bytes);
    add({width, 1, lanes * first_pitch, 0, second_pitch, tiles.reverses_width()});
    add({height, lanes, second_pitch, lane_pitch, output_pitch, false});
    tiling.scratch_bytes = lanes * lane_pitch;
    tiling.output_buffer_bytes = std::max(first_bytes, width * output_pitch);
  }
  return tiling;
}

// A tile that fits UB also keeps within an instruction's limits on repeats, strides and bursts.
inline bool Fits(const RotateTiling& tiling, const Platform& platform) {
  const int32_t queued = tiling.input_buffer_bytes + tiling.output_buffer_bytes;
  return kDoubleBuffered * queued + tiling.scratch_bytes <= platform.ub_bytes &&
         std::all_of(tiling.passes, tiling.passes + tiling.pass_count, [](const RotatePass& pass) {
           return pass.groups * pass.group_rows <= kRotateMaxPassRows;
         });
}

// Ranks tile shapes by the busiest core's work, in bytes moved or their equivalent in time.
inline double Cost(const RotateTiling& tiling, const Platform& platform) {
  constexpr int32_t kListCost = 2400;
  constexpr int32_t kTileCost = 4096;
  const RotateShape& shape = tiling.shape;
  const RotateTiles tiles(tiling);
  const double height = static_cast<double>(shape.height) / tiling.tiles_down;
  const double width = static_cast<double>(shape.width) / tiling.tiles_across;
  const auto burst_cost = [&](int64_t pitch, int32_t pixels) {
    const bool aligned = (pitch | pixels * shape.pixel_bytes) % kSectorBytes == 0;
    return aligned ? kBlockBytes : kSectorBytes;
  };
  const bool swaps = tiles.swaps_axes();
  const double moving =
      2 * height * width * shape.pixel_bytes +
      height * burst_cost(tiles.input_pitch(), tiling.tile_width) +
      (swaps ? width : height) *
          burst_cost(tiles.output_pitch(), swaps ? tiling.tile_height : tiling.tile_width);
  double listing = 0;
  for (int32_t i = 0; i < tiling.pass_count; ++i) {
    listing += kListCost * tiling.passes[i].groups * tiling.passes[i].group_rows / kListRows;
  }
  // DMA and the scalar unit work at once, so mostly the slower one counts.
  const double cost = kTileCost + std::hypot(moving, listing);
  // The first tile's load and the last one's store overlap with nothing.
  return cost * (CeilDiv(tiles.count(), platform.core_count) + 1);
}

// The best tile to transpose. Where none fits, or the pixels are wide, DMA alone.
inline RotateTiling BestTiling(const RotateShape& shape, const Platform& platform) {
  RotateTiling best = DmaTiling(shape, platform);
  if (shape.pixel_bytes >= kMinDmaPixelBytes) return best;
  const RotateTiling untiled = Untiled(shape, RotateMethod::kTransposing);
  const int32_t step = std::max(kListRows, kBlockBytes / untiled.lane_bytes);
  double least_cost = std::numeric_limits<double>::infinity();
  for (int32_t height = step; height < shape.height + step && height <= kRotateMaxPassRows;
       height += step) {
    for (int32_t width = step; width < shape.width + step && width <= kRotateMaxPassRows;
         width += step) {
      const RotateTiling tiling = TransposingTiling(untiled, height, width);
      if (!Fits(tiling, platform)) break;
      if (const double cost = Cost(tiling, platform); cost < least_cost) {
        least_cost = cost;
        best = tiling;
      }
    }
  }
  return best;
}

}  // namespace rotate_plan

// No size of `shape` is 0.
inline RotatePlan PlanRotate(const RotateShape& shape, const Platform& platform) {
  if (const auto plan = rotate_plan::GatheringPlan(shape, platform)) return *plan;
  const RotateTiling tiling = rotate_plan::BestTiling(shape, platform);
  return {tiling, static_cast<int32_t>(Smaller(RotateTiles(tiling).count(), platform.core_count))};
}

}  // namespace tao
