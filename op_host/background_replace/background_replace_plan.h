// How background_replace is divided into planes and tiles, and how each input is broadcast.
#pragma once

#include <vector>

#include "op_host/common/platform.h"
#include "op_kernel/background_replace/background_replace_tiling.h"
#include "op_kernel/common/integers.h"

namespace tao {

// A contiguous input. Each size is the source's, or 1; one that is absent has no sizes.
struct BlendInput {
  std::vector<int64_t> shape;
  Element element;
  float scale = 1;
};

// The shapes have one rank, from 1 to kBlendMaxRank, and no size of 0.
struct BackgroundReplaceProblem {
  BlendInput background;
  BlendInput source;
  BlendInput mask;
};

struct BackgroundReplacePlan {
  BackgroundReplaceTiling tiling;
  int32_t used_cores;
};

namespace blend_plan {

// A longer last dim makes tiles of its own.
constexpr int32_t kMaxChannels = 512;
// With fewer elements, the fixed cost of a tile's instructions outweighs another core's help.
constexpr int32_t kMinTileLength = 2048;
// Gathering this many of a periodic operand's elements is quicker than doubling up to them.
constexpr int32_t kMinGatheredLength = 256;

// The planes of a shape, not yet cut into tiles.
inline BlendTiles PlanesOf(const std::vector<int64_t>& shape, int32_t max_channels) {
  const bool interleaved = shape.size() > 1 && shape.back() > 1 && shape.back() <= max_channels;
  BlendTiles tiles{};
  tiles.channels = interleaved ? shape.back() : 1;
  tiles.plane_rank = shape.size() - (interleaved ? 2 : 1);
  tiles.pixels = shape[tiles.plane_rank];
  tiles.planes = 1;
  for (int32_t dim = 0; dim < tiles.plane_rank; ++dim) {
    tiles.plane_shape[dim] = shape[tiles.plane_rank - 1 - dim];
    tiles.planes *= tiles.plane_shape[dim];
  }
  tiles.pixel_alignment = 1;
  return tiles;
}

inline int32_t GatherLength(const BlendOperand& operand, const BlendTiles& tiles) {
  const int32_t tile_length = tiles.tile_pixels * tiles.channels;
  if (operand.form == BlendForm::kPeriodic) {
    return Smaller(RoundUp(kMinGatheredLength, operand.period * kPerBlock<float>),
                   RoundUp(tile_length, kPerBlock<float>));
  }
  return operand.form == BlendForm::kPerPixel && tiles.channels > kBlendMaxTransposedChannels
             ? tile_length
             : 0;
}

inline BlendOperand Describe(const BlendInput& input, const BlendTiles& tiles) {
  BlendOperand operand{};
  if (input.shape.empty()) return operand;
  const bool has_channels = tiles.channels > 1 && input.shape.back() > 1;
  const bool has_pixels = input.shape[tiles.plane_rank] == tiles.pixels;
  operand.element = input.element;
  operand.element_bytes = BytesOf(input.element);
  operand.scale = input.scale;
  operand.period = has_channels ? tiles.channels : 1;
  operand.form = !has_pixels                        ? BlendForm::kPeriodic
                 : operand.period == tiles.channels ? BlendForm::kDense
                                                    : BlendForm::kPerPixel;
  operand.gather_length = GatherLength(operand, tiles);
  int64_t stride = input.shape[tiles.plane_rank] * operand.period;
  for (int32_t dim = 0; dim < tiles.plane_rank; ++dim) {
    const int64_t size = input.shape[tiles.plane_rank - 1 - dim];
    operand.plane_strides[dim] = size == 1 ? 0 : stride;
    stride *= size;
  }
  operand.bytes = stride * operand.element_bytes;
  return operand;
}

// Tiles hold a multiple of this many pixels: enough to keep DMA aligned, if UB has the room.
inline int32_t PixelStep(int32_t channels) {
  constexpr int32_t kMaxStepLength = kBlendPixelGroup * kBlendMaxTransposedChannels;
  int32_t step = kBlendPixelGroup;
  while (step * channels > kMaxStepLength) step /= 2;
  return step;
}

// The pixels of the longest tile whose buffers fit, unless that would leave cores idle.
template <typename BuffersOf>
int32_t LongestTile(const BlendTiles& tiles, int32_t step, const Platform& platform,
                    BuffersOf buffers_of) {
  const int64_t useful = Larger(CeilDiv(tiles.planes * tiles.pixels, platform.core_count),
                                kMinTileLength / tiles.channels);
  const int64_t most =
      Smaller(RoundUp(useful, step), kMaxRepeats * kPerRepeat<float> / tiles.channels);
  return LargestThatFits(step, most, platform.ub_bytes, buffers_of);
}

// Cuts each plane into as few tiles as `longest` allows, of about one length.
inline void CutEvenly(BlendTiles& tiles, int32_t step, int32_t longest) {
  const int64_t span = tiles.pixels + tiles.pixel_alignment - 1;
  tiles.tiles_per_plane = CeilDiv(span, longest);
  tiles.tile_pixels = RoundUp(CeilDiv(span, tiles.tiles_per_plane), step);
}

// The cores for `tasks`, or one if a tile's pixels are too few to write beside another core's.
inline int32_t BlockCount(BlendTiles& tiles, int64_t tasks, int32_t least_pixels,
                          const Platform& platform) {
  const bool long_enough = tiles.tiles_per_plane == 1 ? tiles.pixels >= least_pixels
                                                      : tiles.tile_pixels >= 2 * least_pixels;
  tiles.least_pixels = long_enough ? least_pixels : 1;
  return long_enough ? Smaller(tasks, platform.core_count) : 1;
}

}  // namespace blend_plan

inline BackgroundReplacePlan PlanBackgroundReplace(const BackgroundReplaceProblem& problem,
                                                   const Platform& platform) {
  using namespace blend_plan;
  BlendTiles tiles = PlanesOf(problem.source.shape, kMaxChannels);
  const auto tiling = [&]() -> BackgroundReplaceTiling {
    return {tiles, Describe(problem.background, tiles), Describe(problem.source, tiles),
            Describe(problem.mask, tiles)};
  };
  const int32_t step = PixelStep(tiles.channels);
  const int32_t longest = LongestTile(tiles, step, platform, [&](int32_t pixels) {
    tiles.tile_pixels = pixels;
    return BackgroundReplaceBuffers(tiling());
  });
  if (tiles.planes > 1 && tiles.pixels > longest && tiles.pixels % step != 0) {
    tiles.pixel_alignment = step;
  }
  CutEvenly(tiles, step, longest);
  const int32_t least_pixels =
      LeastCopied(platform.chip, tiles.channels * BytesOf(problem.source.element));
  const int32_t used_cores =
      BlockCount(tiles, tiles.tiles_per_plane * tiles.planes, least_pixels, platform);
  return {tiling(), used_cores};
}

}  // namespace tao
