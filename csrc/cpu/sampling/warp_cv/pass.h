// Cuts the result into tiles, and takes each through the reader and a kernel.
#pragma once

#include "csrc/cpu/sampling/warp_cv/positions.h"

namespace torch_ascend_ops::cpu::warp_cv {

class Pass {
 public:
  // `fill` is as in `Canvas`. `result` is contiguous.
  Pass(const Image& image, const Geometry& geometry, const Kernel& kernel, const uint8_t* fill,
       uint8_t* result);

  int64_t tiles() const { return int64_t{across_} * ((height_ + rows_ - 1) / rows_); }

  void run(int64_t begin, int64_t end) const;

 private:
  Tile tile_at(int index) const;
  Canvas canvas_of(const Tile& tile) const;
  bool is_outside(const Tile& tile) const;
  void fill(const Tile& tile) const;
  void paint(const Tile& tile, Canvas canvas) const;

  Image image_;
  PositionReader reader_;
  Kernel kernel_;
  const uint8_t* fill_;
  bool fill_is_zero_, prefetches_;
  uint8_t* result_;
  int width_, height_;
  int rows_, columns_;  // of a whole tile
  int across_;          // tiles
};

}  // namespace torch_ascend_ops::cpu::warp_cv
