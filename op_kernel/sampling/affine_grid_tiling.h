// What the host tells the kernels of affine_grid and of its gradient. Axes are x, y, z.
#pragma once

#include <cstdint>

#include "buffers.h"

struct AffineGridTiling {
  struct Axis {
    int64_t size;
    int64_t tile_count;
    int32_t tile_size;
    int32_t least;  // The last tile takes from the one before it, to be at least so long.
    // Pixel i is at (2i + 1 - size) times their sum. `coarse` has so few digits that its product is
    // exact, which puts an aligned corner at exactly 1.
    float coarse;
    float fine;
  };

  int64_t batch;
  int64_t tiles_per_image;
  int64_t tiles_per_sum;  // The gradient adds up so many tiles on one core.
  int64_t sums_per_image;
  Axis axes[tao::sampling::kMaxAxes];
  int32_t rank;
  int32_t lanes;  // Of a tile, with one for each component of each point; whole patterns.
  tao::Element element;
};

namespace tao::affine_grid {

constexpr Needs kNeeds = kNoNeeds;
constexpr Needs kBackwardNeeds = kPaddedCopy | kCoreBarrier;

// So many lanes hold whole blocks, and whole points of 2 or 3 components.
constexpr int32_t kPatternLanes = 48;
constexpr int32_t kMostTerms = sampling::kMaxAxes + 1;  // In a row of theta.
constexpr int32_t kThetaLanes = 16;                     // Room for all of theta.
constexpr int32_t kMostSums = 960;  // For one image. 40, 48 and 64 cores share them evenly.

// The arrays have a float for each lane, and are in step across the banks.
struct Buffers : sampling::LaneBudget {
  TAO_HOST_DEVICE explicit Buffers(const AffineGridTiling& tiling)
      : pitch(RoundUp(Larger(tiling.lanes, kMostTerms * kPatternLanes), sampling::kArrayLaneUnit)),
        steps(InStep(tiling.rank * pitch * sizeof(float))),
        coordinates(InStep(tiling.rank * pitch * sizeof(float))),
        scratch(InStep(2 * pitch * sizeof(float))),
        tiles(InStep(pitch * BytesOf(tiling.element), kDoubleBuffered)),
        patterns(InStep(2 * kMostTerms * kPatternLanes * sizeof(float))),
        theta(InStep(kThetaLanes * sizeof(float))) {}
  int32_t pitch;
  UbBuffer steps, coordinates, scratch, tiles, patterns, theta;
};

// For adding up the sums of the gradient, once the buffers above are free.
struct TotalBuffers : UbBudget {
  TAO_HOST_DEVICE TotalBuffers()
      : sums(Buffer(kMostSums * kThetaLanes * sizeof(float))),
        result(Buffer(kThetaLanes * sizeof(float))) {}
  UbBuffer sums, result;
};

}  // namespace tao::affine_grid
