// The UB that the parts which scatter take, for the kernels and their plans.
#pragma once

#include "../buffers.h"
#include "tiling.h"

namespace tao::sampling {

// The floats in UB of one row of a point's cell: (x, channel of the group), in whole blocks.
TAO_HOST_DEVICE int32_t CellRowFloats(const Geometry& geometry, const Sums& sums) {
  return RoundUp(geometry.taps * sums.group_channels, kPerBlock<float>);
}

struct AdderBuffers : LaneBudget {
  TAO_HOST_DEVICE AdderBuffers(const Geometry& geometry, const Sums& sums,
                               const Scattering& scattering)
      : every_lane(Arrays(scattering.tiles, 1)),
        chosen_lanes(Arrays(scattering.tiles, 1)),
        offsets(Arrays(scattering.tiles, 1)),
        columns(Arrays(scattering.tiles, scattering.band_count > 0 ? 1 : 0)),
        weights(Arrays(scattering.tiles, geometry.rank * geometry.taps)),
        channel_offsets(InStep(kRepeatBytes)),
        spread(InStep(scattering.cell_lanes * kBlockBytes)),
        row_offsets(InStep(scattering.cell_lanes * CellRowFloats(geometry, sums) * kFloatBytes)),
        rows(InStep(row_offsets.bytes)),
        cells(InStep(row_offsets.bytes * CellRows(geometry), kDoubleBuffered)) {}
  UbBuffer every_lane, chosen_lanes, offsets, columns, weights, channel_offsets, spread,
      row_offsets, rows, cells;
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

// Steps that only stream, such as clearing and folding, take buffers of this size.
constexpr int32_t kPieceBytes = 16 * 1024;

}  // namespace tao::sampling
