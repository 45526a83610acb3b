#include "csrc/cpu/sampling/warp_cv/pass.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

// At any angle, the lines of the image that one row of a tile reads serve its other rows too.
constexpr int kTileRows = 16;

// An image of this size stays in a core's own cache, where prefetching only takes time.
constexpr int64_t kCachedBytes = 512 << 10;

void copy_rows(const Canvas& from, const Canvas& to, size_t bytes) {
  for (int row = 0; row < from.rows; ++row) {
    std::memcpy(to.pixels + row * to.row_bytes, from.pixels + row * from.row_bytes, bytes);
  }
}

}  // namespace

Pass::Pass(const Image& image, const Geometry& geometry, const Kernel& kernel, const uint8_t* fill,
           uint8_t* result)
    : image_(image),
      reader_(geometry, kernel),
      kernel_(kernel),
      fill_(fill),
      fill_is_zero_(fill && std::all_of(fill, fill + image.pixel_bytes, std::logical_not{})),
      prefetches_(int64_t{image.sizes[1]} * image.row_bytes > kCachedBytes),
      result_(result),
      width_(geometry.sizes[0]),
      height_(geometry.sizes[1]),
      rows_(std::min<int>(std::bit_ceil<unsigned>(height_), kTileRows)),
      columns_(kTilePoints / rows_),
      across_((width_ + columns_ - 1) / columns_) {}

Tile Pass::tile_at(int index) const {
  const int x = index % across_ * columns_, y = index / across_ * rows_;
  return {x, y, std::min(columns_, width_ - x), std::min(rows_, height_ - y)};
}

Canvas Pass::canvas_of(const Tile& tile) const {
  const int64_t row_bytes = int64_t{width_} * image_.pixel_bytes;
  uint8_t* const pixels = result_ + tile.y * row_bytes + int64_t{tile.x} * image_.pixel_bytes;
  return {pixels, row_bytes, tile.rows, tile.row_vectors(), fill_};
}

void Pass::paint(const Tile& tile, Canvas canvas) const {
  const int64_t vector_bytes = int64_t{kLanes} * image_.pixel_bytes;
  const int64_t bytes = canvas.row_vectors * vector_bytes;
  if (image_.padding == Padding::kConstant && reader_.misses(tile, image_)) {
    if (!fill_) return;
    for (int row = 0; row < canvas.rows; ++row) {
      uint8_t* const pixels = canvas.pixels + row * canvas.row_bytes;
      if (fill_is_zero_) {
        std::memset(pixels, 0, bytes);
      } else if (row > 0) {
        std::memcpy(pixels, canvas.pixels, bytes);
      } else {
        for (int64_t at = 0; at < bytes; at += vector_bytes)
          std::memcpy(pixels + at, fill_, vector_bytes);
      }
    }
    return;
  }
  Positions positions[kTileVectors];
  reader_.read(tile, positions);
  const Positions &first = positions[0], &last = positions[canvas.row_vectors - 1];
  const auto way = [&](int64_t from, int64_t to) { return (to - from) >> kernel_.fraction_bits; };
  if (prefetches_)
    canvas.source_ahead = way(first.x[0], last.x[kLanes - 1]) * image_.pixel_bytes +
                          way(first.y[0], last.y[kLanes - 1]) * image_.row_bytes;
  kernel_.paint(image_, positions, canvas);
}

void Pass::run(int64_t begin, int64_t end) const {
  std::vector<uint8_t> spare;  // for a tile whose rows do not end with a whole vector
  for (int64_t index = begin; index < end; ++index) {
    const Tile tile = tile_at(index);
    const Canvas canvas = canvas_of(tile);
    if (tile.columns % kLanes == 0) {
      paint(tile, canvas);
      continue;
    }
    Canvas padded = canvas;
    padded.row_bytes = int64_t{kLanes} * canvas.row_vectors * image_.pixel_bytes;
    spare.resize(padded.rows * padded.row_bytes);
    padded.pixels = spare.data();
    const size_t bytes = static_cast<size_t>(tile.columns) * image_.pixel_bytes;
    if (!fill_) copy_rows(canvas, padded, bytes);
    paint(tile, padded);
    copy_rows(padded, canvas, bytes);
  }
}

}  // namespace torch_ascend_ops::cpu::warp_cv
