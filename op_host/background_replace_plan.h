// How background_replace is divided into planes and tiles, and how each input is broadcast.
#pragma once

#include <vector>

#include "op_host/common/platform.h"
#include "op_kernel/background_replace_tiling.h"
#include "op_kernel/common/integers.h"

namespace tao {

// A contiguous input. Each size is the source's, or 1.
struct BlendInput {
  std::vector<int64_t> shape;
  BlendElement element;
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
  int32_t block_count;
};

inline int32_t BytesOf(BlendElement element) {
  return element == BlendElement::kUint8 ? 1 : element == BlendElement::kFloat ? 4 : 2;
}

namespace blend_plan {

// A longer last dim makes tiles of its own.
constexpr int32_t kMaxChannels = 512;
// With fewer elements, the fixed cost of a tile's instructions outweighs another core's help.
constexpr int32_t kMinTileLength = 2048;
// Gathering this many of a periodic operand's elements is quicker than doubling up to them.
constexpr int32_t kMinGatheredLength = 256;
constexpr int32_t kFloatBytes = sizeof(float);
constexpr int32_t kFloatTiles = 5;        // BlendFloats
constexpr int32_t kRoundingBytes = 4096;  // What all buffers together may lose to alignment.

inline BlendOperand Describe(const BlendInput& input, const BackgroundReplaceTiling& tiling) {
  const bool has_channels = tiling.channels > 1 && input.shape.back() > 1;
  const bool has_pixels = input.shape[tiling.plane_rank] == tiling.pixels;
  BlendOperand operand{};
  operand.element = input.element;
  operand.element_bytes = BytesOf(input.element);
  operand.scale = input.scale;
  operand.period = has_channels ? tiling.channels : 1;
  operand.form = !has_pixels                         ? BlendForm::kPeriodic
                 : operand.period == tiling.channels ? BlendForm::kDense
                                                     : BlendForm::kPerPixel;
  int64_t stride = input.shape[tiling.plane_rank] * operand.period;
  for (int32_t dim = 0; dim < tiling.plane_rank; ++dim) {
    const int64_t size = input.shape[tiling.plane_rank - 1 - dim];
    operand.plane_strides[dim] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return operand;
}

inline int32_t GatherLength(const BlendOperand& operand, int32_t channels, int32_t tile_pixels) {
  const int32_t tile_length = tile_pixels * channels;
  if (operand.form == BlendForm::kPeriodic) {
    return Smaller(RoundUp(kMinGatheredLength, operand.period * kPerBlock<float>),
                   RoundUp(tile_length, kPerBlock<float>));
  }
  return operand.form == BlendForm::kPerPixel && channels > kBlendMaxTransposedChannels
             ? tile_length
             : 0;
}

inline int32_t UbBytes(const BackgroundReplaceTiling& tiling, int32_t tile_pixels) {
  const int32_t length = tile_pixels * tiling.channels;
  int32_t bytes = kRoundingBytes + length * kFloatTiles * kFloatBytes +
                  length * kDoubleBuffered * tiling.source.element_bytes;
  for (const BlendOperand* operand : {&tiling.background, &tiling.source, &tiling.mask}) {
    const int32_t loaded = operand->form == BlendForm::kDense      ? length
                           : operand->form == BlendForm::kPerPixel ? tile_pixels
                                                                   : operand->period;
    bytes += loaded * kDoubleBuffered * operand->element_bytes +
             GatherLength(*operand, tiling.channels, tile_pixels) * kFloatBytes;
  }
  return bytes;
}

// Tiles hold a multiple of this many pixels: enough to keep DMA aligned, if UB has the room.
inline int32_t PixelStep(int32_t channels) {
  constexpr int32_t kMaxStepLength = kBlendPixelGroup * kBlendMaxTransposedChannels;
  int32_t step = kBlendPixelGroup;
  while (step * channels > kMaxStepLength) step /= 2;
  return step;
}

}  // namespace blend_plan

inline BackgroundReplacePlan PlanBackgroundReplace(const BackgroundReplaceProblem& problem,
                                                   const Platform& platform) {
  using namespace blend_plan;
  const std::vector<int64_t>& shape = problem.source.shape;
  const bool interleaved = shape.size() > 1 && shape.back() > 1 && shape.back() <= kMaxChannels;
  BackgroundReplaceTiling tiling{};
  tiling.channels = interleaved ? shape.back() : 1;
  tiling.plane_rank = shape.size() - (interleaved ? 2 : 1);
  tiling.pixels = shape[tiling.plane_rank];
  tiling.planes = 1;
  for (int32_t dim = 0; dim < tiling.plane_rank; ++dim) {
    tiling.plane_shape[dim] = shape[tiling.plane_rank - 1 - dim];
    tiling.planes *= tiling.plane_shape[dim];
  }
  tiling.background = Describe(problem.background, tiling);
  tiling.source = Describe(problem.source, tiling);
  tiling.mask = Describe(problem.mask, tiling);

  // The longest tile that fits, unless it would leave cores idle.
  const int32_t step = PixelStep(tiling.channels);
  const int64_t useful = Larger(CeilDiv(tiling.planes * tiling.pixels, platform.core_count),
                                kMinTileLength / tiling.channels);
  int32_t longest = step;
  while (longest < useful && UbBytes(tiling, longest + step) <= platform.ub_bytes) longest += step;

  const bool shifted = tiling.planes > 1 && tiling.pixels > longest && tiling.pixels % step != 0;
  tiling.pixel_alignment = shifted ? step : 1;
  const int64_t span = tiling.pixels + tiling.pixel_alignment - 1;
  tiling.tiles_per_plane = CeilDiv(span, longest);
  tiling.tile_pixels = RoundUp(CeilDiv(span, tiling.tiles_per_plane), step);
  for (BlendOperand* operand : {&tiling.background, &tiling.mask}) {
    operand->gather_length = GatherLength(*operand, tiling.channels, tiling.tile_pixels);
  }
  return {tiling, static_cast<int32_t>(
                      Smaller(tiling.tiles_per_plane * tiling.planes, platform.core_count))};
}

}  // namespace tao
