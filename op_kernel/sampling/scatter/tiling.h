// What the host tells the parts that scatter.
#pragma once

#include <cstdint>

#include "../sampling_tiling.h"

namespace tao::sampling {

// The float32 sums behind a batch of images: (image, channel group, z, y, x, channel of the
// group). Each such plane has a margin for the taps outside the image, so no copy is clipped.
struct Sums {
  int64_t batch;
  int64_t channels;
  int64_t size[kMaxAxes];    // With the margin.
  int32_t margin[kMaxAxes];  // Before pixel 0.
  int32_t group_channels;
  int64_t group_count;  // Per image.
  int64_t plane_floats;
  // Cores that add to the same lines take turns, so they spread over several copies of small sums.
  int32_t copy_count;
  int64_t copy_floats;  // From one to the next.
  // They become the images in runs of pixels: some whole rows, or a piece of one.
  int32_t run_rows;
  int32_t run_length;
  bool has_32_bit_offsets;  // Vector instructions can number a plane's floats exactly.
};

// How the points hand their values to the sums.
struct Scattering {
  Tiles tiles;
  // If not 0, each plane is cut into this many bands along its outermost axis. One core then takes
  // all the points of a band in order, which makes the bits of the sums the same on every run.
  int64_t band_count;
  int32_t cell_lanes;  // Points whose cells are made at a time.
};

}  // namespace tao::sampling
