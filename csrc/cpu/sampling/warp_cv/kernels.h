// The kernels, each for any tile.
#pragma once

#include <c10/core/ScalarType.h>

#include "csrc/cpu/sampling/warp_cv/positions.h"

namespace torch_ascend_ops::cpu::warp_cv {

// For any dtype and number of channels. With a background, the padding is constant.
Kernel nearest_kernel(int pixel_bytes);

// Blends uint8 in fixed point, in an image of at least 2 x 2 pixels. With a background, the padding
// is constant.
Kernel linear_kernel(int channels);

// Blends in floats, one point at a time, with 2, 4 or 8 taps. Its `paint` is null for a dtype that
// OpenCV does not interpolate.
Kernel window_kernel(c10::ScalarType dtype, int taps);

// The same for one point of uint8, with 2 taps.
void blend_bytes_at(const Image& image, double x, double y, uint8_t* pixel);

}  // namespace torch_ascend_ops::cpu::warp_cv
