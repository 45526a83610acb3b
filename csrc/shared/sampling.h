// The sampler's variants, for the ops, both devices' kernels and the NPU's host side.
#pragma once

#include <cstdint>

namespace tao::sampling {

// Where an output pixel reads: at a normalised grid's point, at a position in pixels, or at its own
// position after a matrix and a flow have moved it.
enum class Source : int32_t { kGrid, kPositions, kTransform };

// Numbered by their taps along each axis.
enum class Filter : int32_t { kNearest = 1, kLinear = 2, kCubic = 4 };

enum class Padding : int32_t { kConstant, kBorder, kReflection, kSymmetric, kWrap };

}  // namespace tao::sampling
