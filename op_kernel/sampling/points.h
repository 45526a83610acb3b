// The points of one tile, read and padded: an array for each axis, with a lane for each point.
#pragma once

#include "kernel_operator.h"

#include "padding.h"
#include "positions.h"

namespace tao::sampling {

template <int32_t kRank>
class Points {
 public:
  __aicore__ inline Points(AscendC::TPipe& pipe, const Geometry& geometry, const Tiles& tiles,
                           const Locations& locations)
      : geometry_(geometry),
        lanes_(tiles.lanes),
        buffers_(geometry, tiles),
        cells_(ReserveArrays(pipe, buffers_.cells, tiles)),
        scratch_(ReserveArrays(pipe, buffers_.scratch, tiles)),
        bits_(Reserve<uint8_t>(pipe, buffers_.bits)),
        reader_(pipe, geometry, tiles, buffers_, locations, cells_, scratch_) {}

  // The first tap of each point along an axis: whole numbers, in or just outside the image.
  __aicore__ inline Floats cells(int32_t axis) const { return cells_[axis]; }
  // Two arrays, and a bit for each lane, that hold nothing between calls.
  __aicore__ inline Floats scratch(int32_t which) const { return scratch_[which]; }
  __aicore__ inline Bits bits() const { return bits_; }

  // Finds the cells of a task's points. `fractions` and `slopes` get an array for each axis.
  template <bool kSlopes = false>
  __aicore__ inline void Locate(const Task& task, const Arrays& fractions,
                                const Arrays& slopes = {}) {
    reader_.Read(task, fractions);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AxisPadder<kSlopes>{geometry_,
                          geometry_.axes[axis],
                          fractions[axis],
                          cells_[axis],
                          kSlopes ? slopes[axis] : Floats(),
                          scratch_,
                          bits_,
                          lanes_}
          .Run();
    }
  }

  // The scalar unit must first wait for the vector pipe.
  __aicore__ inline int64_t CellOf(int32_t lane, int32_t axis) const {
    return IntegerOf(cells_[axis].GetValue(lane));
  }

  // Minus the most taps that a lane has outside the image along one axis. So it is 0 for a point
  // well inside, and -taps or less for one that is lost. This overwrites the second scratch array.
  __aicore__ inline void CountMisses(const Floats& misses, Lanes lanes) const {
    const Floats to_last = scratch(1);
    AscendC::Duplicate(misses, 0.0f, lanes.count);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats cell = cells(axis)[lanes.first];
      SubtractFrom(to_last, FloatOf(geometry_.axes[axis].size - geometry_.taps), cell, lanes.count);
      AscendC::Min(misses, misses, to_last, lanes.count);
      AscendC::Min(misses, misses, cell, lanes.count);
    }
  }

  // Gives a lane the number of its cell's pixel if all its taps are in the image, else its misses.
  // The scalar unit may then read these and the cells.
  __aicore__ inline void AddressPixels(const Ints& addresses, Lanes lanes) const {
    if (geometry_.has_32_bit_addresses) {
      constexpr AscendC::RoundMode kWhole = AscendC::RoundMode::CAST_RINT;
      const Ints address = addresses[lanes.first];
      const Ints term = As<int32_t>(scratch(0));
      const Ints misses = As<int32_t>(scratch(1));
      CountMisses(scratch(0), lanes);
      AscendC::Cast(misses, scratch(0), kWhole, lanes.count);
      AscendC::Cast(address, cells(kRank - 1)[lanes.first], kWhole, lanes.count);
      for (int32_t axis = kRank - 2; axis >= 0; --axis) {
        AscendC::Muls(address, address, static_cast<int32_t>(geometry_.axes[axis].size),
                      lanes.count);
        AscendC::Cast(term, cells(axis)[lanes.first], kWhole, lanes.count);
        AscendC::Add(address, address, term, lanes.count);
      }
      const Ints inside = term;
      AscendC::Adds(inside, misses, 1, lanes.count);
      AscendC::Maxs(inside, inside, 0, lanes.count);
      AscendC::Mul(address, address, inside, lanes.count);
      AscendC::Add(address, address, misses, lanes.count);
    } else {
      // As if one tap were outside, which leaves every lane to the scalar unit.
      AscendC::Duplicate(addresses[lanes.first], kUnaddressed, lanes.count);
    }
    Await<AscendC::HardEvent::V_S>();
  }

 private:
  static constexpr int32_t kUnaddressed = -1;

  const Geometry& geometry_;
  const int32_t lanes_;
  const PointBuffers buffers_;
  const Arrays cells_;
  const Arrays scratch_;
  const Bits bits_;
  PositionReader<kRank> reader_;
};

}  // namespace tao::sampling
