// Copies pixels with their channels in the opposite order, as `frame[..., ::-1]` shows them.
#pragma once

#include <algorithm>

#include "csrc/cpu/core/copy_ahead.h"
#include "csrc/cpu/simd/look_up.h"

namespace torch_ascend_ops::cpu {

class ChannelReverser {
 public:
  // `pitch` is the step from one pixel of the input to the next. All three are in bytes.
  static bool fits(int64_t pixel_bytes, int64_t pitch) {
    return pixel_bytes <= pitch && pitch <= kSegmentBytes;
  }

  ChannelReverser(int channel_bytes, int pixel_bytes, int pitch)
      : pixel_bytes_(pixel_bytes), pitch_(pitch), step_(kSegmentBytes / pitch) {
    int byte = 0;
    for (int pixel = 0; pixel < step_; ++pixel) {
      for (int at = pixel_bytes - channel_bytes; at >= 0; at -= channel_bytes) {
        for (int i = 0; i < channel_bytes; ++i) sources_[byte++] = pixel * pitch + at + i;
      }
    }
    for (; byte < kSegmentBytes; ++byte) sources_[byte] = byte;  // in place, these must stay
  }

  // The output is dense, and may be the input.
  void copy(const void* pixels, int64_t count, void* result) const {
    const auto* input = static_cast<const uint8_t*>(pixels);
    auto* output = static_cast<uint8_t*>(result);
    const uint8_t* const end = output + count * pixel_bytes_;
    const int64_t input_step = step_ * pitch_, output_step = step_ * pixel_bytes_;
    const Segment sources = sources_;
    if (end - output >= kSegmentBytes) {
      // A segment is loaded before the last one is stored, since in place it would wait for that.
      Segment current = load<Segment>(input);
      const auto move_to = [&](Segment next) {
        store(output, look_up_bytes(current, sources));
        current = next;
        input += input_step;
        output += output_step;
      };
      while (end - output >= kCacheLineBytes + kSegmentBytes) {
        prefetch<Cache::kFirstLevel>(input, kCopyAheadBytes);
        prefetch<Cache::kFirstLevel>(output, kCopyAheadBytes);
        for (int i = 0; i < kCacheLineBytes / kSegmentBytes; ++i) {
          move_to(load<Segment>(input + input_step));
        }
      }
      while (end - output >= output_step + kSegmentBytes) {
        move_to(load<Segment>(input + input_step));
      }
      move_to(current);
    }
    for (; output < end; input += input_step, output += output_step) {
      const int bytes = std::min<int64_t>(output_step, end - output);
      uint8_t last[kSegmentBytes];
      for (int byte = 0; byte < bytes; ++byte) last[byte] = input[sources_[byte]];
      std::copy_n(last, bytes, output);
    }
  }

 private:
  int pixel_bytes_;
  int pitch_;
  int step_;  // the pixels of a segment
  Segment sources_;
};

}  // namespace torch_ascend_ops::cpu
