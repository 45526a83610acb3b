// The forward pass over the patches: sums each lane's taps times their weights, and stores the
// sums.
#pragma once

#include "kernel_operator.h"

#include "fetcher.h"

namespace tao::attention {

class Blender {
 public:
  __aicore__ inline Blender(AscendC::TPipe& pipe, const DeformableAttentionTiling& tiling,
                            const Locator& locator, GM_ADDR earlier, GM_ADDR result)
      : tiling_(tiling),
        geometry_(tiling.geometry),
        locator_(locator),
        earlier_(earlier, ResultSize(geometry_) * kFloatBytes),
        result_(GlobalOf<uint8_t>(result)),
        buffers_(geometry_),
        widened_(Reserve<float>(pipe, buffers_.widened)),
        sums_(Reserve<float>(pipe, buffers_.sums)),
        results_(Reserve<uint8_t>(pipe, buffers_.results)),
        factors_(locator.positions()[0]),
        spread_(locator.tap_weights()[0]) {}

  // Works out the factors of a located tile. This uses up the locator's arrays, but for the
  // offsets.
  __aicore__ inline void Prepare() const {
    const int32_t lanes = LanesOf(tiling_.tiles);
    const uint8_t steps = StepsOf(tiling_.tiles);
    constexpr uint8_t kStepBlocks = kFactorArrays * kBlocksPerRepeat;
    if (geometry_.discrete) {
      AscendC::Muls(factors_, locator_.weights(), 1.0f, kRunLanes, steps,
                    AscendC::UnaryRepeatParams(1, 1, kStepBlocks, kBlocksPerRepeat));
      return;
    }
    locator_.Weigh();
    const Arrays weights = locator_.tap_weights();
    const Arrays masks = locator_.tap_masks();
    const AscendC::BinaryRepeatParams by_step(1, 1, 1, kStepBlocks, kBlocksPerRepeat,
                                              kBlocksPerRepeat);
    for (int32_t row = 0; row < kPatchSide; ++row) {
      AscendC::Mul(weights[AlongY(row)], weights[AlongY(row)], locator_.weights(), lanes);
      for (int32_t column = 0; column < kPatchSide; ++column) {
        const Floats factor = factors_[TapOf(row, column) * kRunLanes];
        AscendC::Mul(factor, weights[AlongY(row)], weights[AlongX(column)], kRunLanes, steps,
                     by_step);
        AscendC::And(Halves(factor[kTaps * kRunLanes]), Halves(masks[AlongY(row)]),
                     Halves(masks[AlongX(column)]), 2 * kRunLanes, steps, by_step);
      }
    }
  }

  __aicore__ inline void Begin(const Tile& tile, int32_t run, int64_t group) const {
    if (!tile.has_first_point()) return;
    if (!tiling_.has_earlier) return AscendC::Duplicate(sums_, 0.0f, RunElements(geometry_));
    const GroupRows place(geometry_, tile, run, group, kFloatBytes);
    CopyIn(As<uint8_t>(sums_), earlier_[place.offset], place.rows);
  }

  __aicore__ inline void Consume(const Patches& patches) const {
    const Floats pixels = patches.FloatsOfRows(widened_, 0, patches.rows);
    const bool masks = !geometry_.discrete;
    Spread(spread_, factors_[patches.step * kFactorArrays * kRunLanes],
           (masks ? kFactorArrays : 1) * kRunLanes);
    AddColumn<0>(patches, pixels, masks);
    if (patches.columns > 1) AddColumn<1>(patches, pixels[patches.pixel_floats], masks);
  }

  __aicore__ inline void End(const Tile& tile, int32_t run, int64_t group) const {
    if (!tile.has_last_point()) return;
    Await<AscendC::HardEvent::MTE3_V>();
    if (tiling_.result == Element::kFloat) {
      AscendC::DataCopy(As<float>(results_), sums_, RunElements(geometry_));
    } else {
      FromFloats(results_, sums_, tiling_.result, RunElements(geometry_));
    }
    Await<AscendC::HardEvent::V_MTE3>();
    const GroupRows place(geometry_, tile, run, group, BytesOf(tiling_.result));
    CopyOut(result_[place.offset], results_, place.rows);
  }

 private:
  static constexpr int32_t kSpreadFloats = kRunLanes * kBlockLanes;

  // The rows of a column are adjacent, as they are in the patches, so one instruction masks both.
  __aicore__ inline static int32_t TapOf(int32_t row, int32_t column) {
    return column * kPatchSide + row;
  }

  // Unrolled, since the scalar unit has little time beside issuing the copies. A pixel that is no
  // tap is masked, since a weight of 0 would not keep NaN out.
  template <int32_t kColumn>
  __aicore__ inline void AddColumn(const Patches& patches, const Floats& pixels, bool masks) const {
    const Floats weights = spread_[TapOf(0, kColumn) * kSpreadFloats];
    if (masks) {
      AscendC::And(
          Halves(pixels), Halves(pixels), Halves(weights[kTaps * kSpreadFloats]),
          2 * patches.channels, (patches.rows - 1) * kRunLanes + patches.lanes,
          AscendC::BinaryRepeatParams(1, 1, 0, patches.lane_blocks, patches.lane_blocks, 1));
    }
    AddTap(patches, pixels, weights);
    if (patches.rows > 1) AddTap(patches, pixels[patches.row_floats], weights[kSpreadFloats]);
  }

  __aicore__ inline void AddTap(const Patches& patches, const Floats& pixels,
                                const Floats& weights) const {
    AscendC::MulAddDst(
        sums_, pixels, weights, patches.channels, patches.lanes,
        AscendC::BinaryRepeatParams(1, 1, 0, patches.pixel_blocks, patches.lane_blocks, 1));
  }

  const DeformableAttentionTiling& tiling_;
  const Geometry& geometry_;
  const Locator& locator_;
  const Input<uint8_t> earlier_;
  const AscendC::GlobalTensor<uint8_t> result_;
  const BlenderBuffers buffers_;
  const Floats widened_;
  const Floats sums_;  // (lane, channel)
  const Bytes results_;
  const Floats factors_;  // (step, each tap's weight and then each tap's mask, lane)
  const Floats spread_;   // One step's, with a block for each.
};

}  // namespace tao::attention
