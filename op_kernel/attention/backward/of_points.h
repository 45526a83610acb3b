// The gradients of the locations and the weights: another pass over the forward's patches.
//
// It takes each tap's dot product with the upstream gradient. What is left has no channels, and is
// done for a whole tile at once.
#pragma once

#include "kernel_operator.h"

#include "../fetcher.h"
#include "point_writer.h"

namespace tao::attention {

class PointsGradient {
 public:
  __aicore__ inline PointsGradient(AscendC::TPipe& pipe,
                                   const DeformableAttentionBackwardTiling& tiling,
                                   const Locator& locator, GM_ADDR upstream, GM_ADDR of_locations,
                                   GM_ADDR of_weights)
      : tiling_(tiling),
        geometry_(tiling.geometry),
        locator_(locator),
        lanes_(LanesOf(tiling.tiles)),
        upstream_(upstream, ResultSize(geometry_) * BytesOf(geometry_.pixel)),
        buffers_(geometry_, tiling.tiles),
        loaded_upstream_(Reserve<uint8_t>(pipe, buffers_.upstream)),
        widened_upstream_(Reserve<float>(pipe, buffers_.widened_upstream)),
        widened_row_(Reserve<float>(pipe, buffers_.widened_row)),
        fours_(Reserve<float>(pipe, buffers_.fours)),
        dots_(Reserve<float>(pipe, buffers_.dots)),
        products_(Reserve<float>(pipe, buffers_.products)),
        of_locations_(pipe, tiling, {dots_, lanes_}, products_, of_locations),
        of_weights_(pipe, tiling, {dots_[kAxes * lanes_], lanes_}, products_, of_weights) {}

  __aicore__ inline void Begin(const Tile& tile, int32_t run, int64_t group) {
    const GroupRows place(geometry_, tile, run, group, BytesOf(geometry_.pixel));
    CopyIn(loaded_upstream_, upstream_[place.offset], place.rows);
    if (ChannelsOf(geometry_, group) < kMostGroupChannels) {
      AscendC::Duplicate(products_, 0.0f, kPatchSide * kTapFloats);
    }
    has_upstream_ = false;
    adds_ = group > 0;
  }

  __aicore__ inline void Consume(const Patches& patches) {
    if (!has_upstream_) {
      run_upstream_ =
          AsFloats(widened_upstream_, loaded_upstream_, geometry_.pixel, RunElements(geometry_));
      has_upstream_ = true;
    }
    for (int32_t row = 0; row < kPatchSide; ++row) SumBlocks(patches, row);
    constexpr int32_t kDots = kTaps * kRunLanes;
    const Floats dots = dots_[patches.step * kDots];
    const Floats twos = As<float>(patches.loaded);
    SumPairs(twos, fours_, 2 * kDots);
    SumPairs(adds_ ? fours_ : dots, twos, kDots);
    if (adds_) AscendC::Add(dots, dots, fours_, kDots);
  }

  __aicore__ inline void End(const Tile&, int32_t, int64_t) const {}

  // After the tile's last channel group. The copies of the tile before must have left.
  __aicore__ inline void Write(const Tile& tile) {
    const Arrays results{dots_, lanes_};
    if (geometry_.discrete) {
      AscendC::Muls(products_, dots_, 1.0f, kRunLanes, StepsOf(tiling_.tiles),
                    AscendC::UnaryRepeatParams(1, 1, kBlocksPerRepeat, kTaps * kBlocksPerRepeat));
      AscendC::DataCopy(results[kAxes], products_, lanes_);
    } else {
      Differentiate(tile, results);
    }
    if (tiling_.wanted.weights) of_weights_.Write(tile);
    if (tiling_.wanted.locations) of_locations_.Write(tile);
  }

 private:
  static constexpr int32_t kTapFloats = PointsGradientBuffers::kTapFloats;

  // Leaves four partial sums for each lane of each tap in a row of the patches.
  __aicore__ inline void SumBlocks(const Patches& patches, int32_t row) const {
    constexpr int32_t kRowSums = kPatchSide * kTapFloats / kBlockLanes;
    const Floats sums = fours_[row * kRowSums];
    const int32_t columns = row < patches.rows ? patches.columns : 0;
    if (columns < kPatchSide) AscendC::Duplicate(sums, 0.0f, kRowSums);
    if (columns == 0) return;
    const Floats pixels = patches.FloatsOfRows(widened_row_, row, 1);
    const AscendC::BinaryRepeatParams by_lane(1, 1, 1, kMostGroupChannels / kBlockLanes,
                                              patches.lane_blocks, patches.pixel_blocks);
    for (int32_t column = 0; column < columns; ++column) {
      AscendC::Mul(products_[column * kTapFloats], pixels[column * patches.pixel_floats],
                   run_upstream_, patches.channels, patches.lanes, by_lane);
    }
    AscendC::BlockReduceSum(sums, products_, columns * kTapFloats / kRunLanes, kRunLanes, 1, 1,
                            kBlocksPerRepeat);
  }

  __aicore__ inline static void SumPairs(const Floats& sums, const Floats& pairs, int32_t count) {
    AscendC::PairReduceSum(sums, pairs, 2 * count / kRunLanes, kRunLanes, 1, 1, kBlocksPerRepeat);
  }

  // result = first * factors[along] + second * factors[the next pixel along the same axis]
  __aicore__ inline void Blend(const Floats& result, const Floats& first, const Floats& second,
                               const Arrays& factors, int32_t along) const {
    AscendC::Mul(result, first, factors[along], lanes_);
    AscendC::MulAddDst(result, second, factors[along + kAxes], lanes_);
  }

  // From the dots to the gradients of x, y and the weight, which take their place.
  __aicore__ inline void Differentiate(const Tile& tile, const Arrays& results) const {
    const Arrays taps{products_, lanes_};
    const Arrays masks = locator_.tap_masks();
    const AscendC::BinaryRepeatParams by_step(1, 1, 1, kBlocksPerRepeat, kTaps * kBlocksPerRepeat,
                                              kBlocksPerRepeat);
    for (int32_t tap = 0; tap < kTaps; ++tap) {
      const auto masked = Halves(taps[tap]);
      AscendC::And(masked, Halves(dots_[tap * kRunLanes]), Halves(masks[AlongX(tap % kPatchSide)]),
                   2 * kRunLanes, StepsOf(tiling_.tiles), by_step);
      AscendC::And(masked, masked, Halves(masks[AlongY(tap / kPatchSide)]), 2 * lanes_);
    }

    const Arrays weights = locator_.tap_weights();
    const Arrays rows = masks;
    Blend(rows[0], taps[0], taps[1], weights, AlongX(0));
    Blend(rows[1], taps[2], taps[3], weights, AlongX(0));
    Blend(results[kAxes], rows[0], rows[1], weights, AlongY(0));
    if (!tiling_.wanted.locations) return;

    // A weight's slope is -2 * lead - 1.
    const Arrays slopes = locator_.leads();
    const int32_t all = kPatchSide * kAxes * lanes_;
    AscendC::Cast(slopes[0], slopes.AsInts(0), AscendC::RoundMode::CAST_NONE, all);
    AscendC::Muls(slopes[0], slopes[0], -2.0f, all);
    AscendC::Adds(slopes[0], slopes[0], -1.0f, all);
    Blend(results[1], rows[0], rows[1], slopes, AlongY(0));
    Blend(rows[0], taps[0], taps[1], slopes, AlongX(0));
    Blend(rows[1], taps[2], taps[3], slopes, AlongX(0));
    Blend(results[0], rows[0], rows[1], weights, AlongY(0));
    for (int32_t axis = 0; axis < kAxes; ++axis) {
      AscendC::Mul(results[axis], results[axis], locator_.weights(), lanes_);
    }
    ScaleByLevels(geometry_, tile, results);
  }

  const DeformableAttentionBackwardTiling& tiling_;
  const Geometry& geometry_;
  const Locator& locator_;
  const int32_t lanes_;
  const Input<uint8_t> upstream_;
  const PointsGradientBuffers buffers_;
  const Bytes loaded_upstream_;
  const Floats widened_upstream_;
  const Floats widened_row_;  // Only one, which leaves 16 bits the room for larger tiles.
  const Floats fours_;        // (tap, lane, partial sum)
  const Floats dots_;         // (step, tap, lane)
  const Floats products_;     // (column, lane, kMostGroupChannels), with zeros after the channels.
  PointWriter<kAxes> of_locations_;
  PointWriter<1> of_weights_;
  Floats run_upstream_;  // (lane, channel)
  bool has_upstream_ = false;
  bool adds_ = false;  // To the dots of the channel groups before.
};

}  // namespace tao::attention
