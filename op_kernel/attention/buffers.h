// The UB of the parts that both passes use, and of the forward pass.
#pragma once

#include "../common/ub_budget.h"
#include "../sampling/buffers.h"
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

// What the sampler's parts need to know of a tile.
TAO_HOST_DEVICE sampling::Tiles SamplerTiles(const Tiles& tiles) {
  sampling::Tiles sampler_tiles{};
  sampler_tiles.lanes = sampler_tiles.array_lanes = LanesOf(tiles);
  return sampler_tiles;
}

// The room that AsFloats needs for so many elements of `value` or of the upstream gradient.
TAO_HOST_DEVICE int32_t WidenedBytes(const Geometry& geometry, int32_t count) {
  return geometry.pixel == Element::kFloat ? 0 : count * kFloatBytes;
}

// With `lends`, it has the room that the forward pass takes over when it has used the arrays.
struct LocatorBuffers : UbBudget {
  TAO_HOST_DEVICE LocatorBuffers(const Geometry& geometry, const Tiles& tiles, bool lends)
      : weights(Buffer(tiles.tile_runs * kRunLanes * LoadedPitch(geometry, tiles))),
        locations(Buffer(kAxes * weights.bytes)),
        table(Buffer(LanesOf(tiles) * kFloatBytes)),
        scratch(Buffer(sampling::ScratchBuffers(SamplerTiles(tiles)).bytes())),
        points(Buffer((lends ? kFactorArrays : kAxes + kAxes * kPatchSide) * table.bytes)),
        taps(Buffer(2 * kAxes * kPatchSide *
                    Larger(table.bytes, lends ? kRunLanes * kBlockBytes : 0))) {}

  UbBuffer weights, locations, table, scratch, points, taps;
};

struct FetcherBuffers : UbBudget {
  TAO_HOST_DEVICE explicit FetcherBuffers(const Geometry& geometry)
      : loaded(Buffer(kDoubleBuffered * kTaps * RunElements(geometry) * BytesOf(geometry.pixel))) {}

  UbBuffer loaded;
};

struct BlenderBuffers : UbBudget {
  TAO_HOST_DEVICE explicit BlenderBuffers(const Geometry& geometry)
      : widened(Buffer(WidenedBytes(geometry, kTaps * RunElements(geometry)))),
        sums(Buffer(RunElements(geometry) * kFloatBytes)),
        results(Buffer(sums.bytes)) {}

  UbBuffer widened, sums, results;
};

}  // namespace tao::attention
