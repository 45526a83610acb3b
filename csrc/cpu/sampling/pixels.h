// The pixel part: the kernels that load a tile's cells, combine them and store the samples. They
// are the only code that knows the input's dtype.
#pragma once

#include <c10/core/ScalarType.h>

#include <span>

#include "csrc/cpu/sampling/lookahead.h"

namespace torch_ascend_ops::cpu::sampling {

// Where the samples of a tile come from and go to, for one channel group.
struct TileSamples {
  const void* input;  // the first channel's first pixel
  void* output;       // the first channel's first point
  // For each channel, or null for 0. Nearest mode has the input's dtype here, the others its Real.
  const void* fill;
  int64_t channels;
  int points;
  // Of the output. One of them is 1.
  int64_t channel_stride;
  int64_t point_stride;
  int64_t output_ahead;  // from a sample that is being written to one that soon will be
  Lookahead lookahead;
  // The kernels take most of a tile's time, so they fetch all but the first axis of these.
  Upcoming upcoming;
};

template <typename Real, int kTaps>
using PixelKernel = void(const Layout&, const Cell<Real, kTaps>*, const TileSamples&);

// One pixel of a point that is computed by itself.
struct WeightedPixel {
  int64_t offset;
  double weight;
};

template <typename Real, int kTaps>
struct PixelKernels {
  PixelKernel<Real, kTaps>* tile;
  void (*point)(const Layout&, std::span<const WeightedPixel>, const TileSamples&, int point);
  Real unused_weight;
};

// `channels` is the number in each channel group that the kernels will get. For one tap they are in
// nearest.cpp, and otherwise in blend.cpp.
template <typename Real>
PixelKernels<Real, 1> nearest_kernels(int64_t element_bytes, const Layout& layout, int64_t channels,
                                      bool interleaves);
template <typename Real, int kTaps>
PixelKernels<Real, kTaps> blend_kernels(c10::ScalarType dtype, const Layout& layout,
                                        int64_t channels);

}  // namespace torch_ascend_ops::cpu::sampling
