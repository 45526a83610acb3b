#pragma once

#include <cstdint>

// The result is seen as planes of (pixels, channels), and a tile is a run of one plane's pixels.
// NCHW has a plane for each frame and colour, with one channel; HWC has a plane for each frame.
constexpr int32_t kBlendPlaneDims = 4;
constexpr int32_t kBlendMaxRank = kBlendPlaneDims + 1;

// Up to this many channels, a value per pixel is spread by transposing. Tiles then hold whole
// groups of pixels.
constexpr int32_t kBlendMaxTransposedChannels = 8;
constexpr int32_t kBlendPixelGroup = 128;

enum class BlendElement : int32_t { kUint8, kHalf, kBfloat16, kFloat };

// What an operand holds for one plane.
enum class BlendForm : int32_t {
  kDense,     // a value for each element
  kPerPixel,  // a value for all channels of each pixel
  kPeriodic,  // `period` values that repeat: one for each channel, or one in all
};

struct BlendOperand {
  int64_t plane_strides[kBlendPlaneDims];  // In elements; 0 where it is broadcast.
  BlendElement element;
  int32_t element_bytes;
  BlendForm form;
  int32_t period;
  int32_t gather_length;  // Of the table that broadcasts it with Gather, or 0 if it needs none.
  float scale;
};

struct BackgroundReplaceTiling {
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
  BlendOperand background;
  BlendOperand source;
  BlendOperand mask;
};
