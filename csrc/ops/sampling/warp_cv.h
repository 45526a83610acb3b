// What a device may implement for OpenCV's warps of one interleaved image. Where it does not, the
// sampler of sampling.h serves the calls that it can, and the reference the others.
#pragma once

#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops {

struct ImageWarp {
  // Its locations hold nothing but `matrix_numbers`, which are empty beside maps.
  Sampling sampling;
  // In the place of the filter: 8 taps along each axis, at positions rounded to 1/32 of a pixel.
  bool is_lanczos = false;
  // Contiguous. Either float32: x and y as (H, W, 2) or as two of (H, W). Or fixed point: the whole
  // pixels as (H, W, 2) in int16, perhaps with (H, W) of 16-bit fractions, 32 y + x in 32nds.
  at::Tensor map1, map2;
  bool is_relative = false;  // The maps count from each pixel's own position.
  // `dst` holds a background. With constant padding that is each pixel's fill; with any other, it
  // stays where a position, once rounded as the filter asks, lies outside [0, W) x [0, H).
  bool has_background = false;

  int taps() const { return is_lanczos ? 8 : static_cast<int>(sampling.filter); }
};

// `dtype` is the image's.
struct ImageWarpProblem : Problem {
  int taps = 2;
  int64_t channels = 3;
  bool has_background = false;
};

// OpenCV's own limit on the sides of `src` and `dst`. Larger images, and those of 2 GB, are the
// sampler's.
inline constexpr int64_t kMaxImageSide = 32767;

// `src` is (H, W) or (H, W, C), with dense rows that do not overlap. `dst` is contiguous.
using ImageWarpKernel = void(const at::Tensor& src, const ImageWarp& warp, const at::Tensor& dst);
C10_EXPORT extern Slot<ImageWarpKernel, ImageWarpProblem> warp_cv_slot;

}  // namespace torch_ascend_ops
