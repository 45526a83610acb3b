// Where a core reads an image's levels: in `value`, or in a copy of its own in the workspace.
//
// A line of GM serves one core at a time, and a small level has so few that cores would queue for
// them. A copy also has its pixels adjacent, whatever the strides of `value`.
#pragma once

#include "kernel_operator.h"

#include "tile.h"

namespace tao::attention {

class Source {
 public:
  __aicore__ inline Source(const Geometry& geometry, GM_ADDR value, GM_ADDR workspace)
      : geometry_(geometry),
        value_(value, geometry.value_bytes),
        copies_(GlobalOf<uint8_t>(workspace)[AscendC::GetBlockIdx() * CopyBytes(geometry)]) {}

  // Makes the copies, if the tile is the first of its image. No pipe may be using `buffer`.
  __aicore__ inline void Open(const Tile& tile, const Bytes& buffer, int32_t buffer_pixels) {
    if (tile.image == image_) return;
    image_ = tile.image;
    first_byte_ = tile.ImageOffset();
    for (int32_t index = 0; index < geometry_.level_count; ++index) {
      const Level& level = geometry_.levels[index];
      if (!IsCopied(level)) continue;
      for (int64_t group = 0; group < geometry_.group_count; ++group) {
        Copy(level, group, buffer, buffer_pixels);
      }
    }
  }

  // Its pixels are PixelStride apart.
  __aicore__ inline Input<uint8_t> FirstPixel(const Level& level, int64_t group) const {
    if (!IsCopied(level)) return InValue(level, group);
    return Input<uint8_t>(copies_, CopyBytes(geometry_))[InCopies(level, group)];
  }

 private:
  __aicore__ inline Input<uint8_t> InValue(const Level& level, int64_t group) const {
    const Strides& strides = geometry_.strides;
    return value_[first_byte_ + group * strides.group + level.first_pixel * strides.pixel];
  }

  __aicore__ inline int64_t InCopies(const Level& level, int64_t group) const {
    return (group * geometry_.copied_pixels + level.first_copied) * GroupBytes(geometry_);
  }

  __aicore__ inline void Copy(const Level& level, int64_t group, const Bytes& buffer,
                              int32_t buffer_pixels) const {
    const int32_t pixels = level.height * level.width;
    const int32_t pitch = GroupBytes(geometry_);
    const int32_t bytes = ChannelsOf(geometry_, group) * BytesOf(geometry_.pixel);
    const int64_t stride = geometry_.strides.pixel;
    for (int32_t first = 0; first < pixels; first += buffer_pixels) {
      const int32_t count = Smaller(pixels - first, buffer_pixels);
      const Input<uint8_t> from = InValue(level, group)[first * stride];
      if (stride == pitch) {
        CopyIn(buffer, from, (count - 1) * pitch + bytes);
      } else {
        CopyIn(buffer, from, Rows{count, bytes, stride, pitch});
      }
      Await<AscendC::HardEvent::MTE2_MTE3>();
      CopyOut(copies_[InCopies(level, group) + first * pitch], buffer, count * pitch);
      Await<AscendC::HardEvent::MTE3_MTE2>();
    }
  }

  const Geometry& geometry_;
  const Input<uint8_t> value_;
  const AscendC::GlobalTensor<uint8_t> copies_;  // (channel group, pixel, channel)
  int64_t image_ = -1;
  int64_t first_byte_ = 0;  // Of that image in `value`.
};

}  // namespace tao::attention
