// The UB that each part of the sampler takes, for the kernels and their plans.
#pragma once

#include "../common/ub_budget.h"
#include "sampling_tiling.h"

namespace tao::sampling {

constexpr int32_t kFloatBytes = sizeof(float);

TAO_HOST_DEVICE bool HasPaddingLanes(const Tiles& tiles) {
  return tiles.size[0] * tiles.size[1] * tiles.size[2] != tiles.lanes;
}

// Only a flow can be used as it lies in memory.
TAO_HOST_DEVICE bool GathersPoints(const Geometry& geometry, const Tiles& tiles) {
  const bool is_flow = geometry.source == Source::kTransform && geometry.planar_points;
  return geometry.has_points && (!is_flow || HasPaddingLanes(tiles));
}

// The rows of one point's taps.
TAO_HOST_DEVICE int32_t PatchRows(const Geometry& geometry) {
  return geometry.rank == 3 ? geometry.taps * geometry.taps : geometry.taps;
}

TAO_HOST_DEVICE int32_t CornersOf(const Geometry& geometry) {
  return PatchRows(geometry) * geometry.taps;
}

// A row that wraps around the image is copied in two pieces, and each takes whole blocks.
TAO_HOST_DEVICE int32_t PlanarPatchRowBytes(const Geometry& geometry) {
  const bool wraps = geometry.axes[0].padding == Padding::kWrap && geometry.taps > 1;
  return wraps ? 2 * kBlockBytes : kBlockBytes;
}

// The arena holds slots of pixels. Gather cannot pick bytes, so those also need room for one slot
// as half. This is the arena's size in slots.
TAO_HOST_DEVICE int32_t SlotsOfRoom(Element pixel, int32_t slots) {
  return IsByte(pixel) ? slots + 2 : slots;
}

// Buffers that keep those after them in step across the banks.
class LaneBudget : public UbBudget {
 protected:
  TAO_HOST_DEVICE UbBuffer InStep(int64_t bytes, int32_t count = 1) {
    return Queue(count, RoundUp(bytes, kBankPeriodBytes));
  }
  // So many arrays with a float for each lane.
  TAO_HOST_DEVICE UbBuffer Arrays(const Tiles& tiles, int32_t count) {
    return InStep(count * tiles.array_lanes * kFloatBytes);
  }
  TAO_HOST_DEVICE UbBuffer LaneBits() { return InStep(kMostLanes / kByteBits); }
};

struct PointBuffers : LaneBudget {
  TAO_HOST_DEVICE PointBuffers(const Geometry& geometry, const Tiles& tiles)
      : loaded(InStep(geometry.has_points
                          ? geometry.rank * tiles.array_lanes * BytesOf(geometry.coordinate)
                          : 0)),
        offsets(Arrays(tiles, GathersPoints(geometry, tiles) ? 1 : 0)),
        places(Arrays(tiles, geometry.source == Source::kTransform ? geometry.rank : 0)),
        cells(Arrays(tiles, geometry.rank)),
        scratch(Arrays(tiles, 2)),
        bits(LaneBits()) {}
  UbBuffer loaded, offsets, places, cells, scratch, bits;
};

struct PlanarBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarBuffers(const Geometry& geometry, const Planar& planar)
      : offsets(Arrays(planar.tiles, geometry.maps_columns ? geometry.taps : 1)),
        bounds(InStep(4 * (geometry.rank * kRepeatBytes + kBlockBytes))),
        near(LaneBits()),
        far(LaneBits()),
        arena(InStep(planar.arena_bytes)) {}
  UbBuffer offsets, bounds, near, far, arena;
};

struct PackedBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedBuffers(const Geometry& geometry, const Packed& packed)
      : addresses(Arrays(packed.tiles, 1)),
        arena(InStep(kDoubleBuffered * packed.patch_lanes * PatchRows(geometry) * geometry.taps *
                     packed.group_channels * kFloatBytes)) {}
  UbBuffer addresses, arena;
};

struct PackerBuffers : LaneBudget {
  TAO_HOST_DEVICE PackerBuffers(Element pixel, const Packed& packed)
      : run_pixels(RoundDown(kPackElements / packed.group_channels, kPackPixelUnit)),
        pitch(run_pixels + kBlockBytes / BytesOf(pixel)),
        results(InStep(kPackElements * kFloatBytes, kDoubleBuffered)),
        loaded(InStep(packed.group_channels * pitch * BytesOf(pixel), kDoubleBuffered)),
        widened(InStep(pixel == Element::kFloat ? 0 : packed.group_channels * pitch * kFloatBytes)),
        spare(InStep(IsByte(pixel) ? widened.bytes / 2 : 0)) {}
  int32_t run_pixels;  // That are packed at a time.
  int32_t pitch;       // Of the channels in `loaded`.
  UbBuffer results, loaded, widened, spare;
};

// A comparison takes whole repeats, so it may start near the end of `misses` and read beyond it.
struct FillBuffers : LaneBudget {
  TAO_HOST_DEVICE FillBuffers(const Fill& fill, const Tiles& tiles)
      : shares(Arrays(tiles, fill.is_used ? 1 : 0)),
        misses(InStep(fill.is_used ? (tiles.array_lanes + kRepeatLanes) * kFloatBytes : 0)),
        inside(InStep(fill.is_used ? kMostLanes / kByteBits : 0)) {}
  UbBuffer shares, misses, inside;
};

struct PlanarForwardBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarForwardBuffers(const Geometry& geometry, const Tiles& tiles)
      : weights(Arrays(tiles, geometry.rank * geometry.taps)),
        plane_sums(Arrays(tiles, geometry.rank == 3 && geometry.taps > 1 ? 1 : 0)),
        sums(Arrays(tiles, geometry.pixel == Element::kFloat ? 0 : 1)),
        picked(InStep(sums.bytes / 2)),
        results(InStep(tiles.array_lanes * BytesOf(geometry.pixel), kDoubleBuffered)) {}
  UbBuffer weights, plane_sums, sums, picked, results;
};

struct PackedForwardBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedForwardBuffers(const Geometry& geometry, const Packed& packed)
      : sum_pitch(packed.group_channels | kPerBlock<float>),
        weights(Arrays(packed.tiles, geometry.rank * geometry.taps)),
        spread_weights(InStep(geometry.rank * geometry.taps * packed.patch_lanes * kBlockBytes)),
        sums(InStep(geometry.rank * packed.patch_lanes * sum_pitch * kFloatBytes)),
        transposed(InStep(geometry.pixel == Element::kFloat
                              ? 0
                              : packed.patch_lanes * packed.group_channels * kFloatBytes)),
        results(InStep(packed.patch_lanes * packed.group_channels * BytesOf(geometry.pixel),
                       kDoubleBuffered)) {}
  int32_t sum_pitch;  // An odd number of blocks, for TransposeMatrix.
  UbBuffer weights, spread_weights, sums, transposed, results;
};

}  // namespace tao::sampling
