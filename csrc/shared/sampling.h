// The sampler's variants, for the ops, both devices' kernels and the NPU's host side.
#pragma once

#include <cstdint>

namespace tao::sampling {

// Axes are numbered from the tensor's last dim: 0 is x, 1 is y, 2 is z, whatever the indexing.
constexpr int32_t kMaxAxes = 3;

// Where an output pixel reads: at a normalised grid's point, at a position in pixels, or at its own
// position after a matrix and a flow have moved it.
enum class Source : int32_t { kGrid, kPositions, kTransform };

// Numbered by their taps along each axis.
enum class Filter : int32_t { kNearest = 1, kLinear = 2, kCubic = 4 };

constexpr float kCubicSharpness = -0.75f;  // Keys' a, as in torch and OpenCV.

enum class Padding : int32_t { kConstant, kBorder, kReflection, kSymmetric, kWrap };

// How a position becomes a sample.
struct Rule {
  Filter filter;
  Padding padding;
  // The position is moved into the image before its taps are found, as torch does for a grid under
  // the nearest and linear filters. Otherwise each tap is padded.
  bool pads_positions = false;
  // In pixels: where a grid's -1 lies, and otherwise 0.
  float origin = 0;
};

// Without `align_corners` a grid ends at the image's edge, half a pixel beyond the last centre, and
// is mirrored there. `align_corners` is read only for a grid. For the host: kernels get the result.
constexpr Rule resolve_rule(Source source, Filter filter, Padding padding, bool align_corners) {
  const bool is_grid = source == Source::kGrid, ends_at_edge = is_grid && !align_corners;
  return {filter, ends_at_edge && padding == Padding::kReflection ? Padding::kSymmetric : padding,
          is_grid && filter != Filter::kCubic, ends_at_edge ? -0.5f : 0.0f};
}

}  // namespace tao::sampling
