// The UB of the parts that both passes use, and of the forward pass.
#pragma once

#include "../common/ub_budget.h"
#include "deformable_attention_tiling.h"

namespace tao::attention {

// A channel group for each lane of a run.
TAO_HOST_DEVICE int32_t RunElements(const Geometry& geometry) {
  return kRunLanes * geometry.group_channels;
}

// The bytes from one query's weights to the next's, as they are loaded.
TAO_HOST_DEVICE int32_t LoadedPitch(const Geometry& geometry, const Tiles& tiles) {
  return RoundUp(tiles.tile_points * BytesOf(geometry.coordinate), kBlockBytes);
}

// The forward pass has a weight and a mask for each tap.
constexpr int32_t kFactorArrays = 2 * kTaps;

// With `lends`, it has the room that the forward pass takes over when it has used the arrays.
struct LocatorBuffers : UbBudget {
  TAO_HOST_DEVICE LocatorBuffers(const Geometry& geometry, const Tiles& tiles, bool lends)
      : weights(Buffer(tiles.tile_runs * kRunLanes * LoadedPitch(geometry, tiles))),
        locations(Buffer(kAxes * weights.bytes)),
        table(Buffer(LanesOf(tiles) * kFloatBytes)),
        offsets(Buffer(table.bytes)),
        points(Buffer((1 + (lends ? kFactorArrays : kAxes + kAxes * kPatchSide)) * table.bytes)),
        taps(Buffer(2 * kAxes * kPatchSide *
                    Larger(table.bytes, lends ? kRunLanes * kBlockBytes : 0))) {}

  UbBuffer weights, locations, table, offsets, points, taps;
};

struct FetcherBuffers : UbBudget {
  TAO_HOST_DEVICE explicit FetcherBuffers(const Geometry& geometry)
      : loaded(Buffer(kDoubleBuffered * kTaps * RunElements(geometry) * BytesOf(geometry.pixel))),
        widened(Buffer(
            geometry.pixel == Element::kFloat ? 0 : kTaps * RunElements(geometry) * kFloatBytes)) {}

  UbBuffer loaded, widened;
};

struct BlenderBuffers : UbBudget {
  TAO_HOST_DEVICE explicit BlenderBuffers(const Geometry& geometry)
      : sums(Buffer(RunElements(geometry) * kFloatBytes)), results(Buffer(sums.bytes)) {}

  UbBuffer sums, results;
};

}  // namespace tao::attention
