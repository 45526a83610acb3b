// Readers that blend a point's taps into its samples, as floats, and hand those to a sink.
//
// Both weigh and add the taps along x, then those sums along y and z, with the same instructions.
// So the bits of a sample depend neither on how its taps were fetched nor on the tiling.
#pragma once

#include "kernel_operator.h"

#include "../../common/spread.h"
#include "../transpose.h"
#include "fill.h"
#include "table.h"

namespace tao::sampling {

// The sink decides what becomes of the samples, and has these:
//
//   Floats Room()          where to put those of some lanes, from its start
//   Take(channel, lanes)   they are there now
template <int32_t kRank, typename Sink>
class PlanarBlend {
 public:
  __aicore__ inline PlanarBlend(AscendC::TPipe& pipe, const Geometry& geometry, const Tiles& tiles,
                                const Weights<kRank>& weights, Filler<kRank>& filler,
                                const Scratch& scratch, Sink& sink)
      : taps_(geometry.taps),
        lanes_(tiles.lanes),
        tap_pitch_(kRank * tiles.array_lanes),
        weights_(weights),
        filler_(filler),
        sink_(sink),
        terms_{scratch.first, scratch.second,
               Reserve<float>(pipe, PlanarBlendBuffers(geometry, tiles).plane_sums)},
        picked_(Reserve<uint8_t>(pipe, PlanarBlendBuffers(geometry, tiles).picked)),
        low_bytes_(Reserve<uint16_t>(pipe, PlanarBlendBuffers(geometry, tiles).low_bytes)) {
    if (geometry.pixel == Element::kUint8) {
      AscendC::Duplicate(low_bytes_, uint16_t{UINT8_MAX}, kPerBlock<uint16_t>);
    }
  }

  // For corners that have been through StartAtTheRow.
  __aicore__ inline void SkipSecondRow() { skips_second_row_ = true; }

  __aicore__ inline void Prepare() { weights_.Weigh(lanes_); }

  __aicore__ inline void BeginPart(Lanes lanes, bool sticks_out) {
    fills_part_ = filler_.is_used() && sticks_out;
    if (fills_part_) filler_.Weigh(weights_, lanes);
  }

  __aicore__ inline void Read(int64_t channel, Lanes lanes, const PlanarTaps<kRank>& taps) {
    const Floats sums = sink_.Room();
    if (taps_ == 1) {
      taps.Gather(sums, picked_, 0, 0);
    } else if (taps_ == 2) {
      Sum<kRank - 1, 2>(sums, taps, 0, lanes);
    } else {
      Sum<kRank - 1, 4>(sums, taps, 0, lanes);
    }
    if (fills_part_) {
      filler_.Choose(lanes);
      filler_.Add(sums, channel);
    }
    sink_.Take(channel, lanes);
  }

  // In the place of all the above, for a task that has no tap in the image.
  __aicore__ inline void FillTile(const Task& task) {
    for (int64_t channel = task.first_channel; channel < task.first_channel + task.channels;
         ++channel) {
      const float fill = filler_.ValueOf(channel);
      AscendC::Duplicate(sink_.Room(), taps_ > 1 && fill == 0 ? 0.0f : fill, lanes_);  // -0 + 0 = 0
      sink_.Take(channel, {0, lanes_});
    }
  }

 private:
  __aicore__ inline void AddTerm(const Floats& sums, const Floats& term, const Floats& weights,
                                 int32_t tap, Lanes lanes) const {
    if (tap == 0) return AscendC::Mul(sums, term, weights, lanes.count);
    AscendC::MulAddDst(sums, term, weights, lanes.count);
  }

  // Over the axes up to kAxis, from the given row of taps.
  template <int32_t kAxis, int32_t kTaps>
  __aicore__ inline void Sum(const Floats& sums, const PlanarTaps<kRank>& taps, int32_t row,
                             Lanes lanes) const {
    constexpr bool kHasTwoRows = kAxis == 1 && kTaps == 2;
    if constexpr (kHasTwoRows && kChip.has_every_cast) {
      if (taps.pairs_rows) return SumPairs(sums, taps, row, lanes);
    }
    const Floats& term = terms_[kAxis];
    Floats weights = weights_.Of(kAxis, 0)[lanes.first];
    for (int32_t tap = 0; tap < kTaps; ++tap, weights = weights[tap_pitch_]) {
      if constexpr (kAxis == 0) {
        taps.Gather(term, picked_, tap, row);
      } else {
        Sum<kAxis - 1, kTaps>(term, taps, row + tap * taps.strides.along[kAxis], lanes);
      }
      AddTerm(sums, term, weights, tap, lanes);
      // A row of zeros would only turn -0 into 0.
      if (kHasTwoRows && skips_second_row_) return AscendC::Adds(sums, sums, 0.0f, lanes.count);
    }
  }

  // The same over x and y, where one Gather brings two rows.
  __aicore__ inline void SumPairs(const Floats& sums, const PlanarTaps<kRank>& taps, int32_t row,
                                  Lanes lanes) const {
    const AscendC::LocalTensor<uint16_t> pairs = As<uint16_t>(picked_);
    const int32_t repeats = CeilDiv(lanes.count, kPerRepeat<uint16_t>);
    const Bytes lower = picked_[repeats * kRepeatBytes];
    for (int32_t x = 0; x < 2; ++x) {
      const Floats weights = weights_.Of(0, x)[lanes.first];
      taps.GatherPairs(pairs, x, row);
      AscendC::ShiftRight(As<uint16_t>(lower), pairs, uint16_t{kByteBits}, lanes.count);
      AscendC::And(pairs, pairs, low_bytes_, uint64_t{kPerRepeat<uint16_t>}, repeats,
                   AscendC::BinaryRepeatParams(1, 1, 0, kBlocksPerRepeat, kBlocksPerRepeat, 0));
      PairsToFloats(terms_[0], picked_, Element::kInt16, lanes.count);
      AddTerm(sums, terms_[0], weights, x, lanes);
      PairsToFloats(terms_[0], lower, Element::kInt16, lanes.count);
      AddTerm(terms_[1], terms_[0], weights, x, lanes);
    }
    AddTerm(sums, sums, weights_.Of(1, 0)[lanes.first], 0, lanes);
    AddTerm(sums, terms_[1], weights_.Of(1, 1)[lanes.first], 1, lanes);
  }

  const int32_t taps_;
  const int32_t lanes_;
  const int32_t tap_pitch_;  // From the weights of a tap to those of the next.
  const Weights<kRank>& weights_;
  Filler<kRank>& filler_;
  Sink& sink_;
  const Floats terms_[kMaxAxes];  // A tap, the sum of a row of taps, and that of a plane.
  const Bytes picked_;
  const AscendC::LocalTensor<uint16_t> low_bytes_;  // A block of masks.
  bool skips_second_row_ = false;
  bool fills_part_ = false;
};

// Its sink gets a channel group at a time, as (channel, lane):
//
//   Floats Room()
//   Take(first_channel, channels, lanes, pitch)
template <int32_t kRank, typename Sink>
class PackedBlend {
 public:
  __aicore__ inline PackedBlend(AscendC::TPipe& pipe, const Geometry& geometry,
                                const Packed& packed, const Weights<kRank>& weights,
                                Filler<kRank>& filler, Sink& sink)
      : taps_(geometry.taps),
        tiles_(packed.tiles),
        width_(packed.group_channels),
        cell_pitch_(PackedCellPitch(geometry, packed)),
        lane_unit_(Larger(kRowLanes, kBlockBytes / BytesOf(geometry.pixel))),
        strides_(1, 1, 0, cell_pitch_ / kBlock, cell_pitch_ / kBlock, 1),
        weights_(weights),
        filler_(filler),
        sink_(sink),
        own_weights_(Reserve<float>(pipe, PackedBlendBuffers(geometry, packed).weights)),
        spread_weights_(Reserve<float>(pipe, PackedBlendBuffers(geometry, packed).spread_weights)) {
  }

  __aicore__ inline void Prepare() {
    weights_.Weigh(tiles_.lanes);
    if (filler_.is_used()) filler_.Weigh(weights_, {0, tiles_.lanes});
  }

  __aicore__ inline void Read(int64_t channel, Lanes lanes, const Floats& cells) {
    const int32_t channels = Smaller(tiles_.channels - channel, width_);
    const int32_t count = RoundUp(lanes.count, lane_unit_);  // Each channel starts on a block.
    if (taps_ > 1) {
      SpreadWeights({lanes.first, count});
      taps_ == 2 ? Sum<kRank - 1, 2>(cells, count) : Sum<kRank - 1, 4>(cells, count);
    }
    const Floats samples = sink_.Room();
    TransposeMatrix(samples, count, cells, cell_pitch_, count, width_);
    if (filler_.is_used()) {
      filler_.Choose({lanes.first, count});
      for (int32_t i = 0; i < channels; ++i) filler_.Add(samples[i * count], channel + i);
    }
    sink_.Take(channel, channels, lanes, count);
  }

 private:
  static constexpr uint32_t kBlock = kPerBlock<float>;

  // Each weight to a block of its own, as (tap, axis, lane).
  __aicore__ inline void SpreadWeights(Lanes lanes) const {
    const Arrays& arrays = weights_.arrays();
    const uint32_t count = taps_ * kRank;
    const uint32_t blocks = lanes.count / kBlock;
    AscendC::DataCopy(own_weights_, arrays.first[lanes.first],
                      AscendC::DataCopyParams(count, blocks, arrays.pitch / kBlock - blocks, 0));
    Spread(spread_weights_, own_weights_, count * lanes.count);
  }

  // Over the axes up to kAxis, into the place of the first of the taps. There is one repeat for
  // each point, all of whose blocks read the one that holds its weight.
  template <int32_t kAxis, int32_t kTaps>
  __aicore__ inline void Sum(const Floats& first, int32_t count) const {
    constexpr int32_t kTapStride = kAxis == 0 ? 1 : kAxis == 1 ? kTaps : kTaps * kTaps;
    const uint64_t mask = width_;
    if constexpr (kAxis > 0) Sum<kAxis - 1, kTaps>(first, count);
    AscendC::Mul(first, first, spread_weights_[kAxis * kBlock * count], mask, count, strides_);
    for (int32_t tap = 1; tap < kTaps; ++tap) {
      const Floats term = first[tap * kTapStride * width_];
      if constexpr (kAxis > 0) Sum<kAxis - 1, kTaps>(term, count);
      AscendC::MulAddDst(first, term, spread_weights_[(tap * kRank + kAxis) * kBlock * count], mask,
                         count, strides_);
    }
  }

  const int32_t taps_;
  const Tiles& tiles_;
  const int32_t width_;
  const int32_t cell_pitch_;
  const int32_t lane_unit_;
  const AscendC::BinaryRepeatParams strides_;
  const Weights<kRank>& weights_;
  Filler<kRank>& filler_;
  Sink& sink_;
  const Floats own_weights_;
  const Floats spread_weights_;
};

}  // namespace tao::sampling
