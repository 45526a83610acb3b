// Locate: from a tile's locations to the patch that each lane reads, and the weights of its taps.
//
// A patch is moved until it lies inside its level, so no copy is ever clipped. Each of its pixels
// then gets the weight that the point gives it where it lies, and a mask if it is no tap at all.
#pragma once

#include "kernel_operator.h"

#include "../common/offsets.h"
#include "tile.h"

namespace tao::attention {

// Positions are kept between these two, from which no tap reaches any level.
constexpr float kOutside = -2;
constexpr float kFarOutside = 1.5f * kMostSide;

// The pixels of a patch along an axis of this size.
__aicore__ inline int32_t PatchSide(const Geometry& geometry, int32_t size) {
  return geometry.discrete ? 1 : Smaller(size, kPatchSide);
}

// The place of an array among those that have one for each pixel of a patch along each axis.
__aicore__ inline int32_t AlongX(int32_t column) { return column * kAxes; }
__aicore__ inline int32_t AlongY(int32_t row) { return row * kAxes + 1; }

// Multiplies an array for each axis by the size of each lane's level.
__aicore__ inline void ScaleByLevels(const Geometry& geometry, const Tile& tile,
                                     const Arrays& arrays) {
  for (int32_t index = 0; index < geometry.level_count; ++index) {
    const Level& level = geometry.levels[index];
    const Points points = tile.PointsIn(level);
    if (points.count == 0) continue;
    const Floats x = arrays[0][tile.LaneOf(points.first)];
    const Floats y = x[arrays.pitch];
    AscendC::Muls(x, x, static_cast<float>(level.width), tile.LaneOf(points.count));
    AscendC::Muls(y, y, static_cast<float>(level.height), tile.LaneOf(points.count));
  }
}

class Locator {
 public:
  __aicore__ inline Locator(AscendC::TPipe& pipe, const Geometry& geometry, const Tiles& tiles,
                            GM_ADDR locations, GM_ADDR weights, bool lends)
      : geometry_(geometry),
        lanes_(LanesOf(tiles)),
        pitch_(LoadedPitch(geometry, tiles)),
        locations_(locations, PointCount(geometry) * kAxes * BytesOf(geometry.coordinate)),
        weights_(weights, PointCount(geometry) * BytesOf(geometry.coordinate)),
        buffers_(geometry, tiles, lends),
        loaded_locations_(Reserve<uint8_t>(pipe, buffers_.locations)),
        loaded_weights_(Reserve<uint8_t>(pipe, buffers_.weights)),
        table_(Reserve<int32_t>(pipe, buffers_.table)),
        offsets_(Reserve<int32_t>(pipe, buffers_.offsets)),
        points_{Reserve<float>(pipe, buffers_.points), lanes_},
        taps_{Reserve<float>(pipe, buffers_.taps), lanes_} {
    const int32_t run_bytes = tiles.run_length * pitch_;
    const OffsetTable table(As<uint32_t>(table_), lanes_, 0, taps_[0], taps_[1]);
    table.AddTerm(pitch_, 1);
    table.AddTerm(run_bytes - kRunLanes * pitch_, kRunLanes);
    table.AddTerm(BytesOf(geometry.coordinate) - tiles.tile_runs * run_bytes,
                  tiles.tile_runs * kRunLanes);
  }

  // After Locate. Lanes without a query or a point hold harmless numbers.
  __aicore__ inline Floats weights() const { return points_[0]; }
  // In pixels, and finite. A discrete point's is the pixel that it reads.
  __aicore__ inline Arrays positions() const { return points_.From(1); }
  // Of the patches in their levels, for the scalar unit.
  __aicore__ inline AscendC::LocalTensor<uint32_t> offsets() const {
    return As<uint32_t>(offsets_);
  }

  // After Weigh, by AlongX and AlongY.
  __aicore__ inline Arrays tap_weights() const { return taps_; }
  // All bits are set for a tap, and none for another pixel.
  __aicore__ inline Arrays tap_masks() const { return taps_.From(kAxes * kPatchSide); }
  // The point's cell less the pixel, as int32: 0 for its first tap, and -1 for its second.
  __aicore__ inline Arrays leads() const { return positions().From(kAxes); }

  __aicore__ inline void Locate(const Tile& tile) const {
    Load(tile);
    FindPositions(tile);
    FindPatches(tile);
    Await<AscendC::HardEvent::V_S>();
    GatherFloats(weights(), As<uint8_t>(taps_[0]), loaded_weights_, geometry_.coordinate, table_, 0,
                 lanes_);
    Await<AscendC::HardEvent::V_MTE2>();
    if (geometry_.discrete) {
      AscendC::Cast(positions()[0], corners(), AscendC::RoundMode::CAST_NONE, kAxes * lanes_);
    }
  }

  // Not for discrete points.
  __aicore__ inline void Weigh() const {
    const int32_t both_axes = kAxes * lanes_;
    const int32_t all = kPatchSide * both_axes;

    // weight = max(0, 1 - |position - pixel|)
    const Floats weights = tap_weights()[0];
    AscendC::Cast(weights, corners(), AscendC::RoundMode::CAST_NONE, both_axes);
    AscendC::Sub(weights, positions()[0], weights, both_axes);
    AscendC::Adds(weights[both_axes], weights, -1.0f, both_axes);
    AscendC::Abs(weights, weights, all);
    AscendC::Muls(weights, weights, -1.0f, all);
    AscendC::Adds(weights, weights, 1.0f, all);
    AscendC::Maxs(weights, weights, 0.0f, all);

    // mask = min(lead * (lead + 1), 1) - 1. A weight would not do: a tap's may be 0.
    const Ints lead = leads().AsInts(0);
    const Ints masks = tap_masks().AsInts(0);
    AscendC::Sub(lead, cells(), corners(), both_axes);
    AscendC::Maxs(lead, lead, -kPatchSide, both_axes);
    AscendC::Mins(lead, lead, kPatchSide, both_axes);
    AscendC::Adds(lead[both_axes], lead, -1, both_axes);
    AscendC::Adds(masks, lead, 1, all);
    AscendC::Mul(masks, masks, lead, all);
    AscendC::Mins(masks, masks, 1, all);
    AscendC::Adds(masks, masks, -1, all);
  }

 private:
  // Until Weigh, for both axes: the pixel before each position, and each patch's first pixel.
  __aicore__ inline Ints cells() const { return leads().AsInts(0); }
  __aicore__ inline Ints corners() const { return tap_masks().AsInts(0); }

  __aicore__ inline void Load(const Tile& tile) const {
    const int32_t bytes = BytesOf(geometry_.coordinate);
    const int64_t first = (tile.FirstRow(0) * geometry_.points + tile.first_point) * bytes;
    const Rows rows{tile.Queries(0, tile.runs), tile.points * bytes,
                    geometry_.heads * geometry_.points * bytes, pitch_};
    CopyIn(loaded_locations_, locations_[kAxes * first],
           Rows{rows.count, kAxes * rows.length, kAxes * rows.gm_pitch, kAxes * rows.ub_pitch});
    CopyIn(loaded_weights_, weights_[first], rows);
    Await<AscendC::HardEvent::MTE2_V>();
  }

  __aicore__ inline void FindPositions(const Tile& tile) const {
    const Ints pairs = taps_.AsInts(1);
    AscendC::Add(pairs, table_, table_, lanes_);
    for (int32_t axis = 0; axis < kAxes; ++axis) {
      GatherFloats(positions()[axis], As<uint8_t>(taps_[0]), loaded_locations_,
                   geometry_.coordinate, pairs, axis * BytesOf(geometry_.coordinate), lanes_);
    }
    ScaleByLevels(geometry_, tile, positions());

    // NaN fails the comparison.
    const Floats both = positions()[0];
    const Bits keep = As<uint8_t>(taps_[0]);
    const int32_t count = kAxes * lanes_;
    AscendC::Adds(both, both, geometry_.discrete ? 0.5f : -0.5f, count);
    AscendC::CompareScalar(keep, both, kOutside, AscendC::CMPMODE::GT, count);
    AscendC::Select(both, keep, both, kOutside, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    AscendC::Mins(both, both, kFarOutside, count);
  }

  __aicore__ inline void FindPatches(const Tile& tile) const {
    const Ints left = corners();
    const Ints top = left[lanes_];
    AscendC::Cast(cells(), positions()[0], AscendC::RoundMode::CAST_FLOOR, kAxes * lanes_);
    AscendC::Maxs(corners(), cells(), 0, kAxes * lanes_);
    for (int32_t index = 0; index < geometry_.level_count; ++index) {
      const Level& level = geometry_.levels[index];
      const Points points = tile.PointsIn(level);
      if (points.count == 0) continue;
      const int32_t at = tile.LaneOf(points.first);
      const int32_t count = tile.LaneOf(points.count);
      AscendC::Mins(left[at], left[at], level.width - PatchSide(geometry_, level.width), count);
      AscendC::Mins(top[at], top[at], level.height - PatchSide(geometry_, level.height), count);
      const Ints offsets = offsets_[at];
      AscendC::Muls(offsets, top[at], level.width, count);
      AscendC::Add(offsets, offsets, left[at], count);
      if (geometry_.counts_pixels) continue;
      AscendC::Muls(offsets, offsets, static_cast<int32_t>(PixelStride(geometry_, level)), count);
    }
  }

  const Geometry& geometry_;
  const int32_t lanes_;
  const int32_t pitch_;
  const Input<uint8_t> locations_;
  const Input<uint8_t> weights_;
  const LocatorBuffers buffers_;
  const Bytes loaded_locations_;
  const Bytes loaded_weights_;
  const Ints table_;  // Of each lane's weight in what is loaded.
  const Ints offsets_;
  const Arrays points_;
  const Arrays taps_;
};

}  // namespace tao::attention
