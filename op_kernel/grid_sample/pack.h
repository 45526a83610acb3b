// Copies the input to the workspace as slabs of floats: (image, slab, pixel, channel of the slab).
// The channels that pad the last slab hold arbitrary values, whose results are never written.
#pragma once

#include "kernel_operator.h"

#include "transpose.h"

namespace tao::grid_sample {

template <typename T>
class Packer {
 public:
  __aicore__ inline Packer(AscendC::TPipe& pipe, const GridSampleTiling& tiling, GM_ADDR x,
                           GM_ADDR slabs)
      : tiling_(tiling),
        input_(GlobalOf<T>(x)),
        slabs_(GlobalOf<float>(slabs)),
        width_(tiling.packed.slab_channels),
        run_pixels_(RoundDown(kPackElements / width_, kPackPixelUnit)),
        pitch_(run_pixels_ + kPerBlock<T>) {
    pipe.InitBuffer(packed_, 2, kPackElements * sizeof(float));
    pipe.InitBuffer(loaded_, 2, width_ * pitch_ * sizeof(T));
    if constexpr (!kIsSame<T, float>) widened_ = Reserve<float>(pipe, width_ * pitch_);
  }

  __aicore__ inline void Run() {
    const int64_t runs = CeilDiv(tiling_.pixels, run_pixels_);
    const Range share = CoreShare(tiling_.batch * tiling_.packed.slab_count * runs);
    for (int64_t index = share.begin; index < share.end; ++index) {
      const int64_t slab = index / runs;
      const int64_t pixel = index % runs * run_pixels_;
      const int32_t count = Smaller(tiling_.pixels - pixel, run_pixels_);
      Load(slab, pixel, count);
      Rearrange(count);
      Floats packed = packed_.template DeQue<float>();
      CopyOut(slabs_[(slab * tiling_.pixels + pixel) * width_], packed, count * width_);
      packed_.FreeTensor(packed);
    }
  }

 private:
  __aicore__ inline void Load(int64_t slab, int64_t pixel, int32_t count) {
    const int64_t image = slab / tiling_.packed.slab_count;
    const int64_t channel = slab % tiling_.packed.slab_count * width_;
    const int32_t channels = Smaller(tiling_.channels - channel, width_);
    const AscendC::GlobalTensor<T> source = input_[image * tiling_.channels * tiling_.pixels];
    const AscendC::LocalTensor<T> loaded = loaded_.template AllocTensor<T>();
    if (tiling_.channels_last) {
      CopyIn(loaded, source[pixel * tiling_.channels + channel],
             Rows{count, channels, tiling_.channels, width_});
    } else {
      CopyIn(loaded, source[channel * tiling_.pixels + pixel],
             Rows{channels, count, tiling_.pixels, pitch_});
    }
    loaded_.EnQue(loaded);
  }

  __aicore__ inline void Rearrange(int32_t count) {
    AscendC::LocalTensor<T> loaded = loaded_.template DeQue<T>();
    const Floats packed = packed_.template AllocTensor<float>();
    if (!tiling_.channels_last) {
      TransposeMatrix(packed, width_, Widen(widened_, loaded, width_ * pitch_), pitch_, width_,
                      RoundUp(count, kTransposedBlocks));
    } else if constexpr (kIsSame<T, float>) {
      AscendC::DataCopy(packed, loaded, count * width_);
    } else {
      Widen(packed, loaded, count * width_);
    }
    packed_.EnQue(packed);
    loaded_.FreeTensor(loaded);
  }

  const GridSampleTiling& tiling_;
  const AscendC::GlobalTensor<T> input_;
  const AscendC::GlobalTensor<float> slabs_;
  const int32_t width_;
  const int32_t run_pixels_;
  const int32_t pitch_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> packed_;
  Floats widened_;
};

}  // namespace tao::grid_sample
