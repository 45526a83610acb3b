// The few points of a part that lie far from its box, and get a cell each behind it.
#pragma once

#include "kernel_operator.h"

#include "image.h"

namespace tao::sampling {

constexpr int32_t kMostStrays = 96;

// Those of the first lanes, which are whole repeats.
__aicore__ inline int32_t CountBits(const Bits& bits, int32_t lanes) {
  const AscendC::LocalTensor<uint64_t> words = As<uint64_t>(bits);
  int32_t count = 0;
  for (int32_t index = lanes / kRepeatLanes - 1; index >= 0; --index) {
    count += AscendC::ScalarGetCountOfValue<1>(words.GetValue(index));
  }
  return count;
}

struct Strays {
  int32_t count;
  Stray list[kMostStrays + 1];

  // The lanes that have their bit set. Stops at one more than `most`.
  __aicore__ inline void List(const Bits& bits, Lanes lanes, int32_t most) {
    const AscendC::LocalTensor<uint64_t> words = As<uint64_t>(bits);
    const int32_t word_count = lanes.count / kRepeatLanes;
    Stray* next = list;
    const Stray* const end = list + most + 1;
    for (int32_t index = 0; index < word_count && next != end; ++index) {
      uint64_t word = words.GetValue(index);
      if (word == 0) continue;
      for (const int32_t first = lanes.first + index * kRepeatLanes; word != 0; word &= word - 1) {
        next->lane = first + AscendC::ScalarGetSFFValue<1>(word);
        if (++next == end) break;
      }
    }
    count = next - list;
  }

  // Side by side in further layers of a box of so many bytes. Returns the bytes with those.
  template <int32_t kRank>
  __aicore__ inline int32_t Place(int32_t bytes, const Strides<kRank>& strides,
                                  const Image<kRank>& image) {
    const int32_t width = image.cell_strides().along[1];
    const int32_t taps = image.geometry().taps;
    const int32_t band = taps * strides.along[1];
    const int32_t per_row = strides.along[1] / width;
    const int32_t last_y = kRank == 3 ? strides.along[kRank - 1] - band : 0;
    const int32_t layer_bytes = taps * strides.along[kRank - 1];
    Stray* stray = list;
    for (const Stray* end = stray + count; stray != end; bytes += layer_bytes) {
      for (int32_t y = 0; y <= last_y && stray != end; y += band) {
        const Stray* row_end = stray + Smaller(per_row, end - stray);
        for (int32_t at = bytes + y; stray != row_end; at += width) stray++->at = at;
      }
    }
    return bytes;
  }
};

}  // namespace tao::sampling
