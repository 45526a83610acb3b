// What the host tells the sampler's backward kernel. Axes run from the last dim: x, y, z.
#pragma once

#include <cstdint>

#include "sampling_tiling.h"

namespace tao::sampling {

constexpr Needs kSamplingBackwardNeeds = kPaddedCopy | kCoreBarrier | kEveryCast;

// Room for the gradient of the largest matrix, of which each tile writes its share.
constexpr int32_t kMatrixFloats = (kMaxRank + 1) * (kMaxRank + 1);

// The float32 sums behind the input's gradient: (image, channel group, z, y, x, channel of the
// group). Each such plane has a margin for the taps outside the image, so no copy is clipped.
struct Sums {
  int64_t size[kMaxRank];    // With the margin.
  int32_t margin[kMaxRank];  // Before pixel 0.
  int32_t group_channels;
  int64_t group_count;  // Per image.
  int64_t plane_floats;
  // They become the gradient in runs of pixels: some whole rows, or a piece of one.
  int32_t run_rows;
  int32_t run_length;
  bool has_32_bit_offsets;  // Vector instructions can number a plane's floats exactly.
};

// How the points hand their upstream gradient to the sums.
struct Scattering {
  Tiles tiles;
  // If not 0, each plane is cut into this many bands along its outermost axis. One core then takes
  // all the points of a band in order, which makes the bits of the sums the same on every run.
  int64_t band_count;
  int32_t patch_lanes;  // Points whose patches are made at a time.
};

struct Wanted {
  bool input;
  bool points;
  bool matrix;
};

}  // namespace tao::sampling

struct SamplingBackwardTiling {
  tao::sampling::Geometry geometry;
  tao::sampling::Fill fill;
  tao::sampling::Wanted wanted;
  // For the gradients of the points and the matrix.
  tao::sampling::Fetching fetching;
  int64_t matrix_shares_offset;  // In the workspace.
  // For that of the input. The sums start the workspace, once the others are done with it.
  tao::sampling::Sums sums;
  tao::sampling::Scattering scattering;
};
