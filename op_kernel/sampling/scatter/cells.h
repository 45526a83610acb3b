// Adds weighed values to the sums, point by point. A point's cell holds its value times the weight
// of each tap, as ([z,] y, x, channel of the group), and one atomic copy adds each slice of it.
#pragma once

#include "kernel_operator.h"

#include "../../common/copy.h"
#include "../locate/corners.h"
#include "../locate/filter.h"
#include "buffers.h"

namespace tao::sampling {

// For each tile, an op calls Choose and Weigh, and then Add for each channel group, all in the
// atomic mode that adds floats.
template <int32_t kRank>
class CellAdder {
 public:
  __aicore__ inline CellAdder(AscendC::TPipe& pipe, const Sums& sums, const Scattering& scattering,
                              const Corners<kRank>& corners, const Scratch& scratch)
      : geometry_(corners.geometry()),
        sums_(sums),
        scattering_(scattering),
        corners_(corners),
        scratch_(scratch),
        row_floats_(CellRowFloats(geometry_, sums_)),
        cell_floats_(CellRows(geometry_) * row_floats_),
        layer_floats_(sums_.plane_floats / sums_.size[kRank - 1]),
        keeps_order_(scattering_.band_count > 0),
        buffers_(geometry_, sums_, scattering_),
        every_lane_(Reserve<int32_t>(pipe, buffers_.every_lane)),
        chosen_lanes_(Reserve<int32_t>(pipe, buffers_.chosen_lanes)),
        offsets_(Reserve<int32_t>(pipe, buffers_.offsets)),
        columns_(Reserve<int32_t>(pipe, buffers_.columns)),
        weights_(ReserveArrays(pipe, buffers_.weights, scattering_.tiles), geometry_.taps),
        channel_offsets_(Reserve<int32_t>(pipe, buffers_.channel_offsets)),
        spread_(Reserve<float>(pipe, buffers_.spread)),
        row_offsets_(Reserve<int32_t>(pipe, buffers_.row_offsets)),
        rows_(Reserve<float>(pipe, buffers_.rows)) {
    Reserve(pipe, cells_, buffers_.cells);
    const Tiles& tiles = scattering_.tiles;
    AscendC::CreateVecIndex(every_lane_, 0, tiles.lanes);
    AscendC::Muls(every_lane_, every_lane_, kFloatBytes, tiles.lanes);
    for (int32_t i = 0; i < row_floats_; ++i) {
      channel_offsets_.SetValue(i, i % sums_.group_channels * tiles.array_lanes * kFloatBytes);
    }
    Await<AscendC::HardEvent::S_V>();
  }

  // Moves these lanes to the front, so that the scalar unit never sees the others. Says whether
  // there are any.
  __aicore__ inline bool Choose(const Bits& lanes) {
    uint64_t count = 0;
    AscendC::GatherMask(chosen_lanes_, every_lane_, As<uint32_t>(lanes), true,
                        scattering_.tiles.lanes, AscendC::GatherMaskParams(1, 1, 0, 0), count);
    count_ = static_cast<int32_t>(count);
    return count_ > 0;
  }

  // Once for all channels. In a stack, `images` has each lane's, counted from the first.
  __aicore__ inline void Weigh(const Arrays& fractions, const Floats& images) const {
    if (sums_.has_32_bit_offsets) FindOffsets(images);
    Await<AscendC::HardEvent::V_S>();
    if (geometry_.taps == 1) return;
    for (int32_t axis = 0; axis < kRank; ++axis) Pick(weights_.fractions()[axis], fractions[axis]);
    weights_.Weigh(count_);
  }

  // `values` has an array for each channel of the group. Only the layers of the plane that are in
  // `band` get their share: those along its outermost axis, counted from the margin's first.
  __aicore__ inline void Add(const AscendC::GlobalTensor<float>& plane, const Range& band,
                             const Floats& values) {
    Lanes made = Make(LanesFrom(0), values);
    for (int32_t next = scattering_.cell_lanes; made.count > 0; next += scattering_.cell_lanes) {
      Floats cells = cells_.template DeQue<float>();
      const Lanes lanes = made;
      made = next < count_ ? Make(LanesFrom(next), values) : Lanes{};
      if (!sums_.has_32_bit_offsets) {
        SendFar(plane, band, cells, lanes);
      } else if (keeps_order_) {
        SendInOrder(plane, band, cells, lanes);
      } else if (kRank == 2 || geometry_.taps == 1) {
        Send<1>(plane, cells, lanes);
      } else if (geometry_.taps == 2) {
        Send<2>(plane, cells, lanes);
      } else {
        Send<4>(plane, cells, lanes);
      }
      cells_.FreeTensor(cells);
    }
  }

 private:
  static constexpr int32_t kBlock = kPerBlock<float>;

  __aicore__ inline Lanes LanesFrom(int32_t first) const {
    return {first, Smaller(scattering_.cell_lanes, count_ - first)};
  }

  template <typename T>
  __aicore__ inline void Pick(const AscendC::LocalTensor<T>& chosen,
                              const AscendC::LocalTensor<T>& all) const {
    AscendC::Gather(chosen, all, As<uint32_t>(chosen_lanes_), 0, count_);
  }

  // Of each point's first tap, in floats from the start of a plane.
  __aicore__ inline void FindOffsets(const Floats& images) const {
    const int32_t count = scattering_.tiles.lanes;
    const Ints offsets = As<int32_t>(scratch_.first);
    const Ints terms = As<int32_t>(scratch_.second);
    int32_t stride = sums_.group_channels;
    int32_t origin = 0;
    for (int32_t axis = 0; axis < kRank; stride *= sums_.size[axis++]) {
      const Ints term = axis == 0 ? offsets : terms;
      AscendC::Cast(term, corners_[axis], AscendC::RoundMode::CAST_RINT, count);
      if (axis == 0 && keeps_order_) Pick(columns_, term);
      AscendC::Muls(term, term, stride, count);
      if (axis > 0) AscendC::Add(offsets, offsets, term, count);
      origin += sums_.margin[axis] * stride;
    }
    if (scattering_.tiles.stacks_images) {
      AscendC::Cast(terms, images, AscendC::RoundMode::CAST_RINT, count);
      AscendC::Muls(terms, terms, static_cast<int32_t>(sums_.group_count * sums_.plane_floats),
                    count);
      AscendC::Add(offsets, offsets, terms, count);
    }
    Pick(offsets_, offsets);
    AscendC::Adds(offsets_, offsets_, origin, count_);
  }

  // Gives each of the numbers a block of its own.
  __aicore__ inline void Spread(const Floats& numbers, int32_t count) const {
    AscendC::Brcb(spread_, numbers, CeilDiv(count, kBlock),
                  AscendC::BrcbRepeatParams(1, kBlocksPerRepeat));
  }

  // There is one repeat for each point, all of whose blocks read the one that holds its number.
  // Returns the lanes that have a cell to send.
  __aicore__ inline Lanes Make(Lanes lanes, const Floats& values) {
    const int32_t count = lanes.count;
    const int32_t taps = geometry_.taps;
    const int32_t row_blocks = row_floats_ / kBlock;
    const uint64_t whole_row = row_floats_;
    const Floats cells = cells_.template AllocTensor<float>();
    Spread(As<float>(chosen_lanes_)[lanes.first], count);
    AscendC::Add(row_offsets_, channel_offsets_, As<int32_t>(spread_), whole_row, count,
                 AscendC::BinaryRepeatParams(1, 1, 0, row_blocks, 0, 1));
    AscendC::Gather(taps == 1 ? cells : rows_, values, As<uint32_t>(row_offsets_), 0,
                    count * row_floats_);
    if (taps > 1) {
      const AscendC::BinaryRepeatParams in_place(1, 1, 0, row_blocks, row_blocks, 1);
      uint64_t pixel[2] = {(uint64_t{1} << sums_.group_channels) - 1, 0};
      for (int32_t x = 0; x < taps; ++x, pixel[0] <<= sums_.group_channels) {
        Spread(weights_.Of(0, x)[lanes.first], count);
        AscendC::Mul(rows_, rows_, spread_, pixel, count, in_place);
      }
      const AscendC::BinaryRepeatParams to_cell(1, 1, 0, cell_floats_ / kBlock, row_blocks, 1);
      Floats row = cells;
      for (int32_t z = 0; z < (kRank == 3 ? taps : 1); ++z) {
        for (int32_t y = 0; y < taps; ++y, row = row[row_floats_]) {
          Floats weights = weights_.Of(1, y)[lanes.first];
          if constexpr (kRank == 3) {
            AscendC::Mul(scratch_.first, weights, weights_.Of(2, z)[lanes.first], count);
            weights = scratch_.first;
          }
          Spread(weights, count);
          AscendC::Mul(row, rows_, spread_, whole_row, count, to_cell);
        }
      }
    }
    if (ShareOneCell(lanes)) {
      const AscendC::BinaryRepeatParams running(1, 1, 1, 0, cell_floats_ / kBlock, 0);
      for (int32_t at = 0; at < cell_floats_; at += row_floats_) {
        AscendC::Add(cells[at], cells[cell_floats_ + at], cells[at], whole_row, count - 1, running);
      }
      lanes.count = 1;
    }
    cells_.EnQue(cells);
    return lanes;
  }

  // As where a list of points is padded to a fixed length. All cores would queue for that cell.
  __aicore__ inline bool ShareOneCell(Lanes lanes) const {
    if (lanes.count == 1 || keeps_order_ || !sums_.has_32_bit_offsets) return false;
    const int32_t offset = offsets_.GetValue(lanes.first);
    for (int32_t lane = lanes.first + lanes.count - 1; lane > lanes.first; --lane) {
      if (offsets_.GetValue(lane) != offset) return false;
    }
    return true;
  }

  // So many rows of a cell.
  __aicore__ inline Rows RowsOf(int32_t count) const {
    return {count, geometry_.taps * sums_.group_channels, sums_.size[0] * sums_.group_channels,
            row_floats_};
  }

  // Sends the cells of consecutive points, each as kCopies copies.
  template <int32_t kCopies>
  struct Sender {
    const AscendC::GlobalTensor<float> plane;
    const RowStorer<float> storer;
    const int64_t layer_floats;
    const int32_t copy_floats;
    Floats cell;

    template <int32_t kLeft = kCopies>
    __aicore__ inline void Next(int64_t offset) {
      storer.Issue(plane[offset], cell);
      cell = cell[copy_floats];
      if constexpr (kLeft > 1) Next<kLeft - 1>(offset + layer_floats);
    }
  };

  // The scalar unit bounds this loop, so it is unrolled, and all that can be is taken out of it.
  template <int32_t kCopies>
  __aicore__ inline void Send(const AscendC::GlobalTensor<float>& plane, const Floats& cells,
                              Lanes lanes) const {
    const int32_t taps = geometry_.taps;
    Sender<kCopies> sender{plane, RowStorer<float>(RowsOf(taps)), layer_floats_, taps * row_floats_,
                           cells};
    Ints offsets = offsets_[lanes.first];
    int32_t left = lanes.count;
    constexpr int32_t kAtOnce = 8;
    for (; left >= kAtOnce; left -= kAtOnce, offsets = offsets[kAtOnce]) {
      TAO_UNROLLED
      for (int32_t lane = 0; lane < kAtOnce; ++lane) sender.Next(offsets.GetValue(lane));
    }
    for (int32_t lane = 0; lane < left; ++lane) sender.Next(offsets.GetValue(lane));
  }

  // Copies may overtake each other. That is harmless while each cell lies to the right of the one
  // before, and otherwise a barrier lets the earlier ones land.
  __aicore__ inline void SendInOrder(const AscendC::GlobalTensor<float>& plane, const Range& band,
                                     Floats cell, Lanes lanes) const {
    const int32_t taps = geometry_.taps;
    const int32_t rows = kRank == 3 ? taps : 1;
    const RowStorer<float> storer(RowsOf(rows));
    const int32_t copy_floats = rows * row_floats_;
    const int64_t layer_floats = layer_floats_;
    const Range own{band.begin * layer_floats, band.end * layer_floats};
    const int32_t end = lanes.first + lanes.count;
    int32_t free_column = INT32_MAX;
    for (int32_t lane = lanes.first; lane != end; ++lane) {
      const int32_t column = columns_.GetValue(lane);
      if (column < free_column) AscendC::PipeBarrier<PIPE_MTE3>();
      free_column = column + taps;
      int64_t to = offsets_.GetValue(lane);
      for (int32_t layer = 0; layer != taps; ++layer, to += layer_floats) {
        if (to >= own.begin && to < own.end) storer.Issue(plane[to], cell);
        cell = cell[copy_floats];
      }
    }
  }

  // For a plane that needs 64-bit offsets, which only the scalar unit has.
  __aicore__ inline void SendFar(const AscendC::GlobalTensor<float>& plane, const Range& band,
                                 const Floats& cells, Lanes lanes) const {
    const int32_t taps = geometry_.taps;
    const Rows rows = RowsOf(kRank == 3 ? taps : 1);
    for (int32_t i = 0; i < lanes.count; ++i) {
      const int32_t lane = chosen_lanes_.GetValue(lanes.first + i) / kFloatBytes;
      int64_t in_layer = 0;
      bool fits = true;  // On an axis beyond 2^24, a chosen lane may still be outside.
      for (int32_t axis = kRank - 2; axis >= 0; --axis) {
        const int64_t corner = corners_.At(lane, axis) + sums_.margin[axis];
        fits &= corner + taps <= sums_.size[axis];
        in_layer = in_layer * sums_.size[axis] + corner;
      }
      if (!fits) continue;
      if (keeps_order_) AscendC::PipeBarrier<PIPE_MTE3>();
      const int64_t first = corners_.At(lane, kRank - 1) + sums_.margin[kRank - 1];
      const int64_t end = Smaller(first + taps, band.end);
      for (int64_t layer = Larger(first, band.begin); layer < end; ++layer) {
        CopyOut(plane[layer * layer_floats_ + in_layer * sums_.group_channels],
                cells[i * cell_floats_ + (layer - first) * rows.count * row_floats_], rows);
      }
    }
  }

  const Geometry& geometry_;
  const Sums& sums_;
  const Scattering& scattering_;
  const Corners<kRank>& corners_;
  const Scratch& scratch_;
  const int32_t row_floats_;
  const int32_t cell_floats_;
  const int64_t layer_floats_;  // From one layer of a plane to the next, along its outermost axis.
  const bool keeps_order_;
  const AdderBuffers buffers_;
  const Ints every_lane_;  // The byte offset of each lane in an array.
  // Those of the chosen lanes. The arrays below have only the chosen lanes, in this order.
  const Ints chosen_lanes_;
  const Ints offsets_;
  const Ints columns_;  // The corners along x.
  const Weights<kRank> weights_;
  const Ints channel_offsets_;  // For each float of a row, that of its channel's array of values.
  const Floats spread_;
  const Ints row_offsets_;
  const Floats rows_;  // For each point, its values times the weights along x.
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> cells_;
  int32_t count_ = 0;
};

}  // namespace tao::sampling
