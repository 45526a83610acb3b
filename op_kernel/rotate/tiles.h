// Where each tile of a rotation comes from and goes to.
#pragma once

#include "../common/integers.h"
#include "rotate_tiling.h"

namespace tao {

struct RotateTile {
  int64_t input_offset;  // In bytes, of the first pixel on either side.
  int64_t output_offset;
  int32_t height;
  int32_t width;
};

class RotateTiles {
 public:
  TAO_HOST_DEVICE explicit RotateTiles(const RotateTiling& tiling)
      : tiling_(tiling), shape_(tiling.shape) {}

  // Bytes from one row to the next.
  TAO_HOST_DEVICE int64_t input_pitch() const {
    return shape_.mid * shape_.width * shape_.pixel_bytes;
  }
  TAO_HOST_DEVICE int64_t output_pitch() const {
    return shape_.mid * shape_.height * shape_.pixel_bytes;
  }

  TAO_HOST_DEVICE int64_t count() const {
    return shape_.outer * shape_.mid * tiling_.tiles_down * tiling_.tiles_across;
  }

  // Tiles are counted down from the output's edge and across from the input's. Those are the sides
  // on which they are contiguous, so aligned rows give aligned bursts.
  TAO_HOST_DEVICE RotateTile operator[](int64_t index) const {
    const int64_t x = TakeDigit(index, tiling_.tiles_across) * tiling_.tile_width;
    const int64_t turned_y = TakeDigit(index, tiling_.tiles_down) * tiling_.tile_height;
    const int64_t mid = TakeDigit(index, shape_.mid);
    const int64_t image = index * shape_.height * input_pitch();

    RotateTile tile;
    tile.height = Smaller(shape_.height - turned_y, tiling_.tile_height);
    tile.width = Smaller(shape_.width - x, tiling_.tile_width);
    const int64_t y = shape_.clockwise ? shape_.height - turned_y - tile.height : turned_y;
    const int64_t turned_x = shape_.clockwise ? x : shape_.width - x - tile.width;
    tile.input_offset = image + y * input_pitch() + (mid * shape_.width + x) * shape_.pixel_bytes;
    tile.output_offset =
        image + turned_x * output_pitch() + (mid * shape_.height + turned_y) * shape_.pixel_bytes;
    return tile;
  }

 private:
  const RotateTiling& tiling_;
  const RotateShape& shape_;
};

}  // namespace tao
