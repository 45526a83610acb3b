// Where each tile of a rotation comes from and goes to.
#pragma once

#include "../common/integers.h"
#include "../rotate_tiling.h"

namespace tao {

struct RotateTile {
  int64_t input_offset;  // In bytes, of the first pixel on either side.
  int64_t output_offset;
  int32_t height;
  int32_t width;
  int32_t part_bytes;
};

class RotateTiles {
 public:
  TAO_HOST_DEVICE explicit RotateTiles(const RotateTiling& tiling)
      : tiling_(tiling), shape_(tiling.shape) {}

  TAO_HOST_DEVICE bool swaps_axes() const { return shape_.quarter_turns != 2; }
  TAO_HOST_DEVICE bool reverses_height() const { return shape_.quarter_turns != 3; }
  TAO_HOST_DEVICE bool reverses_width() const { return shape_.quarter_turns != 1; }

  // Bytes from one row to the next.
  TAO_HOST_DEVICE int64_t input_pitch() const {
    return shape_.mid * shape_.width * shape_.pixel_bytes;
  }
  TAO_HOST_DEVICE int64_t output_pitch() const {
    return shape_.mid * output_width() * shape_.pixel_bytes;
  }

  TAO_HOST_DEVICE int64_t image_bytes() const { return shape_.height * input_pitch(); }

  TAO_HOST_DEVICE int64_t count() const {
    return shape_.outer * shape_.mid * tiling_.tiles_down * tiling_.tiles_across *
           tiling_.pixel_parts;
  }

  // Tiles are counted down from the output's edge and across from the input's. For a quarter turn
  // those are the sides on which they are contiguous, so aligned rows give aligned bursts.
  TAO_HOST_DEVICE RotateTile operator[](int64_t index) const {
    const int64_t part = TakeDigit(index, tiling_.pixel_parts) * tiling_.part_bytes;
    const int64_t x = TakeDigit(index, tiling_.tiles_across) * tiling_.tile_width;
    const int64_t turned_y = TakeDigit(index, tiling_.tiles_down) * tiling_.tile_height;
    const int64_t mid = TakeDigit(index, shape_.mid);
    const int64_t outer = index;

    RotateTile tile;
    tile.height = Smaller(shape_.height - turned_y, tiling_.tile_height);
    tile.width = Smaller(shape_.width - x, tiling_.tile_width);
    tile.part_bytes = Smaller(shape_.pixel_bytes - part, tiling_.part_bytes);
    const int64_t y = reverses_height() ? shape_.height - turned_y - tile.height : turned_y;
    const int64_t turned_x = reverses_width() ? shape_.width - x - tile.width : x;
    const int64_t start = outer * image_bytes() + part;
    tile.input_offset = start + y * input_pitch() + (mid * shape_.width + x) * shape_.pixel_bytes;
    tile.output_offset =
        start + (swaps_axes() ? turned_x : turned_y) * output_pitch() +
        (mid * output_width() + (swaps_axes() ? turned_y : turned_x)) * shape_.pixel_bytes;
    return tile;
  }

 private:
  TAO_HOST_DEVICE int64_t output_width() const {
    return swaps_axes() ? shape_.height : shape_.width;
  }

  const RotateTiling& tiling_;
  const RotateShape& shape_;
};

}  // namespace tao
