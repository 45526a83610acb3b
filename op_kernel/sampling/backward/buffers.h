// The UB that each part of the backward pass takes, for the kernel and its plan.
#pragma once

#include "../sampling_backward_tiling.h"
#include "../scatter/buffers.h"

namespace tao::sampling {

// A flow is (N, d, *size), and so is its gradient.
TAO_HOST_DEVICE bool HasPlanarGradient(const Locations& locations) {
  return locations.source == Source::kTransform;
}

// Where the matrix's gradient is wanted, the plan settles whether to pack.
TAO_HOST_DEVICE const Tiles& MatrixTiles(const Fetching& fetching) {
  return fetching.packing == kAlways ? fetching.packed.tiles : fetching.planar.tiles;
}

// The derivatives along the axes up to this one, and the value, have these arrays before theirs.
TAO_HOST_DEVICE constexpr int32_t CubicArraysBefore(int32_t axis) { return axis * (axis + 3) / 2; }

// Constant padding moves no position, so its slopes are the same in every lane.
TAO_HOST_DEVICE bool HasConstantPadding(const Geometry& geometry) {
  return geometry.axes[0].padding == Padding::kConstant;
}

// The components of the points' gradient are interleaved for this many lanes at a time.
constexpr int32_t kInterleavedLanes = 256;

// Those that the planar and the packed form share.
struct PointsGradientBuffers : LaneBudget {
  TAO_HOST_DEVICE PointsGradientBuffers(const SamplingBackwardTiling& tiling, const Tiles& tiles)
      : PointsGradientBuffers(tiling, tiles, tiling.call.geometry.rank,
                              tiling.call.geometry.taps == 4) {}

  UbBuffer weights, weight_slopes, cubic_sums, slopes, dots, fill_dots, lane_set;
  UbBuffer interleaving, places, matrix_sums, matrix_shares;

 private:
  TAO_HOST_DEVICE PointsGradientBuffers(const SamplingBackwardTiling& tiling, const Tiles& tiles,
                                        int32_t rank, bool cubic)
      : weights(Arrays(tiles, cubic ? 4 * rank : rank)),
        weight_slopes(Arrays(tiles, cubic ? 4 * rank : 0)),
        cubic_sums(Arrays(tiles, cubic ? CubicArraysBefore(rank) : 0)),
        slopes(Arrays(tiles, HasConstantPadding(tiling.call.geometry) ? 0 : rank)),
        dots(Arrays(tiles, TapsPerCell(tiling.call.geometry))),
        fill_dots(Arrays(tiles, tiling.call.fill.is_used ? 1 : 0)),
        lane_set(LaneBits()),
        interleaving(InStep(rank * kInterleavedLanes * sizeof(uint32_t))),
        places(Arrays(tiles, tiling.wanted.matrix ? rank : 0)),
        matrix_sums(InStep(tiling.wanted.matrix ? kMatrixFloats * kRepeatBytes : 0)),
        matrix_shares(InStep(tiling.wanted.matrix ? kMatrixFloats * kFloatBytes : 0)) {}
};

struct PlanarDotsBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarDotsBuffers(const Call& call, const Tiles& tiles)
      : upstream(InStep(tiles.array_lanes * BytesOf(call.geometry.pixel),
                        Smaller(call.channels, kDoubleBuffered))),
        picked(InStep(call.geometry.pixel == Element::kFloat ? 0 : upstream.bytes)) {}
  UbBuffer upstream, picked;
};

struct PackedDotsBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedDotsBuffers(const Geometry& geometry, const Packed& packed)
      : upstream(InStep(packed.cell_lanes * packed.group_channels * BytesOf(geometry.pixel))),
        widened(InStep(geometry.pixel == Element::kFloat ? 0 : 2 * upstream.bytes)),
        taps(InStep(packed.cell_lanes * packed.group_channels * TapsPerCell(geometry) *
                    kFloatBytes)) {}
  UbBuffer upstream, widened, taps;
};

struct ScatteringBuffers : LaneBudget {
  TAO_HOST_DEVICE ScatteringBuffers(const Geometry& geometry, const Sums& sums, const Tiles& tiles)
      : upstream(InStep(sums.group_channels * tiles.array_lanes * BytesOf(geometry.pixel))),
        widened(Arrays(tiles, geometry.pixel == Element::kFloat ? 0 : sums.group_channels)),
        fractions(Arrays(tiles, geometry.rank)),
        places(Arrays(tiles, geometry.rank)),
        lane_set(LaneBits()) {}
  UbBuffer upstream, widened, fractions, places, lane_set;
};

}  // namespace tao::sampling
