// The UB that each part of the backward pass takes, for the kernel and its plan.
#pragma once

#include "../buffers.h"
#include "../sampling_backward_tiling.h"

namespace tao::sampling {

// A flow is (N, d, *size), and so is its gradient.
TAO_HOST_DEVICE bool HasPlanarGradient(const Geometry& geometry) {
  return geometry.source == Source::kTransform;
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
      : PointsGradientBuffers(tiling, tiles, tiling.geometry.rank, tiling.geometry.taps == 4) {}

  UbBuffer weights, weight_slopes, cubic_sums, slopes, dots, fill_dots, lane_set;
  UbBuffer interleaving, places, matrix_sums, matrix_shares;

 private:
  TAO_HOST_DEVICE PointsGradientBuffers(const SamplingBackwardTiling& tiling, const Tiles& tiles,
                                        int32_t rank, bool cubic)
      : weights(Arrays(tiles, cubic ? 4 * rank : rank)),
        weight_slopes(Arrays(tiles, cubic ? 4 * rank : 0)),
        cubic_sums(Arrays(tiles, cubic ? CubicArraysBefore(rank) : 0)),
        slopes(Arrays(tiles, HasConstantPadding(tiling.geometry) ? 0 : rank)),
        dots(Arrays(tiles, CornersOf(tiling.geometry))),
        fill_dots(Arrays(tiles, tiling.fill.is_used ? 1 : 0)),
        lane_set(LaneBits()),
        interleaving(InStep(rank * kInterleavedLanes * sizeof(uint32_t))),
        places(Arrays(tiles, tiling.wanted.matrix ? rank : 0)),
        matrix_sums(InStep(tiling.wanted.matrix ? kMatrixFloats * kRepeatBytes : 0)),
        matrix_shares(InStep(tiling.wanted.matrix ? kMatrixFloats * kFloatBytes : 0)) {}
};

struct PlanarDotsBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarDotsBuffers(const Geometry& geometry, const Tiles& tiles)
      : upstream(InStep(tiles.array_lanes * BytesOf(geometry.pixel),
                        Smaller(geometry.channels, kDoubleBuffered))),
        picked(InStep(geometry.pixel == Element::kFloat ? 0 : upstream.bytes)) {}
  UbBuffer upstream, picked;
};

struct PackedDotsBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedDotsBuffers(const Geometry& geometry, const Packed& packed)
      : upstream(InStep(packed.patch_lanes * packed.group_channels * BytesOf(geometry.pixel))),
        widened(InStep(geometry.pixel == Element::kFloat ? 0 : 2 * upstream.bytes)),
        taps(InStep(packed.patch_lanes * packed.group_channels * CornersOf(geometry) *
                    kFloatBytes)) {}
  UbBuffer upstream, widened, taps;
};

// The floats in UB of one row of a point's patch: (x, channel of the group), in whole blocks.
TAO_HOST_DEVICE int32_t PatchRowFloats(const Geometry& geometry, const Sums& sums) {
  return RoundUp(geometry.taps * sums.group_channels, kPerBlock<float>);
}

struct ScatteringBuffers : LaneBudget {
  TAO_HOST_DEVICE ScatteringBuffers(const Geometry& geometry, const Sums& sums, const Tiles& tiles)
      : upstream(InStep(sums.group_channels * tiles.array_lanes * BytesOf(geometry.pixel))),
        widened(Arrays(tiles, geometry.pixel == Element::kFloat ? 0 : sums.group_channels)),
        fractions(Arrays(tiles, geometry.rank)),
        places(Arrays(tiles, geometry.rank)),
        lane_set(LaneBits()) {}
  UbBuffer upstream, widened, fractions, places, lane_set;
};

struct PatchBuffers : LaneBudget {
  TAO_HOST_DEVICE PatchBuffers(const Geometry& geometry, const Sums& sums,
                               const Scattering& scattering)
      : every_lane(Arrays(scattering.tiles, 1)),
        chosen_lanes(Arrays(scattering.tiles, 1)),
        offsets(Arrays(scattering.tiles, 1)),
        columns(Arrays(scattering.tiles, scattering.band_count > 0 ? 1 : 0)),
        weights(Arrays(scattering.tiles, geometry.rank * geometry.taps)),
        channel_offsets(InStep(kRepeatBytes)),
        spread(InStep(scattering.patch_lanes * kBlockBytes)),
        row_offsets(InStep(scattering.patch_lanes * PatchRowFloats(geometry, sums) * kFloatBytes)),
        rows(InStep(row_offsets.bytes)),
        patches(InStep(row_offsets.bytes * PatchRows(geometry), kDoubleBuffered)) {}
  UbBuffer every_lane, chosen_lanes, offsets, columns, weights, channel_offsets, spread,
      row_offsets, rows, patches;
};

// The floats that a run of pixels spans in the sums, with the margins between its rows.
TAO_HOST_DEVICE int64_t RunFloats(const Sums& sums, int32_t rows, int32_t length) {
  return ((rows - 1) * sums.size[0] + length) * sums.group_channels;
}

struct UnpackerBuffers : LaneBudget {
  TAO_HOST_DEVICE UnpackerBuffers(Element pixel, const Sums& sums)
      : pitch(RoundUp(sums.run_rows * sums.run_length, kRowLanes)),
        loaded(
            InStep(RunFloats(sums, sums.run_rows, sums.run_length) * kFloatBytes, kDoubleBuffered)),
        results(InStep(sums.group_channels * pitch * BytesOf(pixel), kDoubleBuffered)),
        offsets(InStep(pitch * kFloatBytes)),
        spare(InStep(pitch * kFloatBytes)),
        floats(InStep((pixel == Element::kFloat ? 1 : sums.group_channels) * pitch * kFloatBytes)) {
  }
  int32_t pitch;  // Of the channels in `results`.
  UbBuffer loaded, results, offsets, spare, floats;
};

// Clearing, folding and the matrix's last sum each have all of UB, and take one buffer of this.
constexpr int32_t kPieceBytes = 16 * 1024;

}  // namespace tao::sampling
