// The forward pass. Both forms weigh and add the taps along x, then those sums along y and z, with
// the same instructions. So the bits of a result depend neither on the form nor on the tiling.
#pragma once

#include "kernel_operator.h"

#include "fill.h"
#include "planar.h"
#include "transpose.h"

namespace tao::sampling {

struct ForwardArguments {
  const SamplingTiling& tiling;
  GM_ADDR fills;
  GM_ADDR output;
};

// What the two forms share.
template <int32_t kRank>
class Forward {
 public:
  __aicore__ inline void Locate(const Task& task) {
    task_ = task;
    points_.Locate(task, weights_.fractions());
  }

  __aicore__ inline void End() {}

 protected:
  __aicore__ inline Forward(AscendC::TPipe& pipe, Points<kRank>& points,
                            const ForwardArguments& arguments, const Tiles& tiles,
                            const UbBuffer& weights, const UbBuffer& results)
      : geometry_(arguments.tiling.geometry),
        tiles_(tiles),
        has_fill_(arguments.tiling.fill.is_used),
        pixel_bytes_(BytesOf(geometry_.pixel)),
        channel_bytes_(geometry_.points * pixel_bytes_),
        output_(GlobalOf<uint8_t>(arguments.output)),
        points_(points),
        weights_(ReserveArrays(pipe, weights, tiles), geometry_.taps),
        filler_(pipe, geometry_, arguments.tiling.fill, tiles, points, arguments.fills) {
    Reserve(pipe, results_, results);
  }

  __aicore__ inline AscendC::GlobalTensor<uint8_t> OutputOf(int64_t channel) const {
    return output_[(task_.image * geometry_.channels + channel) * channel_bytes_];
  }

  const Geometry& geometry_;
  const Tiles& tiles_;
  const bool has_fill_;
  const int32_t pixel_bytes_;
  const int64_t channel_bytes_;
  const AscendC::GlobalTensor<uint8_t> output_;
  Points<kRank>& points_;
  const Weights<kRank> weights_;
  Filler<kRank> filler_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  Task task_;
};

template <int32_t kRank>
class PlanarForward : public Forward<kRank> {
 public:
  __aicore__ inline PlanarForward(AscendC::TPipe& pipe, Points<kRank>& points,
                                  const ForwardArguments& arguments)
      : PlanarForward(pipe, points, arguments,
                      PlanarForwardBuffers(arguments.tiling.geometry,
                                           arguments.tiling.fetching.planar.tiles)) {}

  __aicore__ inline void Prepare() { this->weights_.Weigh(this->tiles_.lanes); }

  __aicore__ inline void BeginPart(Lanes lanes, bool sticks_out) {
    fills_part_ = this->has_fill_ && sticks_out;
    if (fills_part_) this->filler_.Weigh(this->weights_, lanes);
  }

  __aicore__ inline void Consume(int64_t channel, Lanes lanes, const PlanarTaps<kRank>& taps) {
    const Element pixel = this->geometry_.pixel;
    Bytes result = this->results_.template AllocTensor<uint8_t>();
    const Floats sums = pixel == Element::kFloat ? As<float>(result) : sums_;
    if (this->geometry_.taps == 1) {
      taps.Gather(sums, picked_, 0, 0);
    } else if (this->geometry_.taps == 2) {
      Sum<kRank - 1, 2>(sums, taps, 0, lanes);
    } else {
      Sum<kRank - 1, 4>(sums, taps, 0, lanes);
    }
    if (fills_part_) {
      this->filler_.Choose(lanes);
      this->filler_.Add(sums, channel);
    }
    FromFloats(result, sums, pixel, lanes.count, picked_);
    this->results_.EnQue(result);
    result = this->results_.template DeQue<uint8_t>();
    StoreLanes(this->OutputOf(channel), result, this->pixel_bytes_, this->tiles_, this->task_,
               lanes);
    this->results_.FreeTensor(result);
  }

 private:
  __aicore__ inline PlanarForward(AscendC::TPipe& pipe, Points<kRank>& points,
                                  const ForwardArguments& arguments,
                                  const PlanarForwardBuffers& buffers)
      : Forward<kRank>(pipe, points, arguments, arguments.tiling.fetching.planar.tiles,
                       buffers.weights, buffers.results),
        terms_{points.scratch(0), points.scratch(1), Reserve<float>(pipe, buffers.plane_sums)},
        sums_(Reserve<float>(pipe, buffers.sums)),
        picked_(Reserve<uint8_t>(pipe, buffers.picked)) {}

  // Over the axes up to kAxis, from the given row of taps.
  template <int32_t kAxis, int32_t kTaps>
  __aicore__ inline void Sum(const Floats& sums, const PlanarTaps<kRank>& taps, int32_t row,
                             Lanes lanes) const {
    const Floats& term = terms_[kAxis];
    for (int32_t tap = 0; tap < kTaps; ++tap) {
      if constexpr (kAxis == 0) {
        taps.Gather(term, picked_, tap, row);
      } else {
        Sum<kAxis - 1, kTaps>(term, taps, row + tap * taps.strides.along[kAxis], lanes);
      }
      const Floats weights = this->weights_.Of(kAxis, tap)[lanes.first];
      if (tap == 0) {
        AscendC::Mul(sums, term, weights, lanes.count);
      } else {
        AscendC::MulAddDst(sums, term, weights, lanes.count);
      }
    }
  }

  const Floats terms_[kMaxRank];  // A tap, the sum of a row of taps, and that of a plane.
  const Floats sums_;
  const Bytes picked_;
  bool fills_part_ = false;
};

template <int32_t kRank>
class PackedForward : public Forward<kRank> {
 public:
  __aicore__ inline PackedForward(AscendC::TPipe& pipe, Points<kRank>& points,
                                  const ForwardArguments& arguments)
      : PackedForward(
            pipe, points, arguments, arguments.tiling.fetching.packed,
            PackedForwardBuffers(arguments.tiling.geometry, arguments.tiling.fetching.packed)) {}

  __aicore__ inline void Prepare() {
    this->weights_.Weigh(this->tiles_.lanes);
    if (this->has_fill_) this->filler_.Weigh(this->weights_, {0, this->tiles_.lanes});
  }

  __aicore__ inline void Consume(int64_t channel, Lanes lanes, const Floats& patches) {
    const Element pixel = this->geometry_.pixel;
    const int32_t channels = Smaller(this->geometry_.channels - channel, width_);
    // So that each channel's results start on a block.
    const int32_t count = RoundUp(lanes.count, Larger(kRowLanes, kBlockBytes / this->pixel_bytes_));
    const bool nearest = this->geometry_.taps == 1;
    if (!nearest) {
      SpreadWeights({lanes.first, count});
      Sum<kRank - 1>(patches, count);
    }

    Bytes result = this->results_.template AllocTensor<uint8_t>();
    const Floats by_channel = pixel == Element::kFloat ? As<float>(result) : transposed_;
    TransposeMatrix(by_channel, count, nearest ? patches : sums_[kRank - 1],
                    nearest ? width_ : sum_pitch_, count, width_);
    if (this->has_fill_) {
      this->filler_.Choose({lanes.first, count});
      for (int32_t i = 0; i < channels; ++i) this->filler_.Add(by_channel[i * count], channel + i);
    }
    FromFloats(result, by_channel, pixel, width_ * count, As<uint8_t>(sums_.first));
    this->results_.EnQue(result);
    result = this->results_.template DeQue<uint8_t>();
    Store(this->OutputOf(channel), result, channels, lanes, count);
    this->results_.FreeTensor(result);
  }

 private:
  static constexpr int32_t kBlock = kPerBlock<float>;

  __aicore__ inline PackedForward(AscendC::TPipe& pipe, Points<kRank>& points,
                                  const ForwardArguments& arguments, const Packed& packed,
                                  const PackedForwardBuffers& buffers)
      : Forward<kRank>(pipe, points, arguments, packed.tiles, buffers.weights, buffers.results),
        width_(packed.group_channels),
        sum_pitch_(buffers.sum_pitch),
        patch_pitch_(PatchRows(this->geometry_) * this->geometry_.taps * width_),
        spread_weights_{Reserve<float>(pipe, buffers.spread_weights), packed.patch_lanes * kBlock},
        sums_{Reserve<float>(pipe, buffers.sums), packed.patch_lanes * sum_pitch_},
        transposed_(Reserve<float>(pipe, buffers.transposed)) {}

  // Each weight to a block of its own.
  __aicore__ inline void SpreadWeights(Lanes lanes) const {
    for (int32_t tap = 0; tap < this->geometry_.taps; ++tap) {
      for (int32_t axis = 0; axis < kRank; ++axis) {
        AscendC::Brcb(spread_weights_[tap * kRank + axis],
                      this->weights_.Of(axis, tap)[lanes.first], lanes.count / kBlock,
                      AscendC::BrcbRepeatParams(1, kBlocksPerRepeat));
      }
    }
  }

  // Over the axes up to kAxis, into that axis's sums. There is one repeat for each point, all of
  // whose blocks read the one that holds its weight. Returns the taps that follow those it used.
  template <int32_t kAxis>
  __aicore__ inline Floats Sum(Floats taps, int32_t count) const {
    const AscendC::BinaryRepeatParams strides(1, 1, 0, sum_pitch_ / kBlock,
                                              (kAxis == 0 ? patch_pitch_ : sum_pitch_) / kBlock, 1);
    const uint64_t mask = width_;
    for (int32_t tap = 0; tap < this->geometry_.taps; ++tap) {
      Floats term = taps;
      if constexpr (kAxis == 0) {
        taps = taps[width_];
      } else {
        taps = Sum<kAxis - 1>(taps, count);
        term = sums_[kAxis - 1];
      }
      const Floats weights = spread_weights_[tap * kRank + kAxis];
      if (tap == 0) {
        AscendC::Mul(sums_[kAxis], term, weights, mask, count, strides);
      } else {
        AscendC::MulAddDst(sums_[kAxis], term, weights, mask, count, strides);
      }
    }
    return taps;
  }

  // `results` has `pitch` lanes for each channel.
  __aicore__ inline void Store(const AscendC::GlobalTensor<uint8_t>& output, const Bytes& results,
                               int32_t channels, Lanes lanes, int32_t pitch) const {
    const Tiles& tiles = this->tiles_;
    const int32_t bytes = this->pixel_bytes_;
    for (Runs run(tiles, this->task_, lanes); run.Next();) {
      for (int32_t row = 0; row < run.rows; ++row) {
        CopyOut(output[(run.point + row * tiles.grid_size[0]) * bytes],
                results[(run.lane + row * tiles.row_lanes) * bytes],
                Rows{channels, run.length * bytes, this->channel_bytes_, pitch * bytes});
      }
    }
  }

  const int32_t width_;
  const int32_t sum_pitch_;
  const int32_t patch_pitch_;
  const Arrays spread_weights_;
  const Arrays sums_;
  const Floats transposed_;
};

}  // namespace tao::sampling
