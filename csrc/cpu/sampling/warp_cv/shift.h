// A shift by whole pixels, of any dtype. Each row is a copy between two runs of one repeated pixel.
#pragma once

#include <array>
#include <vector>

#include "csrc/cpu/sampling/warp_cv/tile.h"

namespace torch_ascend_ops::cpu::warp_cv {

class ShiftPass {
 public:
  static bool takes(Padding padding) {
    return padding == Padding::kConstant || padding == Padding::kBorder;
  }

  // Pixel p of the result is pixel p + `shift` of the image. `fill` and `result` are as in `Pass`.
  ShiftPass(const Image& image, std::array<int, 2> shift, int width, const uint8_t* fill,
            uint8_t* result);

  // Takes rows.
  void run(int64_t begin, int64_t end) const;

 private:
  // `edge` is the image's nearest pixel.
  void pad(uint8_t* pixels, int64_t bytes, const uint8_t* edge) const;

  Image image_;
  std::array<int, 2> shift_;
  uint8_t* result_;
  int64_t row_bytes_;
  int64_t copy_begin_, copy_end_;  // in a row's bytes
  std::vector<uint8_t> fill_row_;  // empty over a background, and where the edge repeats
};

}  // namespace torch_ascend_ops::cpu::warp_cv
