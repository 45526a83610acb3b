// What the host tells the sampler's backward kernel. Axes run from the last dim: x, y, z.
#pragma once

#include <cstdint>

#include "scatter/tiling.h"

namespace tao::sampling {

constexpr Needs kSamplingBackwardNeeds = kPaddedCopy | kCoreBarrier | kEveryCast;

struct Wanted {
  bool input;
  bool points;
  bool matrix;
};

}  // namespace tao::sampling

struct SamplingBackwardTiling {
  tao::sampling::Call call;
  tao::sampling::Wanted wanted;
  // For the gradients of the points and the matrix.
  tao::sampling::Fetching fetching;
  int64_t matrix_shares_offset;  // In the workspace.
  // For that of the input. The sums start the workspace, once the others are done with it.
  tao::sampling::Sums sums;
  tao::sampling::Scattering scattering;
};
