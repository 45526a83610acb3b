// Chooses between the pixels of two images by a mask with a byte for each pixel, without a branch.
#pragma once

#include "csrc/cpu/simd/look_up.h"

namespace torch_ascend_ops::cpu {

class MaskedSelect {
 public:
  explicit MaskedSelect(int64_t pixel_bytes)
      : pixel_bytes_(pixel_bytes),
        in_vectors_(pixel_bytes == 1 || (kHasTableShuffle && pixel_bytes <= kMaxPixelBytes)) {
    for (int byte = 0; in_vectors_ && byte < pixel_bytes * kSegmentBytes; ++byte) {
      pixel_of_[byte / kSegmentBytes][byte % kSegmentBytes] = byte / int(pixel_bytes);
    }
  }

  // Takes `inside` where the mask is not 0. `output` may be `outside`.
  void operator()(const uint8_t* mask, const uint8_t* inside, const uint8_t* outside,
                  uint8_t* output, int64_t pixels) const {
    const int64_t pixel_bytes = pixel_bytes_;
    const auto select = [=](auto spread_mask, int64_t at) {
      using V = decltype(spread_mask);
      store(output + at, spread_mask == 0 ? load<V>(outside + at) : load<V>(inside + at));
    };
    int64_t pixel = 0;
    if (pixel_bytes == 1) {
      for (; pixel + kVectorBytes <= pixels; pixel += kVectorBytes) {
        select(load<Bytes>(mask + pixel), pixel);
      }
    } else if (in_vectors_) {
      for (; pixel + kSegmentBytes <= pixels; pixel += kSegmentBytes) {
        const auto values = load<Segment>(mask + pixel);
        for (int64_t part = 0; part < pixel_bytes; ++part) {
          select(look_up_bytes(values, pixel_of_[part]),
                 pixel * pixel_bytes + part * kSegmentBytes);
        }
      }
    }
    for (; pixel < pixels; ++pixel) {
      const int64_t at = pixel * pixel_bytes;
      std::memmove(output + at, (mask[pixel] ? inside : outside) + at, pixel_bytes);
    }
  }

 private:
  static constexpr int kMaxPixelBytes = 32;

  const int64_t pixel_bytes_;
  const bool in_vectors_;
  Segment pixel_of_[kMaxPixelBytes]{};  // for each byte of the pixels that a segment of mask covers
};

}  // namespace torch_ascend_ops::cpu
