// Threads share out the tiles of a batch of images.
#pragma once

#include <ATen/Parallel.h>
#include <c10/util/FunctionRef.h>

#include "csrc/cpu/sampling_backward/pass.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// The tile that starts at `first`, in an image of `points` points or pixels.
inline Range tile_at(int64_t first, int64_t points) {
  return {first, std::min<int64_t>(kTilePoints, points - first)};
}

// One thread's tiles, which are consecutive.
class TileQueue {
 public:
  TileQueue(int64_t first_image, int64_t first_point, int64_t tiles, int64_t points)
      : image(first_image), tile{first_point, 0}, tiles_left_(tiles), points_(points) {}

  // Moves `image` and `tile` on, unless none is left.
  bool next() {
    const bool ends_image = tile.end() == points_;
    image += ends_image;
    tile = tile_at(ends_image ? 0 : tile.end(), points_);
    return tiles_left_-- > 0;
  }

  int64_t image;
  Range tile;

 private:
  int64_t tiles_left_;
  int64_t points_;
};

// Each thread calls `work` once. A point costs about as much as `corners_per_point` corners.
[[gnu::noinline]] inline void share_tiles(Range images, int64_t points, int64_t corners_per_point,
                                          c10::function_ref<void(TileQueue&)> work) {
  const int64_t tiles = divide_up(points, kTilePoints);
  const int64_t grain = divide_up(kCornersPerThread, tile_at(0, points).count * corners_per_point);
  at::parallel_for(0, images.count * tiles, grain, [&](int64_t begin, int64_t end) {
    TileQueue queue(images.first + begin / tiles, begin % tiles * kTilePoints, end - begin, points);
    work(queue);
  });
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
