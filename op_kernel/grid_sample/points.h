// The points of one tile, from grid values to cells, weights and addresses: an array for each, with
// one lane per point. op_host/grid_sample_plan.h counts these arrays.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/convert.h"
#include "../common/cores.h"
#include "tasks.h"

namespace tao::grid_sample {

using Floats = AscendC::LocalTensor<float>;
using Bits = AscendC::LocalTensor<uint8_t>;
using Ints = AscendC::LocalTensor<int32_t>;

// Gathers into `result`, by way of `scratch` if the table holds 16-bit values.
template <typename T>
__aicore__ inline void GatherFloats(const Floats& result, const Floats& scratch,
                                    const AscendC::LocalTensor<T>& table, const Ints& offsets,
                                    uint32_t base, uint32_t count) {
  const AscendC::LocalTensor<T> picked = As<T>(kIsSame<T, float> ? result : scratch);
  AscendC::Gather(picked, table, As<uint32_t>(offsets), base, count);
  Widen(result, picked, count);
}

template <typename G, int32_t kRank>
class Points {
 public:
  __aicore__ inline Points(AscendC::TPipe& pipe, const GridSampleTiling& tiling, const Tiles& tiles,
                           GM_ADDR grid)
      : tiling_(tiling), tiles_(tiles), grid_(GlobalOf<G>(grid)), pitch_(tiles.array_lanes) {
    pipe.InitBuffer(grid_queue_, 1, kRank * pitch_ * sizeof(G));
    grid_offsets_ = Reserve<int32_t>(pipe, pitch_);
    cells_ = Reserve<float>(pipe, kRank * pitch_);
    weights_ = Reserve<float>(pipe, (1 << kRank) * pitch_);
    addresses_ = Reserve<int32_t>(pipe, pitch_);
    scratch_ = Reserve<float>(pipe, 2 * pitch_);
    live_ = Reserve<uint8_t>(pipe, kBankPeriodBytes);  // A whole period of the banks.
    FillGridOffsets();
  }

  // The first corner of each point along an axis: whole numbers, from -2 to the axis's size.
  __aicore__ inline Floats cells(int32_t axis) const { return cells_[axis * pitch_]; }
  // Bit 0 of a corner's number is its step in x, bit 1 in y, bit 2 in z.
  __aicore__ inline Floats weights(int32_t corner) const { return weights_[corner * pitch_]; }
  __aicore__ inline Ints addresses() const { return addresses_; }
  // Two arrays that hold nothing between calls.
  __aicore__ inline Floats scratch(int32_t which) const { return scratch_[which * pitch_]; }

  // Starts the copy of a task's grid values. The previous ones must have been received.
  __aicore__ inline void Request(const Task& task) {
    const AscendC::LocalTensor<G> values = grid_queue_.template AllocTensor<G>();
    const Rows rows{tiles_.size[1], tiles_.size[0] * kRank, tiles_.grid_size[0] * kRank,
                    tiles_.row_lanes * kRank};
    const int64_t first = (task.image * tiling_.points + task.first_point) * kRank;
    for (int32_t z = 0; z < tiles_.size[2]; ++z) {
      CopyIn(values[z * rows.count * rows.ub_pitch],
             grid_[first + z * tiles_.grid_size[1] * rows.gm_pitch], rows);
    }
    grid_queue_.EnQue(values);
  }

  __aicore__ inline void Receive() {
    AscendC::LocalTensor<G> values = grid_queue_.template DeQue<G>();
    for (int32_t axis = 0; axis < kRank; ++axis) {
      GatherFloats(coordinates(axis), scratch(0), values, grid_offsets_, axis * sizeof(G),
                   tiles_.lanes);
    }
    grid_queue_.FreeTensor(values);
  }

  // Finds the cells of the points received.
  __aicore__ inline void Locate() {
    const int32_t count = tiles_.lanes;
    const Bits above_lowest = As<uint8_t>(scratch(0));
    for (int32_t index = 0; index < kRank; ++index) {
      const Axis& axis = tiling_.axes[index];
      const Floats x = coordinates(index);
      AscendC::Adds(x, x, 1.0f, count);
      AscendC::Muls(x, x, axis.scale, count);
      if (tiling_.reflects) Reflect(x, axis);
      if (axis.shift != 0.0f) AscendC::Adds(x, x, axis.shift, count);
      // NaN fails the comparison. That is the rule for it in every padding mode, and for infinity
      // under reflection, which has made NaN of it.
      AscendC::CompareScalar(above_lowest, x, axis.lowest, AscendC::CMPMODE::GT, count);
      AscendC::Select(x, above_lowest, x, axis.lowest, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                      count);
      AscendC::Mins(x, x, axis.highest, count);
      AscendC::Cast(
          cells(index), x,
          tiling_.taps == 1 ? AscendC::RoundMode::CAST_RINT : AscendC::RoundMode::CAST_FLOOR,
          count);
    }
  }

  // Each axis doubles the number of weights. This uses up the coordinates of these lanes.
  __aicore__ inline void Weigh(Lanes lanes) {
    if (tiling_.taps == 1) return;
    const int32_t count = lanes.count;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats far = coordinates(axis)[lanes.first];
      const Floats near = axis == 0 ? weights(0)[lanes.first] : scratch(0);
      AscendC::Sub(far, far, cells(axis)[lanes.first], count);
      AscendC::Muls(near, far, -1.0f, count);
      AscendC::Adds(near, near, 1.0f, count);
      if (axis == 0) continue;
      for (int32_t corner = 0; corner < 1 << axis; ++corner) {
        const Floats weight = weights(corner)[lanes.first];
        AscendC::Mul(weights(corner + (1 << axis))[lanes.first], weight, far, count);
        AscendC::Mul(weight, weight, near, count);
      }
    }
  }

  // Sets a bit for each lane that has a corner in the image; the others are lost. This needs
  // `has_32_bit_addresses`, and the bits last until the next call.
  __aicore__ inline Bits MarkLive(Lanes lanes) {
    AscendC::CompareScalar(live_, Misses(lanes), static_cast<float>(-tiling_.taps),
                           AscendC::CMPMODE::GT, lanes.count);
    return live_;
  }

  // Sets each address to the number of the cell's pixel if all corners are in the image, else to
  // minus the number of pixels by which the cell misses that. The scalar unit may then read the
  // addresses and the cells.
  __aicore__ inline void AddressPixels(Lanes lanes) {
    if (tiling_.has_32_bit_addresses) {
      const Ints address = addresses_[lanes.first];
      const Ints miss = As<int32_t>(scratch(1));
      const Ints term = As<int32_t>(scratch(0));
      AscendC::Cast(miss, Misses(lanes), AscendC::RoundMode::CAST_RINT, lanes.count);
      AscendC::Cast(address, cells(kRank - 1)[lanes.first], AscendC::RoundMode::CAST_RINT,
                    lanes.count);
      for (int32_t axis = kRank - 2; axis >= 0; --axis) {
        AscendC::Muls(address, address, static_cast<int32_t>(tiling_.axes[axis].size), lanes.count);
        AscendC::Cast(term, cells(axis)[lanes.first], AscendC::RoundMode::CAST_RINT, lanes.count);
        AscendC::Add(address, address, term, lanes.count);
      }
      const Ints inside = term;
      AscendC::Adds(inside, miss, 1, lanes.count);
      AscendC::Maxs(inside, inside, 0, lanes.count);
      AscendC::Mul(address, address, inside, lanes.count);
      AscendC::Add(address, address, miss, lanes.count);
    }
    Await<AscendC::HardEvent::V_S>();
  }

 private:
  // Kept in the last array of weights that their axis fills.
  __aicore__ inline Floats coordinates(int32_t axis) const { return weights((2 << axis) - 1); }

  // Lanes that pad a row or the tile repeat a real point, so that they do not widen its box.
  __aicore__ inline void FillGridOffsets() {
    const int32_t count = tiles_.lanes;
    const float row_lanes = static_cast<float>(tiles_.row_lanes);
    const Floats lane = scratch(0);
    const Floats row = scratch(1);
    AscendC::CreateVecIndex(lane, 0.0f, count);
    AscendC::Adds(row, lane, 0.5f, count);  // Keeps the inexact quotient away from whole numbers.
    AscendC::Muls(row, row, 1.0f / row_lanes, count);
    AscendC::Cast(cells_, row, AscendC::RoundMode::CAST_FLOOR, count);
    AscendC::Axpy(lane, cells_, -row_lanes, count);
    AscendC::Mins(lane, lane, static_cast<float>(tiles_.size[0] - 1), count);
    AscendC::Mins(row, cells_, static_cast<float>(tiles_.size[1] * tiles_.size[2] - 1), count);
    AscendC::Axpy(lane, row, row_lanes, count);
    AscendC::Cast(grid_offsets_, lane, AscendC::RoundMode::CAST_RINT, count);
    AscendC::Muls(grid_offsets_, grid_offsets_, static_cast<int32_t>(kRank * sizeof(G)), count);
  }

  // The distance to the nearest multiple of the period. Before the shift, a mirror stands at 0.
  __aicore__ inline void Reflect(const Floats& x, const Axis& axis) {
    const int32_t count = tiles_.lanes;
    AscendC::Muls(scratch(0), x, axis.inverse_period, count);
    AscendC::Cast(scratch(1), scratch(0), AscendC::RoundMode::CAST_RINT, count);
    AscendC::Axpy(x, scratch(1), -axis.period, count);
    AscendC::Abs(x, x, count);
  }

  // 0 or less for each lane, in the first scratch array.
  __aicore__ inline Floats Misses(Lanes lanes) {
    const Floats least = scratch(0);
    const Floats to_last = scratch(1);
    AscendC::Duplicate(least, 0.0f, lanes.count);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats cell = cells(axis)[lanes.first];
      const float last = static_cast<float>(tiling_.axes[axis].size - tiling_.taps);
      AscendC::Muls(to_last, cell, -1.0f, lanes.count);
      AscendC::Adds(to_last, to_last, last, lanes.count);
      AscendC::Min(least, least, to_last, lanes.count);
      AscendC::Min(least, least, cell, lanes.count);
    }
    return least;
  }

  const GridSampleTiling& tiling_;
  const Tiles& tiles_;
  const AscendC::GlobalTensor<G> grid_;
  const int32_t pitch_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> grid_queue_;
  Ints grid_offsets_;
  Floats cells_;
  Floats weights_;
  Ints addresses_;
  Floats scratch_;
  Bits live_;
};

}  // namespace tao::grid_sample
