#pragma once

#include <cstdint>

#include "../common/element.h"
#include "../common/ub_budget.h"

constexpr tao::Needs kBlendNeeds = tao::kNoNeeds;  // Its gradient's too.

// The result is seen as planes of (pixels, channels), and a tile is a run of one plane's pixels.
// NCHW has a plane for each frame and colour, with one channel; HWC has a plane for each frame.
constexpr int32_t kBlendPlaneDims = 6;
constexpr int32_t kBlendMaxRank = kBlendPlaneDims + 1;

// Up to this many channels, a value per pixel is spread by transposing. Tiles then hold whole
// groups of pixels.
constexpr int32_t kBlendMaxTransposedChannels = 8;
constexpr int32_t kBlendPixelGroup = 128;

// What an operand holds for one plane.
enum class BlendForm : int32_t {
  kAbsent,    // nothing: the kernel has no use for it
  kDense,     // a value for each element
  kPerPixel,  // a value for all channels of each pixel
  kPeriodic,  // `period` values that repeat: one for each channel, or one in all
};

struct BlendOperand {
  int64_t plane_strides[kBlendPlaneDims];  // In elements; 0 where it is broadcast.
  int64_t bytes;
  tao::Element element;
  int32_t element_bytes;
  BlendForm form;
  int32_t period;         // The channels that it has.
  int32_t gather_length;  // Of the table that broadcasts it with Gather, or 0 if it needs none.
  float scale;
};

struct BlendTiles {
  int64_t plane_shape[kBlendPlaneDims];  // Innermost first.
  int64_t planes;
  int64_t pixels;
  int64_t tiles_per_plane;
  int32_t plane_rank;
  int32_t channels;
  int32_t tile_pixels;
  // A power of two. Tiles start at multiples of it, counted from the first pixel of the result and
  // not of their plane, so that planes of an odd size keep their DMA aligned.
  int32_t pixel_alignment;
  int32_t least_pixels;  // Of a plane's last tile, unless that is all of it.
};

struct BackgroundReplaceTiling {
  BlendTiles tiles;
  BlendOperand background;
  BlendOperand source;
  BlendOperand mask;
};

namespace tao {

// The values that an operand holds for so many pixels of a plane.
TAO_HOST_DEVICE int32_t ValueCount(const BlendOperand& operand, int32_t pixels) {
  return operand.form == BlendForm::kPeriodic ? operand.period : pixels * operand.period;
}

struct BlendOperandBuffers {
  UbBuffer loaded;   // As it lies in GM.
  UbBuffer offsets;  // The table that broadcasts it.
};

class BlendBudget : public UbBudget {
 protected:
  TAO_HOST_DEVICE BlendOperandBuffers BuffersOf(const BlendOperand& operand,
                                                const BlendTiles& tiles) {
    return {Queue(kDoubleBuffered, ValueCount(operand, tiles.tile_pixels) * operand.element_bytes),
            Buffer(operand.gather_length * sizeof(uint32_t))};
  }

  // A float for each element of a tile, in whole periods of the banks.
  TAO_HOST_DEVICE UbBuffer Floats(const BlendTiles& tiles) {
    return Buffer(RoundUp(tiles.tile_pixels * tiles.channels * sizeof(float), kBankPeriodBytes));
  }
};

struct BackgroundReplaceBuffers : BlendBudget {
  TAO_HOST_DEVICE explicit BackgroundReplaceBuffers(const BackgroundReplaceTiling& tiling)
      : source_floats(Floats(tiling.tiles)),
        background_floats(Floats(tiling.tiles)),
        ones(Buffer(kBankPeriodBytes / 2)),
        complement(Floats(tiling.tiles)),
        mask_floats(Floats(tiling.tiles)),
        scratch(Floats(tiling.tiles)),
        background(BuffersOf(tiling.background, tiling.tiles)),
        source(BuffersOf(tiling.source, tiling.tiles)),
        mask(BuffersOf(tiling.mask, tiling.tiles)),
        outputs(Queue(kDoubleBuffered, source.loaded.bytes)) {}

  UbBuffer source_floats, background_floats, ones, complement, mask_floats, scratch;
  BlendOperandBuffers background, source, mask;
  UbBuffer outputs;
};

}  // namespace tao
