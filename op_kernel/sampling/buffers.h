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
TAO_HOST_DEVICE bool GathersPoints(const Locations& locations, const Tiles& tiles) {
  const bool is_flow = locations.source == Source::kTransform && locations.planar_points;
  return locations.has_points && (!is_flow || HasPaddingLanes(tiles));
}

// The channels of a planar or an interleaved input that lie side by side.
TAO_HOST_DEVICE int32_t ChannelsPerPlane(const Call& call) {
  return call.layout == Layout::kInterleaved ? call.channels : 1;
}

TAO_HOST_DEVICE int32_t CellRows(const Geometry& geometry) {
  return geometry.rank == 3 ? geometry.taps * geometry.taps : geometry.taps;
}

TAO_HOST_DEVICE int32_t TapsPerCell(const Geometry& geometry) {
  return CellRows(geometry) * geometry.taps;
}

// Roughly what fetching a cell takes, and a box.
TAO_HOST_DEVICE int32_t CellCycles(const Geometry& geometry) {
  return (geometry.rank == 3 ? geometry.taps : 1) * kCellCopyCycles;
}

TAO_HOST_DEVICE int64_t BoxCycles(int64_t rows, int64_t bytes) {
  return Larger(rows * kBurstCycles, bytes / kL2BytesPerCycle);
}

// A row that wraps around the image is copied in two pieces, and each takes whole blocks.
TAO_HOST_DEVICE int32_t PlanarCellRowBytes(const Geometry& geometry) {
  const bool wraps = geometry.axes[0].padding == Padding::kWrap && geometry.taps > 1;
  return wraps ? 2 * kBlockBytes : kBlockBytes;
}

// From one packed cell to the next. An odd number of blocks spreads the cells over the banks.
TAO_HOST_DEVICE int32_t PackedCellBytes(const Geometry& geometry, int32_t pixel_bytes) {
  return TapsPerCell(geometry) * pixel_bytes | kBlockBytes;
}

// The same in elements.
TAO_HOST_DEVICE int32_t PackedCellPitch(const Geometry& geometry, const Packed& packed) {
  const int32_t bytes = BytesOf(packed.element);
  return PackedCellBytes(geometry, packed.group_channels * bytes) / bytes;
}

// The arena holds bays of pixels. Gather cannot pick bytes, so those also need room for one bay
// as half. This is the arena's size in bays.
TAO_HOST_DEVICE int32_t BaysOfRoom(Element pixel, int32_t bays) {
  return IsByte(pixel) ? bays + 2 : bays;
}

// How far outside the image a corner's taps can be, if they read 0 there.
TAO_HOST_DEVICE int32_t WholePlaneMargin(const Geometry& geometry) {
  return Larger(geometry.taps, 2);
}

// A plane in its margin. Rows start on blocks, so the margin after one serves before the next too,
// and a block does so for the first.
TAO_HOST_DEVICE int64_t WholePlaneBytes(const Geometry& geometry) {
  const int32_t margin = WholePlaneMargin(geometry);
  int64_t bytes = RoundUp((geometry.axes[0].size + margin) * BytesOf(geometry.pixel), kBlockBytes);
  for (int32_t axis = 1; axis < geometry.rank; ++axis)
    bytes *= geometry.axes[axis].size + 2 * margin;
  return kBlockBytes + bytes;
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

struct ScratchBuffers : LaneBudget {
  TAO_HOST_DEVICE explicit ScratchBuffers(const Tiles& tiles)
      : arrays(Arrays(tiles, 2)), bits(LaneBits()) {}
  UbBuffer arrays, bits;
};

struct PointBuffers : LaneBudget {
  TAO_HOST_DEVICE PointBuffers(const Locations& locations, int32_t rank, const Tiles& tiles)
      : loaded(InStep(
            locations.has_points ? rank * tiles.array_lanes * BytesOf(locations.coordinate) : 0)),
        offsets(Arrays(tiles, GathersPoints(locations, tiles) ? 1 : 0)),
        places(Arrays(tiles, locations.source == Source::kTransform ? rank : 0)),
        corners(Arrays(tiles, rank)) {}
  UbBuffer loaded, offsets, places, corners;
};

struct PlanarBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarBuffers(const Geometry& geometry, const Planar& planar)
      : offsets(Arrays(planar.tiles, geometry.maps_columns ? geometry.taps : 1)),
        bounds(InStep(4 * geometry.rank * (kRepeatBytes + kBlockBytes))),
        near(LaneBits()),
        far(LaneBits()) {}
  UbBuffer offsets, bounds, near, far;
};

struct PackedBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedBuffers(const Geometry& geometry, const Packed& packed)
      : bay_elements(packed.cell_lanes * PackedCellPitch(geometry, packed)),
        addresses(Arrays(packed.tiles, 2)),
        arena(InStep(kDoubleBuffered * bay_elements * BytesOf(packed.element))),
        widened(InStep(packed.element == Element::kFloat ? 0 : bay_elements * kFloatBytes)) {}
  int32_t bay_elements;
  UbBuffer addresses, arena, widened;
};

struct PackerBuffers : LaneBudget {
  TAO_HOST_DEVICE PackerBuffers(Element pixel, const Packed& packed)
      : run_pixels(RoundDown(kPackBytes / (packed.group_channels * BytesOf(packed.element)),
                             kPackPixelUnit)),
        pitch(run_pixels + kBlockBytes / BytesOf(pixel)),
        results(InStep(kPackBytes, kDoubleBuffered)),
        loaded(InStep(packed.group_channels * pitch * BytesOf(pixel), kDoubleBuffered)),
        widened(InStep(
            pixel == packed.element ? 0 : packed.group_channels * pitch * BytesOf(packed.element))),
        spare(InStep(IsByte(pixel) && packed.element == Element::kFloat ? 2 * loaded.bytes : 0)) {}
  int32_t run_pixels;  // That are packed at a time.
  int32_t pitch;       // Of the channels in `loaded`.
  UbBuffer results, loaded, widened, spare;
};

// Two sources that are in step are read in turn, so the weights are half a period out of it.
struct WeightBuffers : LaneBudget {
  TAO_HOST_DEVICE WeightBuffers(const Geometry& geometry, const Tiles& tiles)
      : weights(InStep(geometry.rank * geometry.taps * tiles.array_lanes * kFloatBytes +
                       kBankPeriodBytes / 2)) {}
  UbBuffer weights;
};

// A comparison takes whole repeats, so it may start near the end of `misses` and read beyond it.
struct FillBuffers : LaneBudget {
  TAO_HOST_DEVICE FillBuffers(const Fill& fill, const Tiles& tiles)
      : shares(Arrays(tiles, fill.is_used ? 1 : 0)),
        misses(InStep(fill.is_used ? (tiles.array_lanes + kRepeatLanes) * kFloatBytes : 0)),
        inside(InStep(fill.is_used ? kMostLanes / kByteBits : 0)) {}
  UbBuffer shares, misses, inside;
};

struct PlanarBlendBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarBlendBuffers(const Geometry& geometry, const Tiles& tiles)
      : plane_sums(Arrays(tiles, geometry.rank == 3 && geometry.taps > 1 ? 1 : 0)),
        picked(InStep(geometry.pixel == Element::kFloat   ? 0
                      : geometry.pixel == Element::kUint8 ? tiles.array_lanes * 4
                                                          : tiles.array_lanes * 2)),
        low_bytes(InStep(geometry.pixel == Element::kUint8 ? kBlockBytes : 0)) {}
  UbBuffer plane_sums, picked, low_bytes;
};

struct PlanarStoreBuffers : LaneBudget {
  TAO_HOST_DEVICE PlanarStoreBuffers(const Call& call, const Tiles& tiles)
      : floats(Arrays(tiles, call.geometry.pixel == Element::kFloat ? 0 : 1)),
        planes(InStep(call.interleaves_output ? call.channels * tiles.array_lanes * 2 : 0)),
        results(InStep(call.interleaves_output ? planes.bytes / 2
                                               : tiles.array_lanes * BytesOf(call.geometry.pixel),
                       kDoubleBuffered)) {}
  UbBuffer floats, planes, results;
};

struct PackedBlendBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedBlendBuffers(const Geometry& geometry, const Packed& packed)
      : count(geometry.taps == 1 ? 0 : geometry.rank * geometry.taps * packed.cell_lanes),
        weights(InStep(count * kFloatBytes)),
        spread_weights(InStep(count * kBlockBytes)) {}
  int32_t count;
  UbBuffer weights, spread_weights;
};

struct PackedStoreBuffers : LaneBudget {
  TAO_HOST_DEVICE PackedStoreBuffers(Element pixel, const Packed& packed)
      : count(packed.cell_lanes * packed.group_channels),
        floats(InStep(pixel == Element::kFloat ? 0 : count * kFloatBytes)),
        halves(InStep(IsByte(pixel) ? count * 2 : 0)),
        results(InStep(count * BytesOf(pixel), kDoubleBuffered)) {}
  int32_t count;
  UbBuffer floats, halves, results;
};

}  // namespace tao::sampling
