// Locate: from a tile's locations to the patch that each lane reads, and the weights of its taps.
//
// The sampler's parts find the corners and the weights. But where the sampler pads a cell as it
// loads it, a patch is moved until it lies inside its level, so no copy is ever clipped. A pixel of
// it that is then no tap gets a mask.
#pragma once

#include "kernel_operator.h"

#include "../common/offsets.h"
#include "../sampling/locate/corners.h"
#include "../sampling/locate/filter.h"
#include "tile.h"

namespace tao::attention {

// Positions are kept between these two, from which no tap reaches any level.
constexpr float kOutside = -2;
constexpr float kFarOutside = 1.5f * kMostSide;

// An image that holds every level, so that the sampler's parts serve the lanes of all at once.
__aicore__ inline sampling::Geometry AnyLevel() {
  sampling::Geometry any{};
  any.rank = kAxes;
  any.taps = kPatchSide;
  for (sampling::Axis& axis : any.axes) {
    axis.padding = sampling::Padding::kConstant;
    axis.home = axis.lowest = kOutside;
    axis.highest = kFarOutside;
  }
  return any;
}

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
        scratch_(pipe, SamplerTiles(tiles)),
        points_{Reserve<float>(pipe, buffers_.points), lanes_},
        taps_{Reserve<float>(pipe, buffers_.taps), lanes_},
        corners_(any_level_, points_, lanes_, scratch_),
        filter_(taps_, kPatchSide) {
    const int32_t run_bytes = tiles.run_length * pitch_;
    const OffsetTable table(As<uint32_t>(table_), lanes_, 0, taps_[0], taps_[1]);
    table.AddTerm(pitch_, 1);
    table.AddTerm(run_bytes - kRunLanes * pitch_, kRunLanes);
    table.AddTerm(BytesOf(geometry.coordinate) - tiles.tile_runs * run_bytes,
                  tiles.tile_runs * kRunLanes);
  }

  // After Locate. Lanes without a query or a point hold harmless numbers.
  __aicore__ inline Floats weights() const { return scratch_.second; }
  // Of the patches in their levels, for the scalar unit.
  __aicore__ inline AscendC::LocalTensor<uint32_t> offsets() const {
    return As<uint32_t>(scratch_.first);
  }

  // After Place: in pixels, and finite. A discrete point's is the pixel that it reads.
  __aicore__ inline Arrays positions() const { return points_; }

  // After Weigh, by AlongX and AlongY. The weight of a pixel that is no tap is only finite.
  __aicore__ inline Arrays tap_weights() const { return taps_; }
  // All bits are set for a tap, and none for another pixel.
  __aicore__ inline Arrays tap_masks() const { return taps_.From(kAxes * kPatchSide); }
  // The point's corner less the pixel, as int32: 0 for its first tap, and -1 for its second.
  __aicore__ inline Arrays leads() const { return positions().From(kAxes); }

  __aicore__ inline void Locate(const Tile& tile) const {
    Load(tile);
    ReadPositions(tile, filter_.fractions());
    corners_.Find(filter_.fractions());
    FindPatches(tile);
    Await<AscendC::HardEvent::V_S>();
    GatherFloats(weights(), As<uint8_t>(taps_[0]), loaded_weights_, geometry_.coordinate, table_, 0,
                 lanes_);
    Await<AscendC::HardEvent::V_MTE2>();
  }

  // Between Locate and Weigh.
  __aicore__ inline void Place() const {
    if (geometry_.discrete) {
      AscendC::Cast(positions()[0], origins(), AscendC::RoundMode::CAST_NONE, kAxes * lanes_);
    } else {
      AscendC::Add(positions()[0], corners_[0], filter_.fractions()[0], kAxes * lanes_);
    }
  }

  // Not for discrete points.
  __aicore__ inline void Weigh() const {
    const int32_t both_axes = kAxes * lanes_;
    const int32_t all = kPatchSide * both_axes;
    const Ints lead = leads().AsInts(0);
    AscendC::Sub(lead, whole_corners(), origins(), both_axes);
    AscendC::Maxs(lead, lead, -kPatchSide, both_axes);
    AscendC::Mins(lead, lead, kPatchSide, both_axes);

    // A patch that has moved by a pixel has its one tap in the other's place:
    //   fraction = |fraction - |lead||
    const Floats fractions = filter_.fractions()[0];
    const Floats moved = taps_[0];
    AscendC::Cast(moved, lead, AscendC::RoundMode::CAST_NONE, both_axes);
    AscendC::Abs(moved, moved, both_axes);
    AscendC::Sub(fractions, fractions, moved, both_axes);
    AscendC::Abs(fractions, fractions, both_axes);
    filter_.Weigh(lanes_);

    // mask = min(lead * (lead + 1), 1) - 1
    const Ints masks = tap_masks().AsInts(0);
    AscendC::Adds(lead[both_axes], lead, -1, both_axes);
    AscendC::Adds(masks, lead, 1, all);
    AscendC::Mul(masks, masks, lead, all);
    AscendC::Mins(masks, masks, 1, all);
    AscendC::Adds(masks, masks, -1, all);
  }

 private:
  // Until Weigh, for both axes: the corners as int32, and each patch's first pixel.
  __aicore__ inline Ints whole_corners() const { return leads().AsInts(0); }
  __aicore__ inline Ints origins() const { return tap_masks().AsInts(0); }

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

  __aicore__ inline void ReadPositions(const Tile& tile, const Arrays& read) const {
    const Ints pairs = taps_.AsInts(1);
    AscendC::Add(pairs, table_, table_, lanes_);
    for (int32_t axis = 0; axis < kAxes; ++axis) {
      GatherFloats(read[axis], As<uint8_t>(taps_[0]), loaded_locations_, geometry_.coordinate,
                   pairs, axis * BytesOf(geometry_.coordinate), lanes_);
    }
    ScaleByLevels(geometry_, tile, read);
    AscendC::Adds(read[0], read[0], geometry_.discrete ? 0.5f : -0.5f, kAxes * lanes_);
  }

  __aicore__ inline void FindPatches(const Tile& tile) const {
    const Ints left = origins();
    const Ints top = left[lanes_];
    AscendC::Cast(whole_corners(), corners_[0], AscendC::RoundMode::CAST_RINT, kAxes * lanes_);
    AscendC::Maxs(origins(), whole_corners(), 0, kAxes * lanes_);
    for (int32_t index = 0; index < geometry_.level_count; ++index) {
      const Level& level = geometry_.levels[index];
      const Points points = tile.PointsIn(level);
      if (points.count == 0) continue;
      const int32_t at = tile.LaneOf(points.first);
      const int32_t count = tile.LaneOf(points.count);
      AscendC::Mins(left[at], left[at], level.width - PatchSide(geometry_, level.width), count);
      AscendC::Mins(top[at], top[at], level.height - PatchSide(geometry_, level.height), count);
      const Ints offsets = As<int32_t>(scratch_.first[at]);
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
  const sampling::Scratch scratch_;
  const Arrays points_;
  const Arrays taps_;
  const sampling::Geometry any_level_ = AnyLevel();
  const sampling::Corners<kAxes> corners_;
  const sampling::Weights<kAxes> filter_;
};

}  // namespace tao::attention
