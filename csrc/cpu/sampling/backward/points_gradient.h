// The gradients that gather from the input, as the forward pass does. Threads share out the tiles.
// The filter is not nearest.
#pragma once

#include "csrc/cpu/sampling/backward/bands.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// A shared result has a batch of 1, and gets the sum over the images.
struct PointsResults {
  Result points;
  bool is_planar;  // the points' components are, as a flow's; otherwise they are interleaved
  bool shares_points;
  Result matrix;
  bool shares_matrix;
};

// Where its cells have the offsets that `bands` count in, it makes their survey on the way.
template <typename Real>
void write_points_gradient(const Pass& pass, const PointsResults& results, Bands* bands);

// For a pass with a direction. The result has the shape of the upstream gradient.
template <typename Real>
void write_rates_of_samples(const Pass& pass, const Result& result);

}  // namespace torch_ascend_ops::cpu::sampling::backward
