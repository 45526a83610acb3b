// Copies the input to the workspace as floats: (image, channel group, pixel, channel of the group).
// The channels that pad the last group hold arbitrary values, whose results are never written.
#pragma once

#include "kernel_operator.h"

#include "transpose.h"

namespace tao::sampling {

class Packer {
 public:
  __aicore__ inline Packer(AscendC::TPipe& pipe, const Geometry& geometry, const Packed& packed,
                           GM_ADDR input, GM_ADDR copy)
      : geometry_(geometry),
        input_(GlobalOf<uint8_t>(input)),
        copy_(GlobalOf<float>(copy)),
        groups_(packed.group_count),
        width_(packed.group_channels),
        buffers_(geometry.pixel, packed),
        widened_(Reserve<float>(pipe, buffers_.widened)),
        spare_(Reserve<uint8_t>(pipe, buffers_.spare)) {
    Reserve(pipe, results_, buffers_.results);
    Reserve(pipe, loaded_, buffers_.loaded);
  }

  __aicore__ inline void Run() {
    const int64_t runs = CeilDiv(geometry_.pixels, buffers_.run_pixels);
    const Range share = CoreShare(geometry_.batch * groups_ * runs);
    for (int64_t index = share.begin; index < share.end; ++index) {
      const int64_t group = index / runs;
      const int64_t pixel = index % runs * buffers_.run_pixels;
      const int32_t count = Smaller(geometry_.pixels - pixel, buffers_.run_pixels);
      Load(group, pixel, count);
      Rearrange(count);
      Floats result = results_.DeQue<float>();
      CopyOut(copy_[(group * geometry_.pixels + pixel) * width_], result, count * width_);
      results_.FreeTensor(result);
    }
  }

 private:
  __aicore__ inline void Load(int64_t group, int64_t pixel, int32_t count) {
    const int32_t bytes = BytesOf(geometry_.pixel);
    const int64_t channel = group % groups_ * width_;
    const int32_t channels = Smaller(geometry_.channels - channel, width_);
    const AscendC::GlobalTensor<uint8_t> image =
        input_[group / groups_ * geometry_.channels * geometry_.pixels * bytes];
    const Bytes loaded = loaded_.AllocTensor<uint8_t>();
    if (geometry_.channels_last) {
      CopyIn(loaded, image[(pixel * geometry_.channels + channel) * bytes],
             Rows{count, channels * bytes, geometry_.channels * bytes, width_ * bytes});
    } else {
      CopyIn(loaded, image[(channel * geometry_.pixels + pixel) * bytes],
             Rows{channels, count * bytes, geometry_.pixels * bytes, buffers_.pitch * bytes});
    }
    loaded_.EnQue(loaded);
  }

  __aicore__ inline void Rearrange(int32_t count) {
    Bytes loaded = loaded_.DeQue<uint8_t>();
    const Floats result = results_.AllocTensor<float>();
    if (geometry_.channels_last) {
      ToFloats(result, loaded, geometry_.pixel, count * width_, spare_);
    } else {
      const bool widens = geometry_.pixel != Element::kFloat;
      if (widens) ToFloats(widened_, loaded, geometry_.pixel, width_ * buffers_.pitch, spare_);
      TransposeMatrix(result, width_, widens ? widened_ : As<float>(loaded), buffers_.pitch, width_,
                      RoundUp(count, kTransposedBlocks));
    }
    results_.EnQue(result);
    loaded_.FreeTensor(loaded);
  }

  const Geometry& geometry_;
  const AscendC::GlobalTensor<uint8_t> input_;
  const AscendC::GlobalTensor<float> copy_;
  const int64_t groups_;
  const int32_t width_;
  const PackerBuffers buffers_;
  const Floats widened_;
  const Bytes spare_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

}  // namespace tao::sampling
