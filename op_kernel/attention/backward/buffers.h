// The UB of the backward pass. Its second half, the search and the sums, has all of it again.
#pragma once

#include "../buffers.h"
#include "../deformable_attention_backward_tiling.h"

namespace tao::attention {

constexpr int32_t kStagedUnit = 16;  // Columns that one transposing instruction makes.

// For a tensor with `per_point` elements for each point.
struct PointWriterBuffers : UbBudget {
  TAO_HOST_DEVICE PointWriterBuffers(const Geometry& geometry, const Tiles& tiles,
                                     int32_t per_point)
      : pitch(RoundUp(tiles.tile_points * per_point, kStagedUnit)),
        staged(Buffer(tiles.tile_runs * kRunLanes * pitch * BytesOf(geometry.coordinate))) {}

  int32_t pitch;  // The elements from one query's to the next's.
  UbBuffer staged;
};

struct PointsGradientBuffers : UbBudget {
  static constexpr int32_t kTapFloats = kRunLanes * kMostGroupChannels;

  TAO_HOST_DEVICE PointsGradientBuffers(const Geometry& geometry, const Tiles& tiles)
      : upstream(Buffer(RunElements(geometry) * BytesOf(geometry.pixel))),
        widened_upstream(Buffer(WidenedBytes(geometry, RunElements(geometry)))),
        widened_row(Buffer(kPatchSide * widened_upstream.bytes)),
        products(Buffer(kPatchSide * kTapFloats * kFloatBytes)),
        fours(Buffer(kTaps * kRunLanes * 4 * kFloatBytes)),
        dots(Buffer(kTaps * LanesOf(tiles) * kFloatBytes)) {}

  UbBuffer upstream, widened_upstream, widened_row, products, fours, dots;
};

struct RecorderBuffers : UbBudget {
  TAO_HOST_DEVICE explicit RecorderBuffers(const Tiles& tiles)
      : counting(Buffer(kRunLanes * sizeof(int32_t))),
        queries(Buffer(LanesOf(tiles) * sizeof(int32_t))),
        bounds(Buffer(2 * StepsOf(tiles) * kBlockBytes)) {}

  UbBuffer counting, queries, bounds;
};

constexpr int32_t kSearchedSteps = 16;  // At a time. A uint16 says which of them reach a region.
constexpr int32_t kSearchedLanes = kSearchedSteps * kRunLanes;
constexpr int32_t kBoundedSteps = kRecordFields * kSearchedLanes / 2;  // At a time.
constexpr int32_t kEnoughFound = 512;  // Records that are worth stopping the search for.
constexpr int32_t kMostFound = kEnoughFound + kSearchedLanes;

struct SearchBuffers : UbBudget {
  TAO_HOST_DEVICE SearchBuffers()
      : loaded(Buffer(kRecordFields * kSearchedLanes * kFloatBytes)),
        found(Buffer(kRecordFields * kMostFound * kFloatBytes)),
        bits(Buffer(2 * kAxes * kSearchedLanes / kByteBits)),
        reaching(Buffer(kBoundedSteps / kByteBits)) {}

  UbBuffer loaded, found, bits, reaching;
};

// A region's sums have a margin for the taps outside it. One row's right margin is the next one's
// left, and two more pixels at the end take the patches that only fill up a block of records.
TAO_HOST_DEVICE constexpr int64_t RegionPixels(int64_t width, int64_t height) {
  return (width + 1) * (height + 2) + kPatchSide;
}

struct RegionSumsBuffers : UbBudget {
  TAO_HOST_DEVICE RegionSumsBuffers(const Geometry& geometry, int32_t region_pixels)
      : loaded(Buffer(RunElements(geometry) * BytesOf(geometry.pixel))),
        widened(Buffer(WidenedBytes(geometry, RunElements(geometry)))),
        factors(Buffer(kTaps * kRunLanes * kFloatBytes)),
        spread(Buffer(kTaps * kRunLanes * kBlockBytes)),
        patches_and_sums(Buffer((kTaps * kRunLanes + int64_t{region_pixels}) *
                                geometry.group_channels * kFloatBytes)) {}

  UbBuffer loaded, widened, factors, spread, patches_and_sums;
};

}  // namespace tao::attention
