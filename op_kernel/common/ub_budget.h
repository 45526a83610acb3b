// One declaration of a kernel's buffers, from which its plan adds up UB and the kernel reserves it.
//
//   struct BlurBuffers : UbBudget {            // in blur_tiling.h
//     TAO_HOST_DEVICE explicit BlurBuffers(int32_t tile)
//         : pixels(Queue(kDoubleBuffered, tile)), sums(Buffer(tile * sizeof(float))) {}
//     UbBuffer pixels, sums;
//   };
//   LargestThatFits(unit, most, platform.ub_bytes, [](int32_t n) { return BlurBuffers(n); })
//   Reserve(pipe, queue, buffers.pixels);      // in the kernel, from buffers.h
//   LocalTensor<float> sums = Reserve<float>(pipe, buffers.sums);
#pragma once

#include "integers.h"

namespace tao {

struct UbBuffer {
  int64_t bytes;  // Whole blocks.
  int32_t count;  // More than one only for a queue.
};

class UbBudget {
 public:
  TAO_HOST_DEVICE int64_t bytes() const { return bytes_; }

 protected:
  TAO_HOST_DEVICE UbBuffer Queue(int32_t count, int64_t bytes) {
    const UbBuffer buffer{RoundUp(bytes, kBlockBytes), count};
    bytes_ += buffer.count * buffer.bytes;
    return buffer;
  }
  TAO_HOST_DEVICE UbBuffer Buffer(int64_t bytes) { return Queue(1, bytes); }

 private:
  int64_t bytes_ = 0;
};

#ifndef __CCE_AICORE__
// The largest multiple of `unit`, up to `most`, whose buffers fit in UB; 0 if there is none. The
// buffers must not shrink as the size grows.
template <typename BuffersOf>
int32_t LargestThatFits(int32_t unit, int32_t most, int32_t ub_bytes, BuffersOf buffers_of) {
  int32_t fits = 0;
  for (int32_t too_many = most / unit + 1; too_many - fits > 1;) {
    const int32_t middle = fits + (too_many - fits) / 2;
    (buffers_of(middle * unit).bytes() <= ub_bytes ? fits : too_many) = middle;
  }
  return fits * unit;
}
#endif

}  // namespace tao
