// Copies the input to the workspace as (image, channel group, pixel, channel of the group).
// The channels that pad the last group hold arbitrary values, whose results are never written.
#pragma once

#include "kernel_operator.h"

#include "../tasks.h"
#include "../transpose.h"
#include "image.h"

namespace tao::sampling {

class Packer {
 public:
  __aicore__ inline Packer(AscendC::TPipe& pipe, const Call& call, const Packed& packed,
                           GM_ADDR input, GM_ADDR copy)
      : call_(call),
        pixels_(call.geometry.pixels),
        element_(call.geometry.pixel),
        packed_element_(packed.element),
        input_(input, call.batch * call.channels * pixels_ * BytesOf(element_)),
        copy_(GlobalOf<uint8_t>(copy)),
        groups_(packed.group_count),
        width_(packed.group_channels),
        pixel_bytes_(width_ * BytesOf(packed.element)),
        buffers_(element_, packed),
        widened_(Reserve<uint8_t>(pipe, buffers_.widened)),
        spare_(Reserve<uint8_t>(pipe, buffers_.spare)) {
    Reserve(pipe, results_, buffers_.results);
    Reserve(pipe, loaded_, buffers_.loaded);
  }

  __aicore__ inline void Run() {
    const int64_t planes = call_.batch * groups_;
    // A small input is cut finer, so that every core has a share.
    const int64_t fair_share = CeilDiv(planes * pixels_, AscendC::GetBlockNum());
    const int64_t run_pixels = Smaller(RoundUp(fair_share, kPackPixelUnit), buffers_.run_pixels);
    const int64_t runs = CeilDiv(pixels_, run_pixels);
    const Range share = CoreShare(planes * runs);
    for (int64_t index = share.begin; index < share.end; ++index) {
      const int64_t plane = index / runs;
      const int64_t pixel = index % runs * run_pixels;
      const int32_t count = Smaller(pixels_ - pixel, run_pixels);
      Load(plane, pixel, count);
      Rearrange(count);
      Bytes result = results_.DeQue<uint8_t>();
      CopyOut(copy_[(plane * pixels_ + pixel) * pixel_bytes_], result, count * pixel_bytes_);
      results_.FreeTensor(result);
    }
  }

 private:
  __aicore__ inline void Load(int64_t plane, int64_t pixel, int32_t count) {
    const int32_t bytes = BytesOf(element_);
    const int64_t channel = plane % groups_ * width_;
    const int32_t channels = Smaller(call_.channels - channel, width_);
    const Input<uint8_t> image = input_[plane / groups_ * call_.channels * pixels_ * bytes];
    const Bytes loaded = loaded_.AllocTensor<uint8_t>();
    if (call_.layout == Layout::kChannelsLast) {
      CopyIn(loaded, image[(pixel * call_.channels + channel) * bytes],
             Rows{count, channels * bytes, call_.channels * bytes, pixel_bytes_});
    } else {
      CopyIn(loaded, image[(channel * pixels_ + pixel) * bytes],
             Rows{channels, count * bytes, pixels_ * bytes, buffers_.pitch * bytes});
    }
    loaded_.EnQue(loaded);
  }

  __aicore__ inline void Rearrange(int32_t count) {
    Bytes loaded = loaded_.DeQue<uint8_t>();
    const Bytes result = results_.AllocTensor<uint8_t>();
    const int32_t pitch = buffers_.pitch;
    const int32_t columns = RoundUp(count, kRowLanes);
    const bool widens = element_ != packed_element_;
    const Bytes planes = widens ? widened_ : loaded;
    if (call_.layout == Layout::kChannelsLast) {
      AscendC::DataCopy(As<uint16_t>(result), As<uint16_t>(loaded), count * pixel_bytes_ / 2);
    } else if (packed_element_ == Element::kFloat) {
      if (widens) ToFloats(As<float>(widened_), loaded, element_, width_ * pitch, spare_);
      TransposeMatrix(As<float>(result), width_, As<float>(planes), pitch, width_, columns);
    } else {
      if (widens) BytesToHalves(widened_, loaded, element_, width_ * pitch);
      TransposeMatrix(As<uint16_t>(result), width_, As<uint16_t>(planes), pitch, width_, columns);
    }
    results_.EnQue(result);
    loaded_.FreeTensor(loaded);
  }

  const Call& call_;
  const int64_t pixels_;
  const Element element_;
  const Element packed_element_;
  const Input<uint8_t> input_;
  const AscendC::GlobalTensor<uint8_t> copy_;
  const int64_t groups_;
  const int32_t width_;
  const int32_t pixel_bytes_;  // In the copy.
  const PackerBuffers buffers_;
  const Bytes widened_;
  const Bytes spare_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

// The input as it lies, for a PlanarFetcher or a StackFetcher.
__aicore__ inline Planes PlanesOf(const Call& call, GM_ADDR input) {
  const int32_t channels = ChannelsPerPlane(call);
  return {input, call.batch, call.channels / channels, channels, call.geometry.pixel};
}

// The input for a PackedFetcher. All cores call this, with no UB reserved. `workspace` is the
// kernel's own, behind CANN's. If they cannot wait for each other, an earlier launch has packed.
__aicore__ inline Planes Pack(AscendC::TPipe& pipe, const Call& call, const Packed& packed,
                              GM_ADDR input, GM_ADDR workspace) {
  GM_ADDR address = packed.is_input ? input : workspace + packed.offset;
  if constexpr (kChip.has_sync_all) {
    if (!packed.is_input) {
      Packer(pipe, call, packed, input, address).Run();
      NextStep(pipe);
    }
  }
  return {address, call.batch, packed.group_count, packed.group_channels, packed.element};
}

}  // namespace tao::sampling
