// Samples the packed copy of the input, point by point, with vectors across a slab's channels.
// Its tiles are plain runs of points.
#pragma once

#include "kernel_operator.h"

#include "image.h"
#include "pipeline.h"
#include "transpose.h"

namespace tao::grid_sample {

template <typename T, typename G, int32_t kRank>
class PackedSampler {
 public:
  __aicore__ inline PackedSampler(AscendC::TPipe& pipe, const GridSampleTiling& tiling,
                                  GM_ADDR slabs, GM_ADDR grid, GM_ADDR y)
      : tiling_(tiling),
        output_(GlobalOf<T>(y)),
        width_(tiling.packed.slab_channels),
        patch_lanes_(tiling.packed.patch_lanes),
        image_(tiling, slabs, width_),
        points_(pipe, tiling, tiling.packed.tiles, grid),
        arena_(Reserve<float>(pipe, 2 * patch_lanes_ * image_.patch().elements)),
        sums_(Reserve<float>(pipe, patch_lanes_ * sum_pitch())),
        spread_weights_(Reserve<float>(pipe, patch_lanes_ * kBlock)) {
    pipe.InitBuffer(results_, 2, width_ * patch_lanes_ * sizeof(T));
    if constexpr (!kIsSame<T, float>) transposed_ = Reserve<float>(pipe, width_ * patch_lanes_);
  }

  __aicore__ inline Points<G, kRank>& points() { return points_; }

  __aicore__ inline void Sample(const Task& task) {
    const Tiles& tiles = tiling_.packed.tiles;
    task_ = task;
    slabs_ =
        CeilDiv(Smaller(tiles.channels_per_task, tiling_.channels - task.first_channel), width_);
    points_.AddressPixels({0, tiles.lanes});
    const int32_t bytes = patch_lanes_ * image_.patch().elements * sizeof(float);
    RunSteps(*this, CeilDiv(task.owned[0], patch_lanes_) * slabs_, Slots{arena_, bytes, 2, true});
  }

  // For RunSteps. A step is one slab of `patch_lanes_` points.
  __aicore__ inline void Load(int64_t step, const Floats& slot) {
    const int64_t slab = task_.image * tiling_.packed.slab_count + ChannelOf(step) / width_;
    image_.LoadPatches(slot, slab, points_, LanesOf(step));
  }

  __aicore__ inline void Prepare() { points_.Weigh({0, tiling_.packed.tiles.lanes}); }

  __aicore__ inline void Blend(int64_t step, const Floats& patches) {
    const Lanes lanes = LanesOf(step);
    const int32_t rows = RoundUp(lanes.count, kRowLanes);
    const bool nearest = tiling_.taps == 1;
    if (!nearest) SumCorners(patches, {lanes.first, rows});

    AscendC::LocalTensor<T> result = results_.template AllocTensor<T>();
    const Floats by_channel = FloatsFor(result, transposed_);
    TransposeMatrix(by_channel, rows, nearest ? patches : sums_, nearest ? width_ : sum_pitch(),
                    rows, width_);
    Narrow(result, by_channel, width_ * rows);
    results_.EnQue(result);

    result = results_.template DeQue<T>();
    const int64_t channel = ChannelOf(step);
    const int64_t plane = task_.image * tiling_.channels + channel;
    const int32_t channels = Smaller(tiling_.channels - channel, width_);
    CopyOut(output_[plane * tiling_.points + task_.first_point + lanes.first], result,
            Rows{channels, lanes.count, tiling_.points, rows});
    results_.FreeTensor(result);
  }

 private:
  static constexpr int32_t kBlock = kPerBlock<float>;

  // An odd number of blocks, for TransposeMatrix.
  __aicore__ inline int32_t sum_pitch() const { return width_ | kBlock; }

  __aicore__ inline int64_t ChannelOf(int64_t step) const {
    return task_.first_channel + step % slabs_ * width_;
  }

  __aicore__ inline Lanes LanesOf(int64_t step) const {
    const int32_t first = step / slabs_ * patch_lanes_;
    return {first, Smaller(patch_lanes_, task_.owned[0] - first)};
  }

  // One repeat for each point, all of whose blocks read the one that holds its weight.
  __aicore__ inline void SumCorners(const Floats& patches, Lanes lanes) {
    const AscendC::BinaryRepeatParams strides(1, 1, 0, sum_pitch() / kBlock,
                                              image_.patch().elements / kBlock, 1);
    const uint64_t mask = width_;
    for (int32_t corner = 0; corner < 1 << kRank; ++corner) {
      AscendC::Brcb(spread_weights_, points_.weights(corner)[lanes.first], lanes.count / kBlock,
                    AscendC::BrcbRepeatParams(1, kBlocksPerRepeat));
      const Floats values = patches[corner * width_];
      if (corner == 0) {
        AscendC::Mul(sums_, values, spread_weights_, mask, lanes.count, strides);
      } else {
        AscendC::MulAddDst(sums_, values, spread_weights_, mask, lanes.count, strides);
      }
    }
  }

  const GridSampleTiling& tiling_;
  const AscendC::GlobalTensor<T> output_;
  const int32_t width_;
  const int32_t patch_lanes_;
  const Image<float, kRank> image_;
  Points<G, kRank> points_;
  const Floats arena_;
  const Floats sums_;
  const Floats spread_weights_;
  Floats transposed_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  Task task_;
  int64_t slabs_;
};

}  // namespace tao::grid_sample
